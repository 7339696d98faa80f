"""A policy in a table file, which may be one that `solve --output` wrote."""

from pathlib import Path

import numpy as np

from spec_rl.diagnostics import Diagnostic, error, stop_on_errors
from spec_rl.sources.faults import report_rows
from spec_rl.sources.policies.section import KEY, Decisions
from spec_rl.sources.tables.header import Layout
from spec_rl.sources.tables.sheets import open_sheet
from spec_rl.sources.tables.table import Table

LAYOUT = Layout({"state": "name", "action": "name", "probability": "number", "stage": "number"}, ("state", "action"))


def read_policy_table(name: str, folder: Path, faults: list[Diagnostic]) -> Decisions:
    """A row with no action, such as a terminal state's, decides nothing."""
    sheet = open_sheet(name, folder, KEY, LAYOUT)
    roles = LAYOUT.match(sheet, faults)
    stop_on_errors(faults)
    table = Table([(sheet, roles)], LAYOUT, faults)
    (states, (state,)), (actions, (action,)) = table.names("state"), table.names("action")
    numbers = {role: table.numbers(role) for role in ("probability", "stage") if role in roles}
    table.require("state", state < 0)
    for role, column in numbers.items():
        table.require(role, np.isnan(column) & (action >= 0))
    rows, stage = np.flatnonzero(action >= 0), numbers.get("stage")
    if stage is not None:
        message = "A stage is a whole number, counted from 0."
        wrong = (action >= 0) & ((stage < 0) | (stage > 2**31) | (stage % 1 > 0))
        report_rows(faults, wrong, lambda row: error("invalid-cell", message, table.place(row, "stage")))
    stop_on_errors(faults)
    return Decisions(
        states,
        state[rows],
        actions,
        action[rows],
        numbers.get("probability", np.ones(table.rows))[rows],
        lambda row, role: table.place(int(rows[row]), role),
        None if stage is None else stage[rows].astype(np.int64),
    )
