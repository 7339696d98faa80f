"""A parameter that holds many numbers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Key, SpecError, error
from spec_rl.problem.arrays import Floats


class Lookup(NamedTuple):
    values: Floats
    """NaN where there is no entry."""
    keys: Sequence[list[str] | None]
    """For each index, the names that it goes by; `None` if it counts from 0."""


class Keys(NamedTuple):
    """The values that an index may have, in order, and the position of each."""

    numbers: Floats
    positions: Floats
    labels: list[str] | None
    """The names that the numbers stand for, if they do."""
    names: list[str]
    """The table's own, by position."""

    @classmethod
    def of(cls, numbers: Sequence[float], labels: list[str] | None, names: list[str]) -> "Keys":
        order = np.argsort(numbers)
        return cls(np.array(numbers)[order], order.astype(float), labels, names)

    def find(self, wanted: Floats) -> Floats:
        place = np.minimum(np.searchsorted(self.numbers, wanted), len(self.numbers) - 1)
        return np.where(self.numbers[place] == wanted, self.positions[place], np.nan)


def checked_shape(shape: list[int], key: Key) -> list[int]:
    if math.prod(shape) > limits.LOOKUP_ENTRIES:
        message = f"Its keys make {math.prod(shape):,} combinations, and the limit is {limits.LOOKUP_ENTRIES:,}."
        raise SpecError(error("too-large", f"{message} Look it up by fewer keys.", key))
    return shape
