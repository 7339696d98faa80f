"""The state that the agents have in common. Each algorithm adds its update, and perhaps a `memory` of its own."""

from typing import Generic, NamedTuple, TypeVar

from spec_rl import Step
from spec_rl.numerics import Floats
from spec_rl_td.parts.exploration import Explorer
from spec_rl_td.parts.step_size import ScheduledStepSize, StepSize
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import Trace

Memory = TypeVar("Memory")


class TabularAgent(NamedTuple, Generic[Memory]):
    table: QTable
    step_size: StepSize | ScheduledStepSize
    trace: Trace
    gamma: float
    explorer: Explorer
    memory: Memory

    @property
    def q(self) -> Floats:
        return self.table.q

    def act(self, state: int, random: float) -> int:
        return self.explorer.choose(self.table, state, random)

    def improve(self, state: int) -> None:
        self.table.refresh(state)

    def end_episode(self, last: Step) -> None:
        pass


class MultiStepAgent(TabularAgent[Memory]):
    """Its updates reach back to earlier states, so a state's greedy pairs are found only when it must act."""

    def act(self, state: int, random: float) -> int:
        self.table.refresh(state)
        return self.explorer.choose(self.table, state, random)

    def improve(self, state: int) -> None:
        pass
