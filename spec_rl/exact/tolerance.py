"""An answer, and what counts as solved."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import error
from spec_rl.exact.failures import ToleranceNotReachedError
from spec_rl.numerics import Flags, Floats, Ints, magnitude

DEFAULT_TOLERANCE = 1e-8
TINY = 1e-200
SMALL_STATES = 600
"""Up to here a direct solve is quick, and it makes the answer exact to rounding."""


class Answer(NamedTuple):
    values: Floats
    q: Floats
    choice: Ints
    bound: float
    errors: Floats | float = math.inf
    """A bound for each state, where some are far below `bound`."""
    gains: Floats | None = None
    """The long-run average from each state."""
    eligible: Flags | None = None
    floors: Iterable[Floats] | None = None
    """If ties may be broken toward an ending: Q-values down to which a state may go for that."""
    doubt: Floats | None = None
    """What the errors grow by, since the model is not quite the one that was written."""

    @property
    def bounded(self) -> Floats:
        """The figures that the bound is for."""
        return self.values if self.gains is None else self.gains


class Tolerance(NamedTuple):
    absolute: float | None
    share: float = 0.85
    """How much of it may be spent on the work in hand."""

    def aim(self, size: float, rounding: float = 0.0) -> float:
        """What to work toward. By default a figure of this size should get eight digits, as far as rounding allows."""
        return (
            self.share * self.absolute if self.absolute else max(self.share * DEFAULT_TOLERANCE * size, rounding, TINY)
        )

    def allowed(self, size: float) -> float:
        return self.absolute or max(DEFAULT_TOLERANCE * size, TINY)

    def met(self, answer: Answer) -> bool:
        return answer.bound <= self.allowed(magnitude(answer.bounded))

    def require(self, bound: float | None, size: float) -> None:
        if bound is None or not math.isfinite(bound):
            message = "No error bound could be proven: the values, or the steps that an episode takes, are too large"
            raise ToleranceNotReachedError(
                error("tolerance-not-reached", f"{message} for 64-bit numbers. Lower the discount.", ("discount",))
            )
        if bound > (allowed := self.allowed(size)):
            message = (
                f"The error bound reached is {bound:.3g}, and the tolerance is {allowed:.3g}. Set the option"
                f" `tolerance` to {1.5 * bound:.2g} to accept it."
            )
            raise ToleranceNotReachedError(error("tolerance-not-reached", message, ("algorithm", "tolerance")))


def smallest(values: Floats, choice: Ints, shift: float = 0.0) -> float:
    """The size of the smallest value, judged from a sample of the states that act."""
    stride = 1 + len(values) // 4096
    sizes = np.abs(values[::stride] + shift)
    return float(sizes.min(where=choice[::stride] >= 0, initial=sizes.max()))
