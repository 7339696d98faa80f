"""A checked formula, and its value on columns of numbers.

Everything is a 64-bit float, so nothing overflows in silence or takes long. A step with no finite value gives NaN.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from spec_rl.diagnostics import Where, listing, quoted
from spec_rl.problem.arrays import Floats
from spec_rl.sources.formula.arithmetic import MAY_BE_INFINITE, OPERATIONS, Number, decimal, entry, rounded

Kind = Literal["number", "name"]
BLOCK_ROWS = 1 << 15
COLUMN_ROUNDINGS = 4
"""A column may be the result of an earlier formula, whose error is no longer known."""


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One operation. Equal subformulas are one node, so each is computed once."""

    operation: str
    arguments: tuple["Node", ...]
    value: Any
    """A constant's number, a variable's name, the list that is indexed, or the keys among which to find a position."""
    kind: Kind
    reads: frozenset[str]
    """The variables that it depends on."""
    depth: int
    text: str
    at: Where


Columns = dict[Node, Floats]


def evaluate(node: Node, columns: Columns) -> Floats:
    """The node's value on each row. A constant stays a single number."""
    if node.operation == "constant":
        return np.array(node.value)
    if node in columns:
        return columns[node]
    given = {part: columns[part] for part in walk([node], lambda part: part not in columns) if part in columns}
    with np.errstate(all="ignore"):
        numbers = (_number(node, block) for block in _blocks(given))
        blocks = [number.value if node.operation == "index" else decimal(number) for number in numbers]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _blocks(columns: Columns) -> Iterator[dict[Node, Number]]:
    """A few rows at a time, so that the steps between stay in the processor's cache."""
    for begin in range(0, max([1, *map(np.size, columns.values())]), BLOCK_ROWS):
        rows = slice(begin, begin + BLOCK_ROWS)
        yield {
            node: rounded(values[rows] if np.size(values) > 1 else values, COLUMN_ROUNDINGS)
            for node, values in columns.items()
        }


def _number(node: Node, known: dict[Node, Number]) -> Number:
    if node.operation == "constant":
        return rounded(np.array(node.value))
    if node not in known:
        arguments = [_number(argument, known) for argument in node.arguments]
        if node.operation == "index":
            number = entry(node.value, *arguments)
        elif node.operation == "position":
            number = Number(node.value.find(decimal(*arguments)))
        else:
            number = OPERATIONS[node.operation](*arguments)
        if node.operation in MAY_BE_INFINITE and (infinite := np.isinf(number.value)).any():
            number = number._replace(value=np.where(infinite, np.nan, number.value))
        known[node] = number
    return known[node]


def culprit(node: Node, columns: Columns) -> Node:
    """For a single row on which the node is NaN: the innermost part that has no value."""
    arguments = node.arguments
    if node.operation == "if" and not np.isnan(test := evaluate(arguments[0], columns)):
        arguments = (arguments[1] if test else arguments[2],)
    return next((culprit(part, columns) for part in arguments if np.isnan(evaluate(part, columns))), node)


def why_undefined(node: Node, columns: Columns) -> str:
    """Why a culprit has no value, as the rest of a sentence that starts with its text."""
    given = [float(evaluate(argument, columns)) for argument in node.arguments]
    if node.operation == "position":
        key = f"{given[0]:g}" if node.value.labels is None else quoted(node.value.labels[int(given[0])])
        return f"finds no row for {key} in its table, which has {listing(node.value.names, 6)}"
    if node.operation == "index" and all(at in range(size) for at, size in zip(given, node.value.shape)):
        keys = (
            part.value.names[int(at)] if part.operation == "position" else f"{at:g}"
            for part, at in zip(node.arguments, given)
        )
        return f"finds no entry for {listing(list(keys))} in its table"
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
