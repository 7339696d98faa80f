"""Where pairs lead, with each distinct row of outcomes stored once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spec_rl.problem.arrays import Floats, Ints, distinct, freeze, rows_of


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
        return self._rows(self.row)

    def of_pairs(self, pairs: Ints) -> "Outcomes":
        if self.row is None:
            return self._rows(pairs)
        used, row = distinct(self.row[pairs], len(self.first) - 1)
        return self._rows(used, row)

    def _rows(self, rows: Ints, row: Ints | None = None) -> "Outcomes":
        entries, first = rows_of(self.first, rows)
        return Outcomes(first, self.successor[entries], self.probability[entries], row)
