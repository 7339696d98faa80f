"""Variables, and the numbering of every combination of the state's."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error, quoted
from spec_rl.problem import Names
from spec_rl.problem.arrays import Array, Flags, Floats, Ints, group_rows
from spec_rl.problem.names import label
from spec_rl.sources.formula.arithmetic import rounded
from spec_rl.sources.formula.nodes import COLUMN_ROUNDINGS, Columns, Node
from spec_rl.sources.rules.points import Points

NEAR = 1e-9
"""A third still finds its place in a list that has 0.3333333333."""


class Variable(NamedTuple):
    """It takes either the listed values, or the whole numbers between two formulas."""

    node: Node
    values: Floats | None
    ends: tuple[Node, Node] | None
    points: Points | None = None
    """Where it is real. They are its `values` too."""


class StateVariable(NamedTuple):
    node: Node
    values: Floats | None
    low: float
    size: int
    points: Points | None = None

    def at(self, position: Ints) -> Floats:
        return np.add(self.low, position, dtype=np.float64) if self.values is None else self.values[position]

    def position(self, value: Floats) -> Ints:
        """-1 for a value out of range. Between two points of a real variable, the lower one."""
        if self.points:
            return self.points.locate(value)[0]
        if self.values is None:
            nearest = np.rint(np.clip(np.nan_to_num(value - self.low), 0, self.size - 1)).astype(np.int64)
        else:
            order = np.argsort(self.values)
            nearest = order[np.searchsorted((self.values[order][1:] + self.values[order][:-1]) / 2, value)]
        return np.where(matches(value, self.at(nearest), self.values), nearest, -1)


def matches(value: Floats, candidate: Floats, listed: Floats | None) -> Flags:
    """Whether a formula's value means this one of a variable's values, which are `listed` or else whole numbers."""
    tolerance: Floats | float = NEAR
    if listed is not None:
        spacing = np.diff(np.unique(listed)).min(initial=np.abs(listed).max(initial=0))
        tolerance = min(NEAR, 1e-6 * spacing) + rounded(candidate, COLUMN_ROUNDINGS).error
    return np.abs(candidate - value) <= tolerance


class StateSpace:
    """A state's index counts through the variables in order, with the last changing fastest."""

    def __init__(self, variables: list[StateVariable]) -> None:
        self.variables, self.size = variables, math.prod(variable.size for variable in variables)
        if self.size >= 2**62:
            raise SpecError(self.too_large("The variables have too many combinations to number"))

    def columns(self, index: Ints) -> Columns:
        columns: Columns = {}
        for variable in reversed(self.variables):
            index, position = np.divmod(index, variable.size)
            columns[variable.node] = variable.at(position)
        return dict(reversed(columns.items()))

    def index(self, positions: Iterable[Ints]) -> Ints:
        """From each variable's position, and -1 where one of those is."""
        index: Ints = np.zeros((), np.int64)
        for variable, position in zip(self.variables, positions):
            index = np.where((position < 0) | (index < 0), -1, index * variable.size + position)
        return index

    def too_large(self, fault: str) -> Diagnostic:
        widest = max(self.variables, key=lambda variable: variable.size)
        message = (
            f"{fault}. The widest variable is {quoted(widest.node.value)}, with {min(widest.size, 10**30):,}"
            " values: narrow it."
        )
        return error("too-large", message, widest.node.at)


def readable(node: Node, values: Floats, labels: list[str]) -> Array:
    """A variable's values as they are shown: names, whole numbers, or other numbers."""
    if node.kind == "name":
        return np.take(np.array(labels, object), values.astype(int))
    return values.astype(np.int64) if (np.abs(values) < 2**53).all() and (values % 1 == 0).all() else values


def named(columns: Columns, labels: list[str]) -> Names:
    return Names({node.value: readable(node, values, labels) for node, values in columns.items()})


def shown(node: Node, value: Floats, labels: list[str]) -> str:
    return label(readable(node, np.atleast_1d(value), labels).tolist()[0])


def coded(column: Floats) -> tuple[Ints, int]:
    """Codes that sort like the numbers, and how many there may be."""
    low, high = float(column.min(initial=np.inf)), float(column.max(initial=-np.inf))
    if 0 <= high - low < 2**31:
        codes = (column - low).astype(np.int32)
        if (codes + low == column).all():
            return codes, int(high - low) + 1
    values, ranks = np.unique(column, return_inverse=True)
    return ranks, len(values)


def alike(columns: Iterable[Floats], rows: int) -> tuple[Ints, Ints]:
    """Group the rows that agree on every column."""
    return group_rows((np.zeros(rows, np.int32), 1), *(coded(column) for column in columns if np.ndim(column)))
