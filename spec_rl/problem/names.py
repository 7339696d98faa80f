"""Names of states and actions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import overload

import numpy as np

from spec_rl.problem.arrays import Array, Flags, Ints
from spec_rl.problem.spelling import one_spelling_each, plain_spelling

INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"
"""A name that is an integer as Python would write it: `7` is one, and `007` is not."""


class Names(Sequence[str]):
    """Text for each index, built only when it is read: a million states need no million strings to be solved.

    Names come from labels (text or integers), or from one column for each variable, as in `a=1,b=2`.
    An entry that is masked in the columns has no variables, and is named `blank`.
    A name is found under any spelling that looks like it.
    """

    def __init__(self, labels: Iterable[str] | Array | Mapping[str, Array], blank: str = "") -> None:
        self.blank = blank
        self.variables: Mapping[str, Array] = labels if isinstance(labels, Mapping) else {}
        if isinstance(labels, Mapping):
            labels = next(iter(labels.values()))
        self.labels: Array = labels if isinstance(labels, np.ndarray) else np.array(list(labels), object)

    @classmethod
    def numbered(cls, count: int) -> "Names":
        return cls(np.arange(count))

    @classmethod
    def unique(cls, mentions: Iterable[str]) -> "Names":
        """As they first appear."""
        return cls(one_spelling_each(mentions))

    @classmethod
    def in_order(cls, mentions: Iterable[str]) -> "Names":
        """By number where all are integers, else as they first appear."""
        names = one_spelling_each(mentions)
        if all(re.fullmatch(INTEGER, plain_spelling(name)) for name in names):
            return cls(sorted(map(plain_spelling, names), key=int))
        return cls(names)

    def with_blank(self, name: str) -> "Names":
        """With one entry more, for which the variables have no values."""
        last = np.arange(len(self) + 1) == len(self)
        columns = {variable: np.append(column, column[:1]) for variable, column in self.variables.items()}
        return Names({variable: np.ma.masked_array(column, last) for variable, column in columns.items()}, name)

    def take(self, indices: Ints | Flags | slice) -> "Names":
        columns = {variable: column[indices] for variable, column in self.variables.items()}
        return Names(columns or self.labels[indices], self.blank)

    def same_as(self, other: "Names") -> bool:
        mine, theirs = ([names.labels, *names.variables.values()] for names in (self, other))
        return (
            (list(self.variables), self.blank) == (list(other.variables), other.blank)
            and all(map(np.array_equal, mine, theirs))
            and np.array_equal(self.blanks, other.blanks)
        )

    @property
    def blanks(self) -> Ints:
        """The entries that have no variables."""
        return np.flatnonzero(getattr(self.labels, "mask", False))

    def find(self, name: str) -> int | None:
        if (index := self._positions.get(name)) is not None:
            return index
        plain = plain_spelling(name)
        return self._positions.get(plain, self._unusual_positions.get(plain))

    def find_all(self, names: Iterable[str]) -> Ints:
        """The index of each name, or -1."""
        names = list(names)
        if self.labels.dtype.kind == "i" and not self.variables and len(self) > 100 * len(names):
            names = list(map(plain_spelling, names))
            numbers = [int(name) for name in names if re.fullmatch(INTEGER, name)]
            positions = {str(self.labels[index]): int(index) for index in np.flatnonzero(np.isin(self.labels, numbers))}
            return np.array([positions.get(name, -1) for name in names], np.int32)
        return np.array([-1 if index is None else index for index in map(self.find, names)], np.int32)

    @cached_property
    def text(self) -> list[str]:
        if not self.variables:
            return list(map(str, self.labels.tolist()))
        parts = [[f"{name}={label(value)}" for value in column.tolist()] for name, column in self.variables.items()]
        text = list(map(",".join, zip(*parts)))
        for index in self.blanks:
            text[index] = self.blank
        return text

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.text)}

    @cached_property
    def _unusual_positions(self) -> dict[str, int]:
        """By plain spelling, the names that are written in another."""
        if self.variables and all(column.dtype.kind in "iuf" for column in self.variables.values()):
            return {}
        return {plain: index for index, name in enumerate(self.text) if (plain := plain_spelling(name)) != name}

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Names": ...
    def __getitem__(self, index: int | slice) -> "str | Names":
        if isinstance(index, slice):
            return self.take(index)
        return self.text[index] if "text" in vars(self) else self.take(np.array([index])).text[0]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self.find(name) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.text)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Names({self[:10].text}{'...' if len(self) > 10 else ''})"


def label(value: object) -> str:
    """A variable's value as it stands in a name: 3, not 3.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def sole_action() -> Names:
    """The action of a state that has nothing to decide."""
    return Names(["chance"])
