"""A parameter that is a column of a table file, or the whole file."""

from pathlib import Path
from typing import Any

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, stop_on_errors
from spec_rl.problem.names import label
from spec_rl.problem.spelling import plain_spelling
from spec_rl.sources.faults import report_rows
from spec_rl.sources.formula.lookup import Lookup, checked_shape
from spec_rl.sources.tables.header import Kind, Layout
from spec_rl.sources.tables.matrix import Matrix, read_matrix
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
    return _matrix(read_matrix(source.file, folder, (*key, "file"), source.sheet))


def _matrix(matrix: Matrix) -> Lookup:
    """Nothing here has to be square, so labels that are numbers could pass for entries, and shift every lookup."""
    values, rows, columns = matrix.values, matrix.rows, matrix.columns
    if columns is None and values.shape[1] > 1 and (values[0] == np.arange(values.shape[1])).all():
        message = (
            "This first row may be entries, or the numbers of the columns. Label the rows and the columns, with a blank"
            " corner, as pandas does with `index=True`."
        )
        raise SpecError(error("invalid-matrix", message, matrix.place(0, 0)))
    first, steps = values[:, 0], np.diff(values[:, 0])
    like_keys = (steps > 0).all() or (steps < 0).all() or ((first % 1 == 0).all() and len(set(first)) == len(first))
    if rows is None and columns and columns[1:] and len(steps) and like_keys:
        values, rows, columns = values[:, 1:], list(map(label, values[:, 0].tolist())), columns[1:]
    return Lookup(values, [None if names is None else list(map(plain_spelling, names)) for names in (rows, columns)])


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
        if sum(map(bool, sheet.header)) == 1 and (gap := table.first_gap()):
            message = "This cell is empty, which would move every later entry up. Fill it in, or remove the row."
            raise SpecError(error("blank-cell", message, gap))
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
