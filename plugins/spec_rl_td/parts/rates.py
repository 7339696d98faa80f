"""An option's value as learning goes on: a number, or a formula of `episode` and `n`."""

from typing import NamedTuple

import numpy as np

from spec_rl import Schedule, SpecError, error
from spec_rl.numerics import Floats, Ints

BITS = {1: 16, 2: 9}
"""By how many of the two counts a formula reads: the leading bits of each that it is worked out for."""


class Constant(NamedTuple):
    value: float

    def use(self, entry: int) -> float:
        return self.value

    def upcoming(self, entry: int) -> float:
        return self.value


class Tabulated(NamedTuple):
    """Compiled code cannot run a formula, so its values are worked out beforehand."""

    values: Floats
    """By episode and `n`. Along an axis that the formula ignores, there is one."""
    bits: int
    episode: Ints
    """The environment's count of the episodes that are over."""
    counts: Floats

    def use(self, entry: int) -> float:
        """The value for one more use of an entry."""
        value = self.upcoming(entry)
        self.counts[entry] += 1
        return value

    def upcoming(self, entry: int) -> float:
        row = min(_place(self.episode[0] + 1, self.bits), self.values.shape[0] - 1)
        value: float = self.values[row, min(_place(int(self.counts[entry]) + 1, self.bits), self.values.shape[1] - 1)]
        return value


def _place(count: int, bits: int) -> int:
    """Small counts each have their own place, and large ones share it with those that have the same leading bits."""
    shift = 0
    while count >> (shift + bits):
        shift += 1
    return (shift << (bits - 1)) + (count >> shift) - 1


def tabulate(schedule: Schedule, option: str, most: dict[str, int], highest: float) -> tuple[Floats, int]:
    """Its values up to the `most` that each count can reach, and their `bits`."""
    reads = schedule.reads
    bits = BITS[len(reads)]
    episode, n = np.meshgrid(*(_counts(most[name] if name in reads else 1, bits) for name in most), indexing="ij")
    values = schedule(episode.ravel(), n.ravel())
    if (wrong := ~((values >= 0) & (values <= highest))).any():
        at, span = int(np.argmax(wrong)), "from 0 to 1" if highest == 1 else "from 0 up"
        when = " and ".join(
            f"{name} = {counts.flat[at]:.0f}" for name, counts in zip(most, (episode, n)) if name in reads
        )
        found = "has no value" if np.isnan(values[at]) else f"is {values[at]:g}"
        message = f"`{option}` should be {span}, and at {when} it {found}. Limit it with min, max or clip."
        raise SpecError(error("invalid-value", message, ("algorithm", option)))
    return values.reshape(n.shape).copy(), bits


def _counts(most: int, bits: int) -> Floats:
    """The least count at each place."""
    place = np.arange(_place(most, bits) + 1) + 1
    shift = np.maximum((place >> (bits - 1)) - 1, 0)
    return ((place - (shift << (bits - 1))) << shift).astype(float)
