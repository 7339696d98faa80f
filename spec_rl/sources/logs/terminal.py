"""The terminal states, where a condition gives them."""

from typing import NoReturn

import numpy as np
import polars as pl

from spec_rl.diagnostics import Diagnostic, SpecError, Where, error, quoted, warning
from spec_rl.problem import Names
from spec_rl.problem.arrays import Flags, present
from spec_rl.sources.formula.nodes import Columns, Node, evaluate, walk
from spec_rl.sources.logs.formulas import TERMINAL
from spec_rl.sources.logs.shaped import ShapedTable
from spec_rl.sources.logs.steps import StepRows
from spec_rl.sources.tables.cells import as_numbers


def terminal_by_condition(table: ShapedTable, rows: StepRows, faults: list[Diagnostic]) -> Flags:
    """`rows` are in the table's order."""
    condition, size = table.conditions[TERMINAL], len(rows.states)
    holds = table.values(condition) != 0
    terminal = present(rows.state[holds], size)
    if (mixed := terminal[rows.state] & ~holds).any():
        state = rows.state[np.argmax(mixed)]
        row = int(np.argmax(holds & (rows.state == state)))
        _refuse(f"holds on this row, but not on every row of {quoted(rows.states[state])}", rows.place(row, "state"))
    if (only_reached := ~present(rows.state, size)).any() and rows.next_state is not None:
        only_reached &= present(rows.next_state[rows.next_state >= 0], size)
        terminal[only_reached] = _holds_in(rows.states.take(only_reached), condition, table)
    if not terminal.any():
        faults.append(warning("unknown-state", "No state meets this condition. Correct it, or remove it.", TERMINAL))
    return terminal


def _holds_in(states: Names, condition: Node, table: ShapedTable) -> Flags:
    """For states that are only ever a `next_state`, and so have no row to test."""
    known: Columns = {}
    for node, labels in zip(table.nodes("state"), states.variables.values() or [states.labels]):
        if node is not None:
            text = pl.Series(list(map(str, labels)), dtype=pl.String)
            known[node] = table.label_values(text) if node.kind == "name" else as_numbers(text, None)[0]
    parts = walk([condition], lambda part: part not in known)
    lacking = any(part.operation == "variable" and part not in known for part in parts)
    verdict = np.broadcast_to(np.nan if lacking else evaluate(condition, known), len(states))
    if (undecided := np.isnan(verdict)).any():
        _refuse(f"cannot be tested on the `next_state` {quoted(states[int(np.argmax(undecided))])}", TERMINAL)
    holds: Flags = verdict != 0
    return holds


def _refuse(fault: str, at: Where) -> NoReturn:
    message = (
        f"`terminal` is a condition on the state, and it {fault}. Use only the state's columns or, to mark the step"
        ' that ends an episode, write `let = { terminated = "..." }`.'
    )
    raise SpecError(error("invalid-formula", message, at))
