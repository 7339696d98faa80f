"""Edges in a table file."""

from pathlib import Path

import numpy as np

from spec_rl.diagnostics import Diagnostic, error, listing, quoted, stop_on_errors, suggestion
from spec_rl.problem import Names
from spec_rl.problem.arrays import Floats
from spec_rl.sources.models.edges import Edges
from spec_rl.sources.tables.header import Layout
from spec_rl.sources.tables.reader import TableReader
from spec_rl.sources.tables.sheets import open_sheet

LAYOUT = Layout(
    kinds={"from": "name", "action": "name", "to": "name", "probability": "number", "reward": "number"},
    required=("from", "to"),
)


def read_edge_table(name: str, folder: Path, faults: list[Diagnostic]) -> Edges:
    sheet = open_sheet(name, folder, ("model", "edges"), LAYOUT)
    roles = LAYOUT.match(sheet, faults)
    missing = [role for role in LAYOUT.kinds if role not in roles]
    for index in LAYOUT.unused(sheet, roles) if missing else ():
        column = sheet.header[index]
        message = (
            f"The column {quoted(column)} is unknown, and there is no {listing(missing)}.{suggestion(column, missing)}"
            " Rename it or, if it plays no role, remove it or add the missing columns."
        )
        faults.append(error("unknown-column", message, sheet.header_place(index)))
    stop_on_errors(faults)

    table = TableReader([(sheet, roles)], LAYOUT, faults)
    states, (source, target) = table.names("from", "to")
    actions, (action,) = table.names("action") if "action" in roles else (Names([]), [np.full(table.rows, -1)])
    numbers: dict[str, Floats] = {role: table.numbers(role) for role in ("probability", "reward") if role in roles}
    for role, blank in {
        "from": source < 0,
        "to": target < 0,
        **{role: np.isnan(numbers[role]) for role in numbers},
    }.items():
        table.require(role, blank)
    if min(source.min(), target.min()) < 0:
        stop_on_errors(faults)
    return Edges(
        states=states,
        actions=actions,
        source=source,
        action=action,
        target=target,
        probability=numbers["probability"] if "probability" in roles else np.ones(table.rows),
        has_probability="probability" in roles,
        reward=numbers["reward"] if "reward" in roles else np.zeros(table.rows),
        place=table.place,
    )
