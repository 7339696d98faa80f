from typing import NamedTuple

import numpy as np

from spec_rl import Environment, Replay, Step
from spec_rl.numerics import Floats, Ints, signed


class Episodes(NamedTuple):
    """The steps so far of each episode in play, by lane and time."""

    length: Ints
    indices: Ints
    amounts: Floats

    @classmethod
    def empty(cls, env: Environment | Replay) -> "Episodes":
        shape = (env.lanes, env.max_steps)
        return cls(np.zeros(env.lanes, np.int64), np.empty((*shape, 3), np.uint32), np.empty((*shape, 2)))

    def append(self, step: Step) -> None:
        lane, time, indices = step.lane, self.length[step.lane], self.indices
        indices[lane, time, 0], indices[lane, time, 1], indices[lane, time, 2] = step.state, step.pair, step.next_state
        self.amounts[lane, time, 0], self.amounts[lane, time, 1] = step.reward, step.weight
        self.length[lane] += 1

    def step(self, lane: int, time: int) -> Step:
        """With only the fields that a return needs."""
        state, pair = signed(self.indices[lane, time, 0]), signed(self.indices[lane, time, 1])
        reward, next_state = self.amounts[lane, time, 0], signed(self.indices[lane, time, 2])
        return Step(state, pair, reward, next_state, -1, False, False, lane, self.amounts[lane, time, 1])
