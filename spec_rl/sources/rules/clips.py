"""Where the rules seem to limit a variable only to keep it within its range. A limit written in `let` is meant."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from spec_rl.diagnostics import InText, Where
from spec_rl.problem.arrays import Array, Flags
from spec_rl.problem.clips import Clip
from spec_rl.sources.formula.nodes import Node, evaluate, walk
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.program import Program
from spec_rl.sources.rules.variables import StateVariable

FEWEST_VALUES = 5
"""A variable with fewer is a flag or a grade, whose ends are what it means."""


def clips_of(program: Program, scope: Scope) -> tuple[Clip, ...]:
    """A limit counts if it is built on the very number at which a variable's range ends."""
    found: dict[tuple[Where, float], Clip] = {}
    nodes = [one.node for one in program.space.variables] + [one.node for one in program.actions]
    numbers = {node.value for node in nodes if node.kind == "number"}

    def add(variable: StateVariable, limit: Node, *sides: Node) -> None:
        """A pair is up against the limit where the two sides are equal."""
        condition, name = scope.make("==", sides, None, "number", limit.text, limit.at), variable.node.value
        for edge in _constants(limit) & _doubtful_edges(variable) if condition.reads <= numbers else ():
            found.setdefault((limit.at, edge), Clip(name, edge, limit.at, partial(_holds, condition)))

    for variable, formula in zip(program.space.variables, program.next):
        for limit in _parts(formula, ("min", "max", "clip", "if")):
            if not limit.reads and limit is not formula:
                add(variable, limit, variable.node, limit)
        if program.terminal and variable.node.value in program.terminal.reads:
            continue  # its edge is a goal, which an action may well aim at
        for action in program.actions:
            for limit in _parts(action.ends[1], ("min",)) if action.ends else ():
                if variable.node.value in limit.reads:
                    add(variable, limit, action.node, limit)
        for test in _parts(program.allowed, ("and",)) if program.allowed else ():
            if test.operation in ("<=", ">=") and variable.node.value in test.reads:
                add(variable, test, *test.arguments)
    return tuple(found.values())


def _doubtful_edges(variable: StateVariable) -> set[float]:
    """It is natural to stop at 0, to count from 1, and for a share to stop at 1."""
    if variable.size < FEWEST_VALUES or (variable.values is not None and not variable.points):
        return set()
    low, high = variable.at(np.array([0, variable.size - 1])).tolist()
    return {low, high} - ({0, 1} if low >= 0 else {0})


def _in_let(node: Node) -> bool:
    return isinstance(node.at, InText) and node.at.key[:2] == ("rules", "let")


def _parts(node: Node, operations: tuple[str, ...], within: str = "") -> Iterator[Node]:
    """What a formula picks among or joins, at its last steps. A branch of an `if` is a choice and not a limit."""
    if _in_let(node):
        return
    if node.reads and node.operation in operations:
        for part in node.arguments[node.operation == "if" :]:
            yield from _parts(part, operations, node.operation)
    elif within != "if":
        yield node


def _constants(formula: Node) -> set[float]:
    parts = walk([formula], lambda part: bool(part.reads) and not _in_let(part))
    return {float(evaluate(part, {})) for part in parts if not part.reads and not _in_let(part)}


def _holds(condition: Node, variables: Mapping[str, Array]) -> Flags:
    read = (part for part in walk([condition], lambda _: True) if part.operation == "variable")
    holds: Flags = evaluate(condition, {part: variables[part.value].astype(float) for part in read}) == 1
    return holds
