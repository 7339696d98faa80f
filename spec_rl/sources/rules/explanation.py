"""Why a state is faulty: it is expanded again on its own, this time keeping track of the draws."""

from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, error, listing
from spec_rl.problem.arrays import Ints
from spec_rl.sources.formula.nodes import Columns, Node, culprit, evaluate, why_undefined
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.pairs import pairs_of
from spec_rl.sources.rules.program import Program
from spec_rl.sources.rules.variables import StateVariable, readable, shown


def explain(program: Program, index: int) -> Diagnostic:
    elimination, state = Elimination(program, "explaining"), np.array([index])
    conditions = [(program.terminal, replace(program, terminal=None, actions=[], allowed=None))]
    for done, action in enumerate(program.actions):
        conditions += [
            (end, replace(program, actions=program.actions[:done], allowed=None)) for end in action.ends or ()
        ]
    conditions.append((program.allowed, replace(program, allowed=None)))
    for node, before in conditions:
        if node is not None and (fault := undefined(program, node, pairs_of(before, state).columns)):
            return fault

    pairs = pairs_of(program, state)
    if not len(pairs.owner):
        message = f"No action is available at {situation(program, program.space.columns(state))}."
        return error(
            "dead-end",
            f"{message} Allow one, or make the state `terminal`.",
            ("rules", "allowed" if program.allowed else "action"),
        )
    sure, (group, count, known) = elimination.before_draws(pairs.columns, len(pairs.owner))
    first, successor, rows, *_ = elimination.draw(known, count)
    assert rows.earned is not None
    wrong = np.isnan(rows.earned) | (successor < 0)
    pair = int(np.argmax(np.isnan(sure) | np.isin(group, rows.group[wrong])))
    row = first[group[pair]] + np.argmax(wrong[first[group[pair]] : first[group[pair] + 1]])
    case = _row(pairs.columns, pair) | _row(rows.witness, row)
    return outcome_fault(program, ("rules", "next"), case)


def outcome_fault(program: Program, key: Key, case: Columns) -> Diagnostic:
    """Why one row has no successor, which the formulas at `key` set, or no reward."""
    for node in (*program.next, program.reward):
        if fault := undefined(program, node, case):
            return fault
    for variable, node in zip(program.space.variables, program.next):
        if variable.position(evaluate(node, dict(case))) < 0:
            return _out_of_range(program, key, variable, node, case)
    return error(
        "undefined-value", f"The reward is too large at {situation(program, case)}. Scale it down.", ("rules", "reward")
    )


def undefined(program: Program, node: Node, columns: Columns) -> Diagnostic | None:
    """The fault of the first row on which a formula has no value."""
    missing = np.flatnonzero(np.isnan(evaluate(node, dict(columns))))
    if not len(missing) or not all(map(np.size, columns.values())):
        return None
    case = _row(columns, missing[0])
    part, where = culprit(node, dict(case)), situation(program, case) or "the start"
    if draw := next((draw for draw in program.draws if draw.node is part), None):
        if fault := next(filter(None, (undefined(program, one, case) for one in draw.inputs)), None):
            return fault
        given = ", ".join(f"{float(evaluate(one, dict(case))):g}" for one in draw.inputs[:12])
        return error(
            "invalid-probability", f"`{part.text}` needs {draw.family.needs}, and gets {given} at {where}.", part.at
        )
    message = f"`{part.text}` {why_undefined(part, dict(case))}, at {where}. Guard it, as in `x if condition else y`."
    return error("undefined-value", message, part.at)


def _out_of_range(program: Program, key: Key, variable: StateVariable, node: Node, case: Columns) -> Diagnostic:
    name, value = variable.node.value, shown(node, evaluate(node, dict(case)), program.labels)
    if variable.points:
        span = " to ".join(shown(variable.node, end, []) for end in variable.points.values[[0, -1]])
    elif variable.values is None:
        span = f"{variable.low:.0f}..{variable.low + variable.size - 1:.0f}"
    else:
        span = listing(readable(variable.node, variable.values, program.labels).tolist())
    where, hint = f", at {situation(program, case)}" if case else "", "Limit it with min, max or clip"
    if node.at == (*key, name) and node.operation == "variable":  # a draw of its own
        where, hint = "", "Cap the draw with `max=`, name it in `random` and clip it here"
    message = f"`{key[1]}` sets {name} to {value}, outside {span}{where}. {hint}, or widen the range."
    return error("out-of-range", message, (*key, name))


def situation(program: Program, case: Columns) -> str:
    """The state, action and draws of one row."""
    return ", ".join(
        f"{node.value}={shown(node, value, program.labels)}"
        for node, value in case.items()
        if not np.isnan(value).any()
    )


def _row(columns: Columns, row: Ints | int) -> Columns:
    return {node: np.asarray(np.atleast_1d(values)[row]) for node, values in columns.items()}
