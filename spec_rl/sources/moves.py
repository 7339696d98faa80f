"""Formulas of `state`, `action` and `next_state`, on each edge of a model or each step of a log."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, quoted
from spec_rl.problem import Log, Model, Names
from spec_rl.problem.arrays import Array, Floats, Ints, spread
from spec_rl.sources.formula.lookup import Lookup
from spec_rl.sources.formula.mentions import mentions
from spec_rl.sources.formula.nodes import Columns, Kind, Node, culprit, evaluate, why_undefined
from spec_rl.sources.formula.scope import Scope

ROLES = ("state", "action", "next_state", "reward")
NO_NAME = "(end)"


class Moves(NamedTuple):
    states: Names
    actions: Names
    source: Ints
    action: Ints
    target: Ints
    """-1 for an ending with no name."""
    further: Mapping[str, Array]
    """Other columns, of numbers or of names."""

    @classmethod
    def of_model(cls, model: Model, further: Mapping[str, Array]) -> "Moves":
        first, columns = model.first_outcome, {"reward": model.paid_by_outcome(), **further}
        taken = spread(model.pair_state, first), spread(model.pair_action, first)
        return cls(model.states, model.actions, *taken, model.successor, columns)

    @classmethod
    def of_log(cls, log: Log) -> "Moves":
        action = np.zeros_like(log.state) if log.action is None else log.action
        return cls(log.states, log.actions, log.state, action, log.next_state, {"reward": log.reward})

    def describe(self, move: int) -> str:
        target = self.states[self.target[move]] if self.target[move] >= 0 else NO_NAME
        return f"the move from {quoted(self.states[self.source[move]])} to {quoted(target)}"


def on_moves(
    formulas: Mapping[Key, str | float],
    moves: Moves,
    parameters: Mapping[str, float | Lookup],
    faults: list[Diagnostic],
) -> Iterator[Floats]:
    """Each formula's values; or zeros after noting a fault, so that the other checks can go on."""
    columns = _Variables(moves, Scope(parameters), mentions(formulas))
    for key, formula in formulas.items():
        try:
            yield _values(columns.scope.compile(formula, key), columns.values, moves, parameters)
        except SpecError as failure:
            faults += failure.diagnostics
            yield np.zeros(len(moves.source))


def _values(node: Node, columns: Columns, moves: Moves, parameters: Mapping[str, object]) -> Floats:
    if both := sorted(node.reads & parameters.keys()):
        message = f"{quoted(both[0])} is a parameter, and also belongs to each move. Rename the parameter."
        raise SpecError(error("invalid-name", message, ("parameters", both[0])))
    values = np.broadcast_to(evaluate(node, columns), len(moves.source))
    if (undefined := np.isnan(values)).any():
        move = int(np.argmax(undefined))
        there = {variable: np.array(column[move]) for variable, column in columns.items()}
        part = culprit(node, there)
        why = "has no value" if part.operation == "variable" else why_undefined(part, there)
        message = f"`{part.text}` {why}, on {moves.describe(move)}. Correct it, or guard it with `if` and `else`."
        raise SpecError(error("undefined-value", message, part.at))
    return values


class _Variables:
    """All are declared, so that a misspelling finds its nearest; only those that are mentioned get their values."""

    def __init__(self, moves: Moves, scope: Scope, mentioned: Mapping[str, bool]) -> None:
        self.scope, self._mentioned, self._labels = scope, mentioned, dict[str, int]()
        self.values: Columns = {}
        self._add_names(moves.states, {"state": moves.source, "next_state": moves.target})
        self._add_names(moves.actions, {"action": moves.action})
        for variable, column in moves.states.variables.items():
            if variable.isidentifier() and variable not in (*ROLES, *scope.parameters):
                self._add(np.ma.asarray(column), {variable: moves.source, f"next_{variable}": moves.target})
        for name, column in moves.further.items():
            self._add(column, {name: slice(len(column))})
        scope.labels += self._labels

    def _add_names(self, names: Names, roles: Mapping[str, Ints]) -> None:
        """Names that are all numbers can be calculated with."""
        if not roles.keys() & self._mentioned.keys():
            return self._add(np.empty(0), roles)
        numeric = not any(map(self._mentioned.get, roles)) and all(
            re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", name) for name in names
        )
        self._add(np.array(names.text, float if numeric else object), roles)

    def _add(self, values: Array, rows: Mapping[str, Ints | slice]) -> None:
        kind: Kind = "name" if values.dtype.kind in "OU" else "number"
        nodes = {name: self.scope.declare(name, kind, ()) for name in rows}
        if not (wanted := rows.keys() & self._mentioned.keys()):
            return
        if kind == "name":
            numbers = np.array([self._labels.setdefault(name, len(self._labels)) for name in [*values, NO_NAME]], float)
        else:
            numbers = np.append(np.ma.filled(values.astype(float), np.nan), np.nan)
        self.values |= {nodes[name]: numbers[rows[name]] for name in wanted}
