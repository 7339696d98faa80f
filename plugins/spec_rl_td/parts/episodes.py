from typing import NamedTuple

import numpy as np

from spec_rl import Environment, Replay, Step
from spec_rl.numerics import Floats, Ints, signed


class Episodes(NamedTuple):
    """The latest steps of each episode in play, by lane and time."""

    length: Ints
    indices: Ints
    amounts: Floats
    kept: int

    @classmethod
    def empty(cls, env: Environment | Replay, kept: int | None = None) -> "Episodes":
        """By default every step is kept. The room is a power of 2, so that a time wraps round with one mask."""
        kept = min(kept or env.max_steps, env.max_steps)
        shape = (env.lanes, 1 << (kept - 1).bit_length())
        return cls(np.zeros(env.lanes, np.int64), np.empty((*shape, 3), np.uint32), np.empty((*shape, 2)), kept)

    def append(self, step: Step) -> None:
        lane, slot, indices = step.lane, self.slot(self.length[step.lane]), self.indices
        indices[lane, slot, 0], indices[lane, slot, 1], indices[lane, slot, 2] = step.state, step.pair, step.next_state
        self.amounts[lane, slot, 0], self.amounts[lane, slot, 1] = step.reward, step.weight
        self.length[lane] += 1

    def step(self, lane: int, time: int) -> Step:
        """With only the fields that a return needs."""
        slot = self.slot(time)
        state, pair = signed(self.indices[lane, slot, 0]), signed(self.indices[lane, slot, 1])
        reward, next_state = self.amounts[lane, slot, 0], signed(self.indices[lane, slot, 2])
        return Step(state, pair, reward, next_state, -1, False, False, lane, self.amounts[lane, slot, 1])

    def slot(self, time: int) -> int:
        slot: int = max(time & (self.indices.shape[1] - 1), 0)
        return slot
