"""Edges in a table file."""

from collections.abc import Mapping
from dataclasses import replace
from math import isqrt
from pathlib import Path

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, listing, quoted, stop_on_errors, suggestion
from spec_rl.problem import Names
from spec_rl.problem.arrays import Array, Floats
from spec_rl.sources.models.edges import Edges
from spec_rl.sources.tables.guard import unguarded
from spec_rl.sources.tables.header import Kind, Layout, Roles, as_name, columns_called
from spec_rl.sources.tables.matrix import read_matrix
from spec_rl.sources.tables.reader import TableReader
from spec_rl.sources.tables.sheet import READ_FAILURES, Sheet
from spec_rl.sources.tables.sheets import open_sheet
from spec_rl.spec.sections import EdgeColumns, ModelSection

KINDS: dict[str, Kind] = {"from": "name", "action": "name", "to": "name", "probability": "number", "reward": "number"}
KEY, COLUMNS = ("model", "edges"), ("model", "columns")


def read_edge_table(
    name: str, section: ModelSection, folder: Path, measured: Mapping[str, bool], faults: list[Diagnostic]
) -> Edges:
    """`measured` has the names that may be further columns, and whether each holds names."""
    layout, page = _layout(section.columns), section.sheet if isinstance(section.sheet, str) else None
    sheet = open_sheet(name, folder, KEY, layout, page)
    if not layout.score(sheet.header)[0] and _is_matrix(sheet, name, folder, page):
        message = (
            f"{quoted(name)} is a matrix, and `edges` needs a row for each edge. Give it as `matrix` if it holds"
            " probabilities, or as `reward_table` if it holds rewards."
        )
        raise SpecError(error("invalid-matrix", message, KEY))
    further = {name: found[:1] for name in measured if (found := columns_called(name, sheet.header))}
    roles, kinds = _roles(sheet, layout, further, faults), dict(layout.kinds)
    for name in further:
        kinds[name] = "name" if measured[name] else "number"
    table = TableReader([(sheet, roles)], replace(layout, kinds=kinds), faults)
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
        states=unguarded(states),
        actions=unguarded(actions),
        source=source,
        action=action,
        target=target,
        probability=numbers["probability"] if "probability" in roles else np.ones(table.rows),
        has_probability="probability" in roles,
        reward=numbers["reward"] if "reward" in roles else np.zeros(table.rows),
        place=table.place,
        further={name: _further(table, name, measured[name]) for name in further},
        other_columns=[as_name(sheet.header[at]) for at in layout.unused(sheet, roles)],
    )


def _further(table: TableReader, role: str, is_text: bool) -> Array:
    if is_text:
        names, (codes,) = table.names(role)
        return np.array([*names, ""], object)[codes]
    numbers = table.numbers(role)
    table.require(role, np.isnan(numbers))
    return np.nan_to_num(numbers)


def refuse_edge_table(name: str, folder: Path, key: Key, page: str | None) -> None:
    """For a file that could not be read as a matrix."""
    layout = _layout(None)
    try:
        header = open_sheet(name, folder, key, layout, page).header
    except SpecError:
        return
    if layout.score(header)[0]:
        message = f"{quoted(name)} has a row for each edge, so it is not a matrix. Give it as `edges`."
        raise SpecError(error("invalid-matrix", message, key))


def _layout(columns: EdgeColumns | None) -> Layout:
    given = columns.model_dump(exclude_none=True, by_alias=True) if columns else {}
    named = {role: [names] if isinstance(names, str) else names for role, names in given.items() if names is not False}
    if len(named.get("from", ["from"])) != len(named.get("to", ["to"])):
        raise SpecError(error("conflicting-keys", "`to` needs as many columns as `from`.", COLUMNS))
    kinds = {role: kind for role, kind in KINDS.items() if given.get(role) is not False}
    return Layout(kinds, ("from", "to"), named, COLUMNS)


def _roles(sheet: Sheet, layout: Layout, further: Roles, faults: list[Diagnostic]) -> Roles:
    roles = layout.match(sheet, faults) | further
    stop_on_errors(faults)
    missing = [role for role in layout.kinds if role not in roles]
    for index in layout.unused(sheet, roles) if missing else ():
        column = sheet.header[index]
        message = (
            f"The column {quoted(column)} is unknown, and there is no {listing(missing)}.{suggestion(column, missing)}"
            f" Give its role in `columns`, or say there that none plays a role, as in `{missing[0]} = false`."
        )
        faults.append(error("unknown-column", message, sheet.header_place(index)))
    stop_on_errors(faults)
    return roles


def _is_matrix(sheet: Sheet, name: str, folder: Path, page: str | None) -> bool:
    try:
        if sheet.scan([0], {}).slice(isqrt(limits.MATRIX_CELLS), 1).collect().height:  # too long to be square
            return False
        matrix = read_matrix(name, folder, KEY, page)
    except (SpecError, *READ_FAILURES):
        return False
    if matrix.rows and matrix.columns:
        return not set(matrix.rows).isdisjoint(matrix.columns)
    return matrix.columns is None and matrix.values.shape[0] == matrix.values.shape[1]
