"""The draws of `[rules]`: each one's distribution, and the order in which to make them."""

import ast
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from spec_rl import limits
from spec_rl.diagnostics import (
    Key,
    SpecError,
    error,
    quoted,
    suggestion,
)
from spec_rl.problem.arrays import Floats
from spec_rl.sources.formula.nodes import Node, walk
from spec_rl.sources.formula.parser import Parser
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.continuous import LAWS, Law, in_slices, in_steps
from spec_rl.sources.rules.distributions import FAMILIES, TAIL, Family

NAMES = [*FAMILIES, *LAWS]


@dataclass(frozen=True, eq=False)
class Draw:
    node: Node
    family: Family
    arguments: list[Node]
    cap: Node | None
    values: Floats | None
    """A table's outcomes, which its draw picks by position."""
    tail: float = TAIL

    def down_to(self, tail: float) -> "Draw":
        """With rarer outcomes listed, unless they would be far too many."""
        return self if self.family.heavy and not self.cap else replace(self, tail=tail)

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


def is_draw(given: object) -> bool:
    """Whether something that may be a formula is written as a draw."""
    name, bracket, _ = given.partition("(") if isinstance(given, str) else ("", "", "")
    return isinstance(given, dict) or bool(bracket and name.strip() in NAMES)


def compile_draw(scope: Scope, node: Node, given: str | Mapping[str, str | float]) -> Draw:
    key = cast(Key, node.at)
    if not isinstance(given, str):
        return _table(scope, node, given, key)
    parser = Parser(scope, given, key)
    call = parser.tree
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id in NAMES):
        hint = suggestion(given.partition("(")[0].strip(), NAMES)
        parser.refuse(
            call, f"A draw is one of {', '.join(NAMES)}, or a table of outcomes.{hint} Do arithmetic in `let`."
        )
    name, law = call.func.id, LAWS.get(call.func.id)
    wanted = (law or FAMILIES[name]).arguments or ("list",)
    passed = dict(zip(wanted, call.args)) | {str(keyword.arg): keyword.value for keyword in call.keywords}
    forms = [{*wanted, "step"}, {*wanted, "points"}] if law else [set(wanted)]
    if len(passed) != len(call.args) + len(call.keywords) or passed.keys() - {"max"} not in forms:
        written = f"{name}({', '.join(wanted)}"
        written = f"{written}, step=1) or {written}, points=15)" if law else f"{written})"
        hint = " For real numbers, use `between`." * (name == "uniform")
        parser.refuse(call, f"Write this as {written}, with `max=` after them if you wish.{hint}")
    if node.kind == "name":
        parser.refuse(call, "This draws a number. Draw a name from a table of outcomes, as in { a = 0.5, b = 0.5 }.")
    family = _made_discrete(law, passed, parser, scope) if law else FAMILIES[name]
    arguments = [parser.node(passed[one]) for one in wanted] if family.arguments else parser.entries(passed["list"])
    if not arguments:
        parser.refuse(call, "The list needs at least one probability.")
    return Draw(node, family, arguments, parser.node(passed["max"]) if "max" in passed else None, None)


def _made_discrete(law: Law, passed: Mapping[str, ast.expr], parser: Parser, scope: Scope) -> Family:
    tree = passed["step" if "step" in passed else "points"]
    figure = scope.constant(parser.node(tree))
    if "step" in passed:
        if figure <= 0:
            parser.refuse(tree, f"`step` should be above 0, not {figure:g}.")
        return in_steps(law, figure)
    if not (figure.is_integer() and 1 <= figure <= limits.DRAW_OUTCOMES):
        parser.refuse(tree, f"`points` should be a whole number from 1 to {limits.DRAW_OUTCOMES:,}, not {figure:g}.")
    return in_slices(law, int(figure))


def _table(scope: Scope, node: Node, given: Mapping[str, str | float], key: Key) -> Draw:
    outcomes = [outcome if node.kind == "name" else number_or_name(outcome) for outcome in given]
    if not outcomes or (node.kind == "number" and any(isinstance(outcome, str) for outcome in outcomes)):
        message = f"Give {quoted(node.text)} a chance for each of some {node.kind}s."
        raise SpecError(error("invalid-value", message, key))
    defined = any("rest" in names for names in (scope.variables, scope.definitions, scope.parameters))
    rest = [outcome for outcome, chance in given.items() if str(chance).strip() == "rest" and not defined]
    if len(rest) > 1:
        message = f'Only one outcome can take the "rest", and {quoted(rest[0])} does. Give this one a chance.'
        raise SpecError(error("invalid-probability", message, (*key, rest[1])))
    chances = {one: scope.compile(chance, (*key, one)) for one, chance in given.items() if one not in rest}
    for outcome in rest:
        chances[outcome] = _rest(scope, list(chances.values()), (*key, outcome))
    return Draw(node, FAMILIES["categorical"], [chances[one] for one in given], None, scope.values(outcomes))


def _rest(scope: Scope, chances: list[Node], key: Key) -> Node:
    def added(parts: list[Node]) -> Node:
        """By halves, so that a long table does not nest too deep."""
        if not (half := len(parts) // 2):
            return parts[0]
        return scope.make("+", (added(parts[:half]), added(parts[half:])), None, "number", "rest", key)

    one = scope.compile(1.0, key)
    return scope.make("-", (one, added(chances)), None, "number", "rest", key) if chances else one


def in_order(draws: Mapping[str, Draw], roots: list[Node], waiting: list[str], done: set[str]) -> Iterator[Draw]:
    for node in walk(roots, lambda node: bool(node.reads & draws.keys())):
        if node.operation == "variable" and node.value in draws and node.value not in done:
            if node.value in waiting:
                message = f"{' -> '.join([*waiting, node.value])}: a draw cannot depend on itself."
                raise SpecError(error("circular-definition", message, node.at))
            yield from in_order(draws, draws[node.value].inputs, [*waiting, node.value], done)
            done.add(node.value)
            yield draws[node.value]
