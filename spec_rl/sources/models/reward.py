"""The `reward` of a `matrix`, on each of its edges."""

import re

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error, quoted
from spec_rl.problem import Names
from spec_rl.problem.arrays import Floats
from spec_rl.sources.formula.nodes import Columns, Kind, culprit, evaluate, why_undefined
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.models.edges import Edges

KEY = ("model", "reward")


def rewards(formula: str | float, edges: Edges, scope: Scope, faults: list[Diagnostic]) -> Floats:
    """Zeros after noting a fault, so that the other checks can go on."""
    states, actions = _values(edges.states, scope), _values(edges.actions, scope)
    roles = {"state": (states, edges.source), "action": (actions, edges.action), "next_state": (states, edges.target)}
    columns: Columns = {
        scope.declare(name, kind, KEY): values[codes] for name, ((kind, values), codes) in roles.items()
    }
    try:
        node = scope.compile(formula, KEY)
    except SpecError as failure:
        faults += failure.diagnostics
        return np.zeros(len(edges.source))
    reward = np.broadcast_to(evaluate(node, columns), len(edges.source))
    if (undefined := np.isnan(reward)).any():
        edge = int(np.argmax(undefined))
        there = {variable: np.array(values[edge]) for variable, values in columns.items()}
        part = culprit(node, there)
        message = (
            f"`{part.text}` {why_undefined(part, there)}, on the move from {quoted(edges.states[edges.source[edge]])}"
            f" to {quoted(edges.states[edges.target[edge]])}. Correct it, or guard it with `if` and `else`."
        )
        faults.append(error("undefined-value", message, part.at))
    return np.where(undefined, 0, reward)


def _values(names: Names, scope: Scope) -> tuple[Kind, Floats]:
    """Names that are all numbers can be calculated with."""
    if all(re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", name) for name in names):
        return "number", np.array(names.text, float)
    return "name", scope.values(names.text)
