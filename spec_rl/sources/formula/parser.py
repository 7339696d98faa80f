"""From a formula's text to nodes. Only what is listed here is allowed, and nothing is ever run as Python."""

import ast
import re
import warnings
from datetime import UTC, datetime
from functools import reduce
from itertools import pairwise
from typing import Any, NoReturn, Protocol, TypeGuard

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, InText, Key, SpecError, Where, error, listing, quoted, suggestion
from spec_rl.problem.arrays import Floats
from spec_rl.problem.names import label
from spec_rl.problem.spelling import plain_spelling
from spec_rl.sources.formula.lookup import Keys, Lookup
from spec_rl.sources.formula.nodes import Kind, Node

ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"}
COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
FUNCTIONS = {
    **dict.fromkeys(("abs", "floor", "ceil", "sqrt", "exp", "log", "lower"), (1, 1)),
    "min": (2, 100),
    "max": (2, 100),
    "round": (1, 2),
    "clip": (3, 3),
    "bin": (2, 2),
}
"""The fewest and the most arguments."""


class Symbols(Protocol):
    """The symbol table that a parser reads, and that interns its nodes."""

    labels: list[str]

    def label(self, name: str) -> float: ...
    def constant(self, node: Node) -> float: ...
    def resolve(self, name: str, at: Where) -> Node: ...
    def table(self, name: str) -> Lookup | None: ...
    def keys(self, names: list[str], kind: Kind) -> Keys | None: ...
    def make(
        self, operation: str, arguments: tuple[Node, ...], value: Any, kind: Kind, text: str, at: Where
    ) -> Node: ...


def too_deep(at: Where) -> Diagnostic:
    message = f"A formula, with its definitions, may nest at most {limits.FORMULA_DEPTH} operations. Simplify it."
    return error("too-large", message, at)


def is_date(tree: ast.AST) -> TypeGuard[ast.Constant]:
    return isinstance(tree, ast.Constant) and bool(re.match(r"\d{4}-\d\d-\d\d", str(tree.value)))


def called(tree: ast.AST) -> str | None:
    """The name of the function, if it is a call."""
    return getattr(tree.func, "id", None) if isinstance(tree, ast.Call) else None


