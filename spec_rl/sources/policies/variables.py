"""A policy table's states or actions, given by their names, by a column for each variable, or by both."""

import numpy as np

from spec_rl.diagnostics import Diagnostic, error, quoted
from spec_rl.problem import Names
from spec_rl.problem.arrays import Array, Flags, Ints
from spec_rl.problem.names import label
from spec_rl.sources.faults import report_rows
from spec_rl.sources.policies.columns import find_saved
from spec_rl.sources.tables.reader import TableReader

KEPT_DIGITS = 1e-8
"""A spreadsheet saves 1/3 as 0.333333333."""


def read_names(table: TableReader, role: str, known: Names, faults: list[Diagnostic]) -> tuple[Names, Ints]:
    """Names, and each row's code or -1."""
    names, (code,) = table.names(role) if role in table.roles else (Names([]), [np.full(table.rows, -1)])
    columns = {variable: column for variable in known.variables if (column := f"{role}.{variable}") in table.roles}
    if not columns:
        return names, code
    index = np.append(find_saved(known, names), -1)[code]
    values, filled = {}, {}
    for variable, column in columns.items():
        values[variable], filled[variable] = _values(table, column, np.ma.compressed(known.variables[variable]))

        def disagrees(row: int, column: str = column, given: Array = values[variable]) -> Diagnostic:
            title = quoted(table.titles(column)[0])
            message = (
                f"The column {title} says {label(given[row])}, but {quoted(table.titles(role)[0])} says"
                f" {quoted(names[code[row]])}. Make them agree, or remove the column that you did not edit."
            )
            return error("invalid-policy", message, table.place(row, column))

        differs = np.ma.filled(known.variables[variable][index] != values[variable], True)
        report_rows(faults, differs & filled[variable] & (index >= 0), disagrees)

    unnamed = (code < 0) & np.logical_or.reduce(list(filled.values()))
    if len(columns) < len(known.variables):
        table.require(role, unnamed)
    elif unnamed.any():
        for variable, column in columns.items():
            table.require(column, unnamed & ~filled[variable])
        code = np.where(unnamed, len(names) + np.cumsum(unnamed) - 1, code)
        names = Names([*names, *Names(values).take(unnamed)])
    return names, code


def _values(table: TableReader, column: str, known: Array) -> tuple[Array, Flags]:
    """Each row's value, as the source has it if it does; and which rows have one."""
    if known.dtype.kind in "OU":
        labels, (code,) = table.names(column)
        options = Names(list(dict.fromkeys(known.tolist())))
        found = find_saved(options, labels)
        return np.append(np.where(found < 0, np.array(labels.text, object), options.labels[found]), "")[code], code >= 0
    numbers, ordered = table.numbers(column), np.unique(known)
    nearest = ordered[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, numbers)]
    return np.where(np.isclose(numbers, nearest, KEPT_DIGITS, 0), nearest, numbers), ~np.isnan(numbers)
