"""The names that formulas may use."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, Key, SpecError, Where, error, listing, quoted, suggestion
from spec_rl.problem.arrays import Floats
from spec_rl.problem.spelling import plain_spelling
from spec_rl.sources.formula.lookup import Keys, Lookup
from spec_rl.sources.formula.nodes import Kind, Node, culprit, evaluate, why_undefined
from spec_rl.sources.formula.parser import Parser, too_deep


class Scope:
    """Parameters, variables and definitions; and the nodes made from them so far."""

    def __init__(self, parameters: Mapping[str, float | Lookup]) -> None:
        self.parameters = parameters
        self.variables: dict[str, Node] = {}
        self.definitions: dict[str, tuple[str | float, Key]] = {}
        self.labels: list[str] = []
        """The names that variables can take; a name's value is its position here."""
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self._defined: dict[str, Node] = {}
        self._defining: list[str] = []
        self._numbers: dict[str, float] = {}
        self._keys: dict[tuple[int, Kind, int], Keys] = {}

    def compile(self, formula: str | float, key: Key, kind: Kind | None = "number") -> Node:
        if not isinstance(formula, str):
            formula = repr(formula)
        parser = Parser(self, formula, key)
        return parser.node(parser.tree, kind)

    def number(self, formula: str | float, key: Key, faults: list[Diagnostic]) -> float:
        """The value of a formula of the parameters, or NaN after noting its fault."""
        if not isinstance(formula, str):
            return formula
        try:
            if formula not in self._numbers:
                self._numbers[formula] = self.constant(self.compile(formula, key))
        except SpecError as failure:
            faults += failure.diagnostics
        return self._numbers.get(formula, np.nan)

    def constant(self, node: Node) -> float:
        if node.reads:
            message = f"Only parameters can be used here, not {quoted(min(node.reads))}."
            raise SpecError(error("invalid-formula", message, node.at))
        if np.isnan(value := float(evaluate(node, {}))):
            part = culprit(node, {})
            raise SpecError(error("undefined-value", f"`{part.text}` {why_undefined(part, {})}. Correct it.", part.at))
        return value

    def make(self, operation: str, arguments: tuple[Node, ...], value: Any, kind: Kind, text: str, at: Where) -> Node:
        depth = 1 + max((argument.depth for argument in arguments), default=0)
        if depth > limits.FORMULA_DEPTH:
            raise SpecError(too_deep(at))
        reads = frozenset([value] if operation == "variable" else []).union(*(argument.reads for argument in arguments))
        node = Node(operation, arguments, value, kind, reads, depth, text, at)
        if not arguments:  # each mention of a constant keeps its own place
            return node
        parts = tuple(argument.value if argument.operation == "constant" else argument for argument in arguments)
        return self._nodes.setdefault((operation, parts, kind, id(value)), node)

    def declare(self, name: str, kind: Kind, key: Key) -> Node:
        self.variables[name] = self.make("variable", (), name, kind, name, key)
        return self.variables[name]

    def label(self, name: str) -> float:
        if name not in self.labels:
            self.labels.append(name)
        return float(self.labels.index(name))

    def values(self, given: list[Any]) -> Floats:
        """Numbers or names, as the numbers that stand for them."""
        return np.array([self.label(value) if isinstance(value, str) else value for value in given], float)

    def table(self, name: str) -> Lookup | None:
        """A parameter that holds many numbers."""
        found = self.parameters.get(name)
        return found if isinstance(found, Lookup) else None

    def keys(self, names: list[str], kind: Kind) -> Keys | None:
        """A table's names as values of this kind; `None` if they are to be numbers, and none is one."""
        if (asked := (id(names), kind, len(self.labels))) not in self._keys:
            spelled = {plain_spelling(label): float(place) for place, label in enumerate(self.labels)}
            numbers = [spelled.get(name, np.nan) if kind == "name" else _as_number(name) for name in names]
            self._keys[asked] = Keys.of(numbers, self.labels if kind == "name" else None, names)
        keys = self._keys[asked]
        return None if kind == "number" and np.isnan(keys.numbers[0]) else keys

    def resolve(self, name: str, at: Where) -> Node:
        if name in self.variables:
            return self.variables[name]
        if name in self.definitions:
            return self._definition(name, at)
        if name not in self.parameters:
            hint = suggestion(name, [*self.variables, *self.definitions, *self.parameters])
            hint = f" A name that is a value goes in quotes: '{name}'." if name in self.labels else hint
            hint = " It is known only in [rules], under a `horizon`." if name == "stage" else hint
            if name.removeprefix("next_") in self.variables:
                hint = " To use a next value, name its formula in `let`."
            known = (
                f"Use one of {listing([*self.variables, *self.definitions], 12)}, or add" if self.variables else "Add"
            )
            raise SpecError(
                error("unknown-name", f"{quoted(name)} is not defined.{hint or f' {known} it to [parameters].'}", at)
            )
        if isinstance(value := self.parameters[name], Lookup):
            example = 0 if value.keys[0] is None else repr(value.keys[0][0])
            message = f"{quoted(name)} is a {'table' if example else 'list'}. Pick an entry, as in {name}[{example}]."
            raise SpecError(error("invalid-formula", message, at))
        return self.make("constant", (), float(value), "number", name, at)

    def _definition(self, name: str, at: Where) -> Node:
        if name in self._defining:
            circle = " -> ".join([*self._defining[self._defining.index(name) :], name])
            raise SpecError(error("circular-definition", f"{circle}: a definition cannot depend on itself.", at))
        if name not in self._defined:
            self._defining.append(name)
            try:
                self._defined[name] = self.compile(*self.definitions[name], kind=None)
            except RecursionError:
                raise SpecError(too_deep(at)) from None
            finally:
                self._defining.pop()
        return self._defined[name]


def _as_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
