"""A checked formula, and its value on columns of numbers.

Everything is a 64-bit float, so nothing overflows in silence or takes long. A step that has no finite value gives
NaN, which spreads to the result unless it lies in a branch that is not taken.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from spec_rl.diagnostics import Where
from spec_rl.problem.arrays import Floats

Kind = Literal["number", "name"]


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One operation. Equal subformulas are one node, so each is computed once."""

    operation: str
    arguments: tuple["Node", ...]
    value: Any
    """A constant's number, a variable's name, or the list that is indexed."""
    kind: Kind
    reads: frozenset[str]
    """The variables that it depends on."""
    depth: int
    text: str
    at: Where


Columns = dict[Node, Floats]


def _test(compare: np.ufunc) -> Callable[[Floats, Floats], Floats]:
    return lambda left, right: compare(left, right) + 0 * left + 0 * right


def _choose(test: Floats, chosen: Floats | float, otherwise: Floats | float) -> Floats:
    value: Floats = np.where(test != 0, chosen, otherwise) + 0 * test
    return value


def _truth(value: Floats) -> Floats:
    return _choose(value, 1.0, 0.0)


def _round(value: Floats, digits: Floats | float = 0.0) -> Floats:
    rounded: Floats = np.round(value * 10.0**digits) / 10.0**digits
    return rounded


OPERATIONS: dict[str, Callable[..., Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
    "**": lambda base, power: np.power(base, power) + 0 * base + 0 * power,
    "negative": np.negative,
    "==": _test(np.equal),
    "!=": _test(np.not_equal),
    "<": _test(np.less),
    "<=": _test(np.less_equal),
    ">": _test(np.greater),
    ">=": _test(np.greater_equal),
    "not": lambda value: 1 - _truth(value),
    "and": lambda left, right: _choose(left, _truth(right), 0.0),
    "or": lambda left, right: _choose(left, 1.0, _truth(right)),
    "if": _choose,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": _round,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "clip": lambda value, low, high: np.minimum(np.maximum(value, low), high),
}
MAY_BE_INFINITE = {"+", "-", "*", "/", "//", "**", "round", "exp", "log"}


def evaluate(node: Node, columns: Columns) -> Floats:
    """The node's value, which `columns` remembers along with those of its parts. A constant stays a single number."""
    if node not in columns:
        if node.operation == "constant":
            return np.array(node.value)
        arguments = [evaluate(argument, columns) for argument in node.arguments]
        with np.errstate(all="ignore"):
            value = (
                _entry(node.value, arguments) if node.operation == "index" else OPERATIONS[node.operation](*arguments)
            )
        if node.operation in MAY_BE_INFINITE and (infinite := np.isinf(value)).any():
            value = np.where(infinite, np.nan, value)
        columns[node] = value
    return columns[node]


def _entry(table: Floats, indices: list[Floats]) -> Floats:
    inside = reduce(
        np.logical_and, ((at >= 0) & (at < size) & (at == np.floor(at)) for at, size in zip(indices, table.shape))
    )
    return np.where(inside, table[tuple(np.where(inside, at, 0).astype(int) for at in indices)], np.nan)


def culprit(node: Node, columns: Columns) -> Node:
    """For a single row on which the node is NaN: the innermost part that has no value."""
    arguments = node.arguments
    if node.operation == "if" and not np.isnan(test := evaluate(arguments[0], columns)):
        arguments = (arguments[1] if test else arguments[2],)
    return next((culprit(part, columns) for part in arguments if np.isnan(evaluate(part, columns))), node)


def why_undefined(node: Node, columns: Columns) -> str:
    """Why a culprit has no value, as the rest of a sentence that starts with its text."""
    given = [float(evaluate(argument, columns)) for argument in node.arguments]
    if node.operation == "index":
        return (
            f"asks for entry {', '.join(f'{at:g}' for at in given)} of a list that has {len(node.value)},"
            " counted from 0"
        )
    if node.operation in ("/", "//", "%") and given[1] == 0:
        return "divides by zero"
    return f"has no finite value at {' and '.join(f'{number:g}' for number in given)}"


def walk(roots: Iterable[Node], descend: Callable[[Node], bool]) -> Iterator[Node]:
    """Each node once, left to right, going into those for which `descend` is true."""
    seen: set[Node] = set()
    waiting = list(roots)[::-1]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            waiting += node.arguments[::-1] if descend(node) else ()
