"""The evenly spaced points of a real variable, and how a value between two of them is split."""

from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Floats, Ints
from spec_rl.sources.formula.arithmetic import ROUNDING, Number, decimal
from spec_rl.sources.formula.nodes import COLUMN_ROUNDINGS


class Points(NamedTuple):
    values: Floats
    rounding: float
    """A value this near to a point is on it."""

    @classmethod
    def between(cls, low: float, high: float, count: int) -> "Points":
        """As short decimals where they are such, so that a state is named 0.3 and not 0.30000000000000004."""
        rounding = COLUMN_ROUNDINGS * ROUNDING * max(abs(low), abs(high))
        values = decimal(Number(np.linspace(low, high, count), np.array(rounding)))
        values[[0, -1]] = low, high
        return cls(values, rounding)

    def locate(self, value: Floats) -> tuple[Ints, Floats]:
        """The point at or below each value, or -1 out of range; and the share that goes to the point after it."""
        below = np.searchsorted(self.values, value + self.rounding, "right") - 1
        inside = (below >= 0) & (value <= self.values[-1] + self.rounding)
        excess = value - self.values[below]
        gap = self.values.take(below + 1, mode="clip") - self.values[below]
        between = inside & (excess > self.rounding) & (gap > 0)
        return np.where(inside, below, -1), np.where(between, excess, 0) / np.where(between, gap, 1)

    def share(self, value: Floats, point: Floats) -> Floats:
        """How much of each value goes to the point that is given with it."""
        below, upper = self.locate(value)
        offset = np.searchsorted(self.values, point) - below
        return np.select([below < 0, offset == 0, offset == 1], [0, 1 - upper, upper], 0)
