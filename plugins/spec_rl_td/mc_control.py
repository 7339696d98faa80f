"""On-policy every-visit Monte Carlo control (Sutton and Barto, 2018, section 5.4).

G_t = R_{t+1} + γ G_{t+1}
Q(S_t, A_t) ← Q(S_t, A_t) + α [G_t − Q(S_t, A_t)]
"""

from typing import Any

from spec_rl import Environment, Replay, Step
from spec_rl_td.parts.agent import EpisodicAgent, EpsilonGreedyAgent
from spec_rl_td.parts.episodes import Episodes
from spec_rl_td.parts.learner import TabularController


class MCControlAgent(EpisodicAgent):
    def end_episode(self, last: Step) -> None:
        later = self.table.after(last)  # 0, unless the episode was cut
        for time in range(self.episodes.length[last.lane] - 1, -1, -1):
            step = self.episodes.step(last.lane, time)
            q, alpha = self.table.q[step.pair], self.step_size.next(step)
            self.trace.note(step, q, alpha, later)
            later = step.reward + self.gamma * later
            self.table.add(step.pair, alpha * (later - q))
        self.close(last.lane)


class MCControl(TabularController):
    """Learns the Q-values of its own exploring policy from whole returns, at every visit."""

    name = "mc-control"
    next_value = "return({next})"
    on_policy = samples_actions = needs_episodes = True

    def agent(self, basic: EpsilonGreedyAgent, env: Environment | Replay) -> Any:
        return MCControlAgent(*basic, Episodes.empty(env), 1.0)