class Parser:
    """One formula, which starts `offset` characters into the text at its key."""

    def __init__(self, scope: Symbols, formula: str, key: Key, offset: int = 0) -> None:
        self.scope, self._key = scope, key
        # One character for another, so that positions hold: a formula may span lines, or be pasted from a page.
        text = re.sub(r"\s", " ", formula).replace("−", "-")
        self._offset, self._source = offset + len(text) - len(text.lstrip()), text.strip().encode(errors="replace")
        if len(text) > limits.FORMULA_CHARACTERS:
            message = f"A formula is limited to {limits.FORMULA_CHARACTERS:,} characters. Split it with `let`."
            raise SpecError(error("too-large", message, key))
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self._source.decode(), mode="eval").body
        except (SyntaxError, ValueError) as failure:
            at = InText(key, self._offset + max((getattr(failure, "offset", 0) or len(text.strip())) - 1, 0))
            hint = " Compare with ==." if re.search("[^=!<>]=[^=]", text) else " Write it as in Python, such as 2 * x."
            hint = " The word `lambda` is reserved: call it `rate`." if re.search(r"\blambda\b", text) else hint
            raise SpecError(error("invalid-formula", f"{quoted(text.strip())} is not a formula.{hint}", at)) from None
        except (RecursionError, MemoryError):
            raise SpecError(too_deep(key)) from None
        self._depth = 0

    def node(self, tree: ast.expr, kind: Kind | None = "number") -> Node:
        self._depth += 1
        if self._depth > limits.FORMULA_DEPTH:
            raise SpecError(too_deep(self.at(tree)))
        node = self._days(tree) if kind == "number" and is_date(tree) else self._convert(tree)
        self._depth -= 1
        if kind not in (None, node.kind):
            self.refuse(tree, f"`{self.text(tree)}` is a {node.kind}, and a {kind} is needed here.")
        return node

    def entries(self, tree: ast.expr) -> list[Node]:
        """A list of numbers: written out, a parameter, or a row of one."""
        if isinstance(tree, ast.List | ast.Tuple):
            return [self.node(item) for item in tree.elts]
        table, indices = self._indexed(tree)
        if len(indices) != table.ndim - 1:
            self.refuse(tree, f"`{self.text(tree)}` should be a list of numbers.")
        positions = (self._make(tree, "constant", value=float(position)) for position in range(table.shape[-1]))
        return [self._make(tree, "index", *indices, position, value=table) for position in positions]

    def at(self, tree: ast.expr) -> InText:
        return InText(self._key, self._offset + len(self._source[: tree.col_offset].decode()))

    def text(self, tree: ast.expr) -> str:
        return self._source[tree.col_offset : tree.end_col_offset].decode()

    def refuse(self, tree: ast.expr, message: str) -> NoReturn:
        raise SpecError(error("invalid-formula", message, self.at(tree)))

    def _make(
        self, tree: ast.expr, operation: str, *arguments: Node, value: object = None, kind: Kind = "number"
    ) -> Node:
        return self.scope.make(operation, arguments, value, kind, self.text(tree), self.at(tree))

    def _convert(self, tree: ast.expr) -> Node:
        match tree:
            case ast.Constant(str(name)):
                return self._label(tree, name)
            case ast.Constant(int(number) | float(number)) if abs(number) < 1e308:
                return self._make(tree, "constant", value=float(number))
            case ast.Name(name):
                return self.scope.resolve(name, self.at(tree))
            case ast.BinOp(left, operator, right) if type(operator) in ARITHMETIC:
                return self._make(tree, ARITHMETIC[type(operator)], self.node(left), self.node(right))
            case ast.BinOp(op=ast.BitXor()):
                self.refuse(tree, "Write a power as `**`, not `^`.")
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.node(operand)
            case ast.UnaryOp(ast.USub() | ast.Not() as operator, operand):
                return self._make(tree, "not" if isinstance(operator, ast.Not) else "negative", self.node(operand))
            case ast.BoolOp(operator, values):
                return self._joined(
                    tree, "and" if isinstance(operator, ast.And) else "or", list(map(self.node, values))
                )
            case ast.Compare(left, operators, rights):
                return self._joined(
                    tree, "and", [self._compare(tree, *link) for link in zip([left, *rights], operators, rights)]
                )
            case ast.IfExp(test, body, otherwise):
                chosen = self.node(body, None)
                return self._make(
                    tree, "if", self.node(test), chosen, self.node(otherwise, chosen.kind), kind=chosen.kind
                )
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(tree, name, arguments)
            case ast.Subscript():
                table, indices = self._indexed(tree)
                if len(indices) != table.ndim:
                    self.refuse(tree, f"This list takes {table.ndim} {'index' if table.ndim == 1 else 'indices'}.")
                return self._make(tree, "index", *indices, value=table)
        allowed = f"arithmetic, comparisons, `and`, `or`, `not`, `x if c else y`, and {', '.join(FUNCTIONS)}"
        self.refuse(tree, f"`{self.text(tree)[:80]}` is not allowed in a formula. Use finite numbers, {allowed}.")

    def _label(self, tree: ast.expr, name: str) -> Node:
        if name not in self.scope.labels:
            known = f" The names are {listing(self.scope.labels, 10)}." if self.scope.labels else ""
            hint = suggestion(name, self.scope.labels) or known or " Add it to a variable's list."
            raise SpecError(error("unknown-name", f"No variable can be {quoted(name)}.{hint}", self.at(tree)))
        return self._make(tree, "constant", value=self.scope.label(name), kind="name")

    def _joined(self, tree: ast.expr, word: str, parts: list[Node]) -> Node:
        return reduce(lambda left, right: self._make(tree, word, left, right), parts)

    def _compare(self, tree: ast.expr, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Node:
        symbol = COMPARISONS.get(type(operator))
        if isinstance(operator, ast.In | ast.NotIn) and isinstance(right, ast.Tuple | ast.List) and right.elts:
            within = self._joined(tree, "or", [self._compare(tree, left, ast.Eq(), item) for item in right.elts])
            return within if isinstance(operator, ast.In) else self._make(tree, "not", within)
        if symbol is None:
            self.refuse(tree, f"Compare with {' '.join(COMPARISONS.values())}, or with `in (a, b)`.")
        if symbol in ("==", "!=") and isinstance(right, ast.Constant) and right.value == "":
            blank = self._make(tree, "blank", self.node(left, None))
            return blank if symbol == "==" else self._make(tree, "not", blank)
        if called(left) == "lower" and isinstance(right, ast.Constant) and str(right.value) != str(right.value).lower():
            self.refuse(right, "`lower` never gives a capital. Write this in small letters.")
        first = self.node(left, None if symbol in ("==", "!=") and not is_date(left) else "number")
        return self._make(tree, symbol, first, self.node(right, first.kind))

    def _days(self, tree: ast.Constant) -> Node:
        try:
            time = datetime.fromisoformat(str(tree.value))
        except ValueError:
            self.refuse(tree, f"`{self.text(tree)}` is no date. Write one as '2024-03-31' or '2024-03-31 14:05'.")
        return self._make(tree, "constant", value=time.replace(tzinfo=time.tzinfo or UTC).timestamp() / 86_400)

    def _call(self, tree: ast.expr, name: str, arguments: list[ast.expr]) -> Node:
        if name not in FUNCTIONS:
            hint = suggestion(name, FUNCTIONS) or f" They are {listing(list(FUNCTIONS), 20)}; a draw goes in `random`."
            self.refuse(tree, f"{quoted(name)} is not a function.{hint}")
        fewest, most = FUNCTIONS[name]
        if not fewest <= len(arguments) <= most:
            self.refuse(
                tree,
                f"`{name}` takes {fewest if fewest == most else f'{fewest} to {most}'}, not"
                f" {len(arguments)}, arguments.",
            )
        if name == "bin":
            return self._bin(tree, *arguments)
        if name == "lower":
            return self._lower(tree, self.node(arguments[0], "name"))
        return self._make(tree, name, *map(self.node, arguments))

    def _lower(self, tree: ast.expr, name: Node) -> Node:
        labels = self.scope.labels
        lowered, places = [one.lower() for one in labels], {one: place for place, one in enumerate(labels)}
        labels += [one for one in dict.fromkeys(lowered) if one not in places]
        places = {one: place for place, one in enumerate(labels)}
        return self._make(tree, "index", name, value=np.array([*map(places.get, lowered), np.nan]), kind="name")

    def _bin(self, tree: ast.expr, number: ast.expr, listed: ast.expr) -> Node:
        nodes = self.entries(listed)
        edges = list(map(self.scope.constant, nodes))
        if not edges or any(low >= high for low, high in pairwise(edges)):
            self.refuse(listed, "`bin` needs edges that rise, as in `bin(age, [40, 60])`.")
        shown = [self.text(one)[1:-1] for one in getattr(listed, "elts", ()) if is_date(one)]
        shown = shown if len(shown) == len(edges) else list(map(label, edges))
        names = [f"<{shown[0]}", *map("-".join, pairwise(shown)), f"{shown[-1]}+"]
        bins = [self._make(tree, "constant", value=self.scope.label(name), kind="name") for name in names]
        return self._make(tree, "bin", self.node(number), *nodes, *bins, kind="name")

    def _indexed(self, tree: ast.expr) -> tuple[Floats, list[Node]]:
        """The list at the root of `a[i][j]` or `a[i, j]`, and the indices."""
        indices: list[ast.expr] = []
        whole = self.text(tree)
        while isinstance(tree, ast.Subscript):
            indices[:0] = tree.slice.elts if isinstance(tree.slice, ast.Tuple) else [tree.slice]
            tree = tree.value
        table = self.scope.table(tree.id) if isinstance(tree, ast.Name) else None
        if table is None:
            self.refuse(
                tree, f"`{self.text(tree)[:80]}` is not a list. Put the list in [parameters], and name it here."
            )
        axes = [*table.keys, *[None] * len(indices)]
        return table.values, [
            self._position(index, names, self.text(tree), whole) for index, names in zip(indices, axes)
        ]

    def _position(self, tree: ast.expr, names: list[str] | None, table: str, whole: str) -> Node:
        if names is None:
            return self.node(tree)
        if isinstance(tree, ast.Constant) and isinstance(tree.value, str):
            if (name := plain_spelling(tree.value)) not in names:
                hint = suggestion(name, names) or f" It has {listing(names, 10)}."
                raise SpecError(error("unknown-name", f"`{table}` has no {quoted(name)}.{hint}", self.at(tree)))
            return self._make(tree, "constant", value=float(names.index(name)))
        index = self.node(tree, None)
        if (keys := self.scope.keys(names, index.kind)) is None:
            self.refuse(tree, f"`{self.text(tree)}` is a number, and `{table}` goes by names: {listing(names, 10)}.")
        return self.scope.make("position", (index,), keys, "number", whole, self.at(tree))
