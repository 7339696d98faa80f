"""A matrix from state to state, written inline or kept in a file."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError, Where, error, plural, stop_on_errors
from spec_rl.problem.arrays import Floats
from spec_rl.sources.formula.scope import Scope
from spec_rl.spec.sections import ModelSection


class Square(NamedTuple):
    """With labels on both sides it need not be square: an ending may have a column and no row."""

    values: Floats
    """NaN for a blank."""
    rows: list[str]
    columns: list[str]
    numbered: bool
    """Whether nothing names the states."""
    place: Callable[[int, int], Where]


def read_square(
    given: list[list[str | float]] | str,
    key: Key,
    section: ModelSection,
    scope: Scope,
    folder: Path,
    faults: list[Diagnostic],
) -> Square:
    if not isinstance(given, str):
        values = _inline(given, key, scope, faults)
        return _named(values, None, section.states, lambda row, column: (*key, row, column))
    from spec_rl.sources.models.table import refuse_edge_table
    from spec_rl.sources.tables.matrix import read_matrix

    sheet = section.sheet.get(str(key[-1])) if isinstance(section.sheet, dict) else section.sheet
    try:
        matrix = read_matrix(given, folder, key, sheet)
        if matrix.rows and matrix.columns:
            return Square(matrix.values, matrix.rows, matrix.columns, False, matrix.place)
        return _named(matrix.values, matrix.rows or matrix.columns, section.states, matrix.place)
    except SpecError:
        refuse_edge_table(given, folder, key, sheet)
        raise


def _inline(rows: list[list[str | float]], key: Key, scope: Scope, faults: list[Diagnostic]) -> Floats:
    for index, row in enumerate(rows):
        if len(row) != len(rows):
            message = f"The table has {len(rows)} rows, so each needs {len(rows)} entries; this has {len(row)}."
            faults.append(error("invalid-value", message, (*key, index)))
    values = [
        [scope.number(entry, (*key, row, column), faults) for column, entry in enumerate(entries)]
        for row, entries in enumerate(rows)
    ]
    stop_on_errors(faults)
    return np.array(values, float)


def _named(
    values: Floats, labels: list[str] | None, states: list[str] | None, place: Callable[[int, int], Where]
) -> Square:
    """One list of names serves both sides."""
    height, width = values.shape
    if height != width:
        message = (
            f"This matrix has {plural(height, 'row')} and {plural(width, 'column')} of numbers. Give it one of each"
            " for every state, or label both, and leave the corner between the labels empty."
        )
        raise SpecError(error("invalid-matrix", message, place(0, 0)))
    names = labels or states or list(map(str, range(height)))
    if len(names) != height:
        message = f"`states` needs one name for each of the table's {height} rows."
        raise SpecError(error("invalid-value", message, ("model", "states")))
    return Square(values, names, names, not (labels or states), place)
