"""The formulas of a `[log]`, and the columns that they mention. Those must be known before a table is read."""

import ast
import keyword
from collections.abc import Mapping
from dataclasses import dataclass, field

from spec_rl.diagnostics import (
    Diagnostic,
    Key,
    SpecError,
    Where,
    error,
    listing,
    quoted,
    stop_on_errors,
    suggestion,
)
from spec_rl.sources.formula.mentions import mentions, operations
from spec_rl.sources.formula.parser import Parser, called, is_date
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.moves import ROLES
from spec_rl.sources.tables.header import as_name, columns_called, plain
from spec_rl.sources.tables.sheet import Sheet
from spec_rl.spec.sections import LogSection

WHERE, TERMINAL = ("log", "where"), ("log", "terminal")


@dataclass
class Use:
    """What the formulas do with a column, which says how to read it."""

    at: Where
    in_arithmetic: bool = False
    tested_for_blanks: bool = False
    compared_with: dict[str, Where] = field(default_factory=dict)
    """Names in quotes."""
    is_name: bool = False
    is_date: bool = False
    meets_a_number: bool = False


class Formulas:
    def __init__(
        self, section: LogSection, scope: Scope, measures: Mapping[Key, str | float], faults: list[Diagnostic]
    ) -> None:
        self.scope, self.let, self.ending = scope, section.let, section.ending
        self.measures = {key: one for key, one in measures.items() if not _of_moves({key: one}, section, scope)}
        self.conditions: dict[Key, str] = {
            key: text for key, text in ((WHERE, section.where), (TERMINAL, section.terminal)) if isinstance(text, str)
        }
        self.columns: dict[str, Use] = {}
        self._parameters: dict[str, Where] = {}
        for name, formula in self.let.items():
            scope.definitions[name] = formula, ("log", "let", name)
            if name in scope.parameters or not name.isidentifier() or keyword.iskeyword(name):
                reason = "is a parameter already" if name in scope.parameters else "cannot be written in a formula"
                message = f"{quoted(name)} {reason}. Rename it, with letters, digits and _."
                faults.append(error("invalid-name", message, ("log", "let", name)))
        defined = [(("log", "let", name), formula) for name, formula in self.let.items()]
        for key, formula in [*defined, *self.conditions.items(), *self.measures.items()]:
            try:
                self._note_uses(Parser(scope, str(formula), key))
            except SpecError as failure:
                faults += failure.diagnostics
        stop_on_errors(faults)

    def defined(self, title: str) -> str | None:
        """The name in `let` that a role's column means, if any."""
        return title if title in self.let else next((name for name in self.let if plain(name) == plain(title)), None)

    def find_columns(self, sheet: Sheet, faults: list[Diagnostic]) -> dict[str, int]:
        """The position of each column that is mentioned."""
        for name, at in [*self._parameters.items(), *((name, ("log", "let", name)) for name in self.let)]:
            if taken := [title for title in sheet.header if plain(title) == plain(name)]:
                what = "this formula, and give it a role in `columns`" if name in self.let else "the parameter"
                message = f"{quoted(name)} is also the column {quoted(taken[0])}. Rename {what}."
                faults.append(error("invalid-name", message, at))
        positions = {}
        for name, use in self.columns.items():
            found = columns_called(name, sheet.header)
            if len(found) == 1:
                positions[name] = found[0]
            elif found:
                message = f"{len(found)} columns are named like {quoted(name)}. Rename or remove all but one."
                faults.append(error("duplicate-column", message, sheet.header_place(found[1])))
            else:
                faults.append(self._unknown(name, sheet, use.at))
        return positions

    def _unknown(self, name: str, sheet: Sheet, at: Where) -> Diagnostic:
        written = list(map(as_name, sheet.header))
        hint = suggestion(name, [*written, *self.let, *self.scope.parameters]) or (
            f" The columns are {listing(written, 12)}, and a name that is a value goes in quotes: '{name}'."
        )
        if self.conditions.get(TERMINAL) == name:
            hint = f" If it is a state, write `terminal = [{quoted(name)}]`."
        message = f"{quoted(name)} is not a column of {sheet.name}, a parameter or in `let`.{hint}"
        return error("unknown-name", message, at)

    def _note_uses(self, parser: Parser) -> None:
        for parent, operands in operations(parser.tree):
            constants = [one for one in operands if isinstance(one, ast.Constant) and not is_date(one)]
            texts = {one.value: parser.at(one) for one in constants if isinstance(one.value, str)}
            compares = isinstance(parent, ast.Compare)
            if not compares:  # a name that the formula gives, as in `'high' if ... else 'low'`
                self.scope.values(list(texts))
                texts = {}
            for one in operands:
                if not isinstance(one, ast.Name) or one.id in self.let:
                    continue
                if one.id in self.scope.parameters:
                    self._parameters.setdefault(one.id, parser.at(one))
                    continue
                use = self.columns.setdefault(one.id, Use(parser.at(one)))
                use.in_arithmetic |= isinstance(parent, ast.BinOp | ast.Call) or _orders(parent)
                use.meets_a_number |= compares and len(constants) > len(texts)
                use.tested_for_blanks |= "" in texts
                use.compared_with |= {text: at for text, at in texts.items() if text}
                use.is_date |= any(map(is_date, operands))
                use.is_name |= called(parent) == "lower" or bool(use.compared_with)


def _orders(tree: ast.AST) -> bool:
    return isinstance(tree, ast.Compare) and isinstance(tree.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)


def _of_moves(formula: Mapping[Key, str | float], section: LogSection, scope: Scope) -> bool:
    """A table need have no column for `next_state`, so a measure of that is left until the steps are known."""
    names = mentions(formula).keys() - scope.parameters.keys()
    renamed = {role for role, given in section.columns or () if given and role != "next_state"}
    return "next_state" in names and names <= {*ROLES} - renamed - section.let.keys() and section.history == 1
