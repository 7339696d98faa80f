"""The draws of `[rules]`: each one's distribution, and the order in which to make them."""

import ast
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from spec_rl.diagnostics import (
    SpecError,
    error,
    suggestion,
)
from spec_rl.problem.arrays import Floats
from spec_rl.sources.formula.nodes import Node, walk
from spec_rl.sources.formula.parser import Parser
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.distributions import FAMILIES, TAIL, Family


@dataclass(frozen=True, eq=False)
class Draw:
    node: Node
    family: Family
    arguments: list[Node]
    cap: Node | None
    values: Floats | None
    """A table's outcomes, which its draw picks by position."""
    tail: float = TAIL

    @property
    def inputs(self) -> list[Node]:
        return [*self.arguments, self.cap] if self.cap else self.arguments

    @cached_property
    def keys(self) -> list[Node]:
        """What decides the distribution. For a row of a table that is its index, and not each of its entries."""
        entries = self.family.arguments is None and all(node.operation == "index" for node in self.arguments)
        nodes = [index for node in self.arguments for index in node.arguments] if entries else self.arguments
        return [node for node in dict.fromkeys([*nodes, *filter(None, [self.cap])]) if node.reads]


def number_or_name(text: str) -> float | str:
    try:
        return number if math.isfinite(number := float(text)) else text
    except ValueError:
        return text


def compile_draw(scope: Scope, name: str, given: str | Mapping[str, str | float]) -> Draw:
    node, key = scope.variables[name], ("rules", "random", name)
    if not isinstance(given, str):
        chances = [scope.compile(chance, (*key, outcome)) for outcome, chance in given.items()]
        return Draw(node, FAMILIES["categorical"], chances, None, scope.values(list(map(number_or_name, given))))
    parser = Parser(scope, given, key)
    call = parser.tree
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id in FAMILIES):
        hint = suggestion(given.partition("(")[0].strip(), FAMILIES)
        parser.refuse(
            call, f"A draw is one of {', '.join(FAMILIES)}, or a table of outcomes.{hint} Do arithmetic in `let`."
        )
    family = FAMILIES[call.func.id]
    wanted = family.arguments or ("list",)
    passed = dict(zip(wanted, call.args)) | {str(keyword.arg): keyword.value for keyword in call.keywords}
    if len(passed) != len(call.args) + len(call.keywords) or passed.keys() - {"max"} != set(wanted):
        parser.refuse(call, f"Write this as {call.func.id}({', '.join(wanted)}), with `max=` after them if you wish.")
    arguments = [parser.node(passed[one]) for one in wanted] if family.arguments else parser.entries(passed["list"])
    if not arguments:
        parser.refuse(call, "The list needs at least one probability.")
    return Draw(node, family, arguments, parser.node(passed["max"]) if "max" in passed else None, None)


def in_order(draws: Mapping[str, Draw], roots: list[Node], waiting: list[str], done: set[str]) -> Iterator[Draw]:
    for node in walk(roots, lambda node: bool(node.reads & draws.keys())):
        if node.operation == "variable" and node.value in draws and node.value not in done:
            if node.value in waiting:
                message = f"{' -> '.join([*waiting, node.value])}: a draw cannot depend on itself."
                raise SpecError(error("circular-definition", message, node.at))
            yield from in_order(draws, draws[node.value].inputs, [*waiting, node.value], done)
            done.add(node.value)
            yield draws[node.value]
