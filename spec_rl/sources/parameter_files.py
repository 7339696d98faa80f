"""A parameter that is a column of a table file, or the whole file."""

from pathlib import Path
from typing import Any

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, stop_on_errors
from spec_rl.problem.spelling import plain_spelling
from spec_rl.sources.faults import report_rows
from spec_rl.sources.formula.lookup import Lookup, checked_shape
from spec_rl.sources.tables.header import Kind, Layout
from spec_rl.sources.tables.matrix import read_matrix
from spec_rl.sources.tables.reader import TableReader
from spec_rl.sources.tables.sheets import open_sheet
from spec_rl.spec.settings import ParameterFile
from spec_rl.spec.validation import validated


def read_parameter(given: dict[str, Any], folder: Path, key: Key) -> Lookup:
    source = validated(ParameterFile, given, key)
    by = [source.by] if isinstance(source.by, str) else source.by or []
    if source.column is not None:
        return _column(source, by, folder, key)
    if by:
        raise SpecError(error("missing-key", "`by` needs a `column` to look up. Add it.", key))
    matrix = read_matrix(source.file, folder, (*key, "file"), source.sheet)
    return Lookup(
        matrix.values,
        [None if names is None else list(map(plain_spelling, names)) for names in (matrix.rows, matrix.columns)],
    )


def _column(source: ParameterFile, by: list[str], folder: Path, key: Key) -> Lookup:
    named = {"column": [str(source.column)]} | {f"by {index}": [title] for index, title in enumerate(by)}
    kinds: dict[str, Kind] = {role: "number" if role == "column" else "name" for role in named}
    layout, faults = Layout(kinds, (), named, key), list[Diagnostic]()
    sheet = open_sheet(source.file, folder, (*key, "file"), layout, source.sheet)
    roles = layout.match(sheet, faults)
    stop_on_errors(faults)

    table = TableReader([(sheet, roles)], layout, faults)
    numbers = table.numbers("column")
    table.require("column", np.isnan(numbers))
    axes = {role: table.names(role) for role in kinds if role != "column"}
    for role, (_, (code,)) in axes.items():
        table.require(role, code < 0)
    stop_on_errors(faults)
    if not by:
        return Lookup(numbers, [None])

    values = np.full(checked_shape([len(names) for names, _ in axes.values()], key), np.nan)
    cell = np.ravel_multi_index([code for _, (code,) in axes.values()], values.shape)
    values.flat[cell[::-1]] = numbers[::-1]
    message = (
        f"An earlier row has the same {' and '.join(by)}, with another number. Add a column to `by`, or remove one."
    )
    report_rows(
        faults, values.flat[cell] != numbers, lambda row: error("duplicate-key", message, table.place(row, "column"))
    )
    stop_on_errors(faults)
    return Lookup(values, [list(map(plain_spelling, names)) for names, _ in axes.values()])
