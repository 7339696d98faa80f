"""A policy in a table file, which may be one that `solve --output` wrote."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spec_rl.diagnostics import Diagnostic, error, stop_on_errors
from spec_rl.problem import Log, Model, Names
from spec_rl.sources.faults import report_rows
from spec_rl.sources.policies.columns import free_title
from spec_rl.sources.policies.rows import KEY, PolicyRows
from spec_rl.sources.policies.variables import read_names
from spec_rl.sources.tables.header import Kind, Layout, plain
from spec_rl.sources.tables.reader import TableReader
from spec_rl.sources.tables.sheets import open_sheet

KINDS: dict[str, Kind] = {"state": "name", "action": "name", "probability": "number", "stage": "number"}


def read_policy_table(name: str, source: Model | Log, folder: Path, faults: list[Diagnostic]) -> PolicyRows:
    """A row with no action, such as a terminal state's, decides nothing."""
    known = {"state": source.states, "action": source.actions}
    variables: dict[str, Kind] = {variable: "name" for names in known.values() for variable in names.variables}
    sheet = open_sheet(name, folder, KEY, Layout(variables | KINDS, tuple(known)))
    layout = _layout(sheet.header, known)
    roles = layout.match(sheet, faults)
    stop_on_errors(faults)
    table = TableReader([(sheet, roles)], layout, faults)
    (states, state), (actions, action) = (read_names(table, role, names, faults) for role, names in known.items())
    numbers = {role: table.numbers(role) for role in ("probability", "stage") if role in roles}
    table.require(next(role for role in roles if role.startswith("state")), (state < 0) & (action >= 0))
    for role, column in numbers.items():
        table.require(role, np.isnan(column) & (action >= 0))
    rows, stage = np.flatnonzero(action >= 0), numbers.get("stage")
    if stage is not None:
        message = "A stage is a whole number, counted from 0."
        wrong = (action >= 0) & ((stage < 0) | (stage > 2**31) | (stage % 1 > 0))
        report_rows(faults, wrong, lambda row: error("invalid-cell", message, table.place(row, "stage")))
    stop_on_errors(faults)
    return PolicyRows(
        states,
        state[rows],
        actions,
        action[rows],
        numbers.get("probability", np.ones(table.rows))[rows],
        lambda row, role: table.place(int(rows[row]), next((one for one in roles if one.startswith(role)), role)),
        None if stage is None else stage[rows].astype(np.int64),
    )


def _layout(header: list[str], known: Mapping[str, Names]) -> Layout:
    """A variable's role is such as `action.order`. Names are needed only where some variable has no column."""
    kinds, named, required = dict(KINDS), {}, []
    present, saved = set(map(plain, header)), set[str]()
    for role, names in known.items():
        for variable, values in names.variables.items():
            saved.add(title := free_title(variable, role, saved))
            # In a table written by hand, a variable called `count` needs no prefix, as no result stands beside it.
            if plain(title) not in present and plain(variable) not in KINDS and role not in present:
                title = variable
            if plain(title) in present:
                named[f"{role}.{variable}"] = [title]
                kinds[f"{role}.{variable}"] = "name" if values.dtype.kind in "OU" else "number"
        if not names.variables or any(f"{role}.{variable}" not in named for variable in names.variables):
            required.append(role)
    return Layout(kinds, tuple(required), named)
