"""Where pairs lead, with each distinct row of outcomes stored once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error
from spec_rl.problem.arrays import Floats, Ints, batches, distinct, freeze, offsets, rows_of, spread

COPIED_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Outcomes:
    """Row `r` has the entries `first[r]:first[r + 1]` of `successor` and `probability`."""

    first: Ints
    successor: Ints
    probability: Floats
    row: Ints | None = None
    """Each pair's row, where pairs share them. Otherwise pair `p` has row `p`."""

    def __post_init__(self) -> None:
        freeze(self, first=np.int32, successor=np.int32, probability=float, row=np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Outcomes, (self.first, self.successor, self.probability, self.row)

    @property
    def count(self) -> int:
        """The outcomes of all the pairs, were none shared."""
        return len(self.successor) if self.row is None else int(np.diff(self.first)[self.row].sum())

    @property
    def unshared(self) -> "Outcomes":
        """With a row for each pair."""
        return self if self.row is None else self._copied_out

    @cached_property
    def _copied_out(self) -> "Outcomes":
        assert self.row is not None
        if self.count > limits.OUTCOMES:
            message = (
                f"This needs each pair's own outcomes, which come to {self.count:,}, and the limit is"
                f" {limits.OUTCOMES:,}. Use the algorithm `optimal`, or make the model smaller."
            )
            raise SpecError(error("too-large", message, ("algorithm",)))
        return self._rows(self.row)

    def spans(self) -> tuple[Ints, Ints]:
        """Where each pair's entries begin, and where they end."""
        begin, end = self.first[:-1], self.first[1:]
        return (begin, end) if self.row is None else (begin[self.row], end[self.row])

    def mixed(self, weight: Floats, first: Ints) -> "Outcomes":
        """Each run of pairs as one, which takes each of them with the chance `weight`."""
        own = self.unshared
        return Outcomes(own.first[first], own.successor, own.probability * spread(weight, own.first))

    def renumbered(self, number: Ints) -> "Outcomes":
        """With each state `s` known as `number[s]`."""
        return Outcomes(self.first, number[self.successor], self.probability, self.row)

    def rows(self, pairs: Ints) -> Ints:
        """The row of each of these pairs, and -1 for -1."""
        return pairs if self.row is None else np.where(pairs < 0, -1, self.row.take(pairs, mode="clip"))

    def of_pairs(self, pairs: Ints) -> "Outcomes":
        if self.row is None:
            return self._rows(pairs)
        used, row = distinct(self.row[pairs], len(self.first) - 1)
        return self._rows(used, row)

    def _rows(self, rows: Ints, row: Ints | None = None) -> "Outcomes":
        first = offsets(self.first[rows + 1] - self.first[rows])
        successor, probability = np.empty(first[-1], np.int32), np.empty(first[-1])
        for low, high in batches(first, COPIED_AT_ONCE):
            entries, place = rows_of(self.first, rows[low:high])[0], slice(first[low], first[high])
            successor[place], probability[place] = self.successor[entries], self.probability[entries]
        return Outcomes(first, successor, probability, row)
