"""The state that the agents have in common. Each algorithm adds its update."""

from typing import NamedTuple

from spec_rl import Step
from spec_rl.numerics import Floats
from spec_rl_td.parts.episodes import Episodes
from spec_rl_td.parts.step_size import StepSize
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import Trace


class EpsilonGreedyAgent(NamedTuple):
    table: QTable
    step_size: StepSize
    trace: Trace
    gamma: float
    epsilon: float

    @property
    def q(self) -> Floats:
        return self.table.q

    def act(self, state: int, random: float) -> int:
        return self.table.epsilon_greedy(state, self.epsilon, random)

    def improve(self, state: int) -> None:
        self.table.refresh(state)

    def end_episode(self, last: Step) -> None:
        pass


class EpisodicAgent(NamedTuple):
    """One that only remembers each step, and learns when the episode is over."""

    table: QTable
    step_size: StepSize
    trace: Trace
    gamma: float
    epsilon: float
    episodes: Episodes
    decay: float
    """The λ of a λ-return."""

    @property
    def q(self) -> Floats:
        return self.table.q

    def act(self, state: int, random: float) -> int:
        return self.table.epsilon_greedy(state, self.epsilon, random)

    def update(self, step: Step) -> None:
        self.episodes.append(step)

    def improve(self, state: int) -> None:
        pass

    def close(self, lane: int) -> None:
        """Let the policy follow what an episode taught, and forget its steps."""
        for time in range(self.episodes.length[lane]):
            self.table.refresh(self.episodes.step(lane, time).state)
        self.episodes.length[lane] = 0
