from typing import NamedTuple

import numpy as np

from spec_rl import Environment, Replay
from spec_rl.numerics import Floats, Ints

FADED = 1e-9
"""A trace below this is dropped."""


class Eligibility(NamedTuple):
    """For each episode in play, the pairs whose traces are alive. Each is kept as α z, with the α of its visits."""

    active: Ints
    pair: Ints
    credit: Floats
    decay: float
    """γλ"""
    most: float
    """A limit on α. The default one starts at 1, which would overshoot where visits pile up a trace."""

    @classmethod
    def empty(cls, env: Environment | Replay, decay: float, capped: bool) -> "Eligibility":
        shape = (env.lanes, min(env.max_steps, int(env.first_pair[-1])))
        most = max(1 - decay, 1 / min(env.max_steps, 100)) if capped else 1.0
        return cls(np.zeros(env.lanes, np.int64), np.empty(shape, np.uint32), np.empty(shape), decay, most)

    def visit(self, lane: int, pair: int, alpha: float) -> None:
        """z ← γλ z, and then z(pair) ← z(pair) + 1."""
        kept, own = 0, alpha
        for slot in range(self.active[lane] if self.decay else 0):
            other, credit = self.pair[lane, slot], self.decay * self.credit[lane, slot]
            if other == pair:
                own += credit
            elif credit > FADED * alpha:
                self.pair[lane, kept], self.credit[lane, kept] = other, credit
                kept += 1
        self.pair[lane, kept], self.credit[lane, kept], self.active[lane] = pair, own, kept + 1
