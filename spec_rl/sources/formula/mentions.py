"""The names in a formula, for a source that must know them before it can say what they mean."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress

from spec_rl.diagnostics import Key, SpecError
from spec_rl.sources.formula.parser import Parser
from spec_rl.sources.formula.scope import Scope


def operations(tree: ast.expr) -> Iterator[tuple[ast.AST, list[ast.AST]]]:
    """Each operation with what it works on. The entries of a list count as its operation's."""
    for parent in ast.walk(ast.Expression(tree)):
        if not isinstance(parent, ast.Tuple | ast.List):
            children = parent.args if isinstance(parent, ast.Call) else ast.iter_child_nodes(parent)
            yield parent, [entry for child in children for entry in getattr(child, "elts", [child])]


def mentions(formulas: Mapping[Key, str | float]) -> dict[str, bool]:
    """Each name, and whether it is compared with one in quotes. Faults are left for compiling to report."""
    found: dict[str, bool] = {}
    for key, formula in formulas.items():
        with suppress(SpecError):
            for parent, operands in operations(Parser(Scope({}), str(formula), key).tree):
                texts = [one for one in operands if isinstance(one, ast.Constant) and isinstance(one.value, str)]
                for name in (one.id for one in operands if isinstance(one, ast.Name)):
                    found[name] = found.get(name, False) or (isinstance(parent, ast.Compare) and bool(texts))
    return found
