"""The columns that play a role, from one sheet or several, as arrays; and the place of each cell."""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import polars as pl

from spec_rl.diagnostics import Diagnostic, Place, SpecError, error, quoted
from spec_rl.problem import Names
from spec_rl.problem.arrays import Array, Flags, Floats, Ints, group_rows, offsets
from spec_rl.sources.faults import report_rows
from spec_rl.sources.tables import cells, coding
from spec_rl.sources.tables.header import Kind, Layout, Roles
from spec_rl.sources.tables.sheet import OVERFLOW, READ_FAILURES, Sheet
from spec_rl.sources.tables.times import as_times

CLEAN_TYPES: dict[str, pl.DataType] = {"number": pl.Float64(), "order": pl.Int32()}


class Part(NamedTuple):
    sheet: Sheet
    roles: Roles
    kept: Ints | None
    """The sheet's rows that are not empty, if some are."""


class TableReader:
    """Each reader takes its columns out of the table, so that their memory is freed as soon as they are converted."""

    def __init__(self, sheets: Sequence[tuple[Sheet, Roles]], layout: Layout, faults: list[Diagnostic]) -> None:
        self.roles, self._layout, self._faults = sheets[0][1], layout, faults
        self._parts: list[Part] = []
        frames = [self._read(sheet, roles) for sheet, roles in sheets]
        self.first_row = offsets(np.array([len(frame) for frame in frames]))
        self.rows = int(self.first_row[-1])
        if not self.rows:
            raise SpecError(error("empty-table", "The table has no rows below its header.", Place(sheets[0][0].name)))
        self._columns = {name: coding.joined([frame[name] for frame in frames]) for name in frames[0].columns}
        self._unreadable: dict[str, Flags] = {}
        self.dated: set[str] = set()
        """The roles whose `order` turned out to be times."""

    def place(self, row: int, role: str) -> Place:
        part = int(np.searchsorted(self.first_row, row, "right")) - 1
        sheet, roles, kept = self._parts[part]
        row -= int(self.first_row[part])
        return Place(sheet.name, sheet.line_of(row if kept is None else int(kept[row])), roles.get(role, [0])[0] + 1)

    def first_gap(self) -> Place | None:
        """The first empty row that has others after it."""
        sheet, _, kept = self._parts[0]
        if kept is None or kept[-1] < len(kept):
            return None
        return Place(sheet.name, sheet.line_of(int(np.argmax(kept != np.arange(len(kept))))), 1)

    def titles(self, role: str) -> list[str]:
        return [self._parts[0].sheet.header[at] for at in self.roles[role]]

    def require(self, role: str, blank: Flags) -> None:
        """Report blank cells, other than those already reported as unreadable."""
        message = f"This row has nothing in the column {quoted(self.titles(role)[0])}. Fill it in, or remove the row."
        blank = blank & ~self._unreadable[role] if role in self._unreadable else blank
        report_rows(self._faults, blank, lambda row: error("blank-cell", message, self.place(row, role)))

    def names(self, *roles: str) -> tuple[Names, list[Ints]]:
        """The names that the roles share, and each role's codes, with -1 for a blank."""
        columns = zip(*map(self._take, roles))
        return coding.named({title: coding.coded(alike) for title, alike in zip(self.titles(roles[0]), columns)})

    def runs(self, role: str) -> tuple[Ints, Ints, int]:
        """Runs of rows with the same id: their offsets, each run's code (or -1), and the number of codes."""
        columns = self._take(role)
        changes = reduce(or_, (column.ne_missing(column.shift()) for column in columns))
        if changes.sum() > self.rows / 2:  # interleaved, so that runs would save nothing
            first = np.arange(self.rows + 1, dtype=np.int32)
        else:
            first = np.concatenate([[0], changes[1:].arg_true().to_numpy() + 1, [self.rows]])
            columns = [column.gather(first[:-1]) for column in columns]
        parts = list(map(coding.identified, columns))
        code, count = parts[0]
        if len(parts) > 1:
            code, example = group_rows(*((np.maximum(codes, 0), size) for codes, size in parts))
            code[np.logical_or.reduce([codes < 0 for codes, _ in parts])], count = -1, len(example)
        return first, code, count

    def numbers(self, role: str) -> Floats:
        """NaN where blank."""
        (column,) = self._take(role)
        values, complaints = cells.as_numbers(column, self._parts[0].sheet.separator)
        return self._checked(role, column, values, complaints)

    def flags(self, role: str) -> Flags:
        (column,) = self._take(role)
        return self._checked(role, column, *cells.as_flags(column))

    def order(self, role: str) -> Array:
        """Numbers that sort like the column's numbers or times."""
        (column,) = self._take(role)
        if column.dtype.is_temporal():
            column = column.to_physical()
            self.dated.add(role)
        if (
            column.dtype == pl.String
            and not (whole := column.str.strip_chars().cast(pl.Int64, strict=False)).has_nulls()
        ):
            column = whole  # nanoseconds since 1970 would not survive as floats
        if column.dtype.is_integer() and not column.has_nulls():
            return (column.rank("dense") if column.dtype in (pl.Int128, pl.UInt128) else column).to_numpy()
        separator = self._parts[0].sheet.separator
        looks_numeric = not np.isnan(cells.as_numbers(column.head(100), separator)[0]).all()
        times = None if looks_numeric else as_times(column)
        values, complaints = times or cells.as_numbers(column, separator)
        self.dated |= {role} if times else set()
        self._checked(role, column, values, complaints)
        self.require(role, np.isnan(values) if values.dtype.kind == "f" else cells.is_blank(column))
        return values

    def _take(self, role: str) -> list[pl.Series]:
        return [self._columns.pop(f"{role} {index}") for index in range(len(self.roles[role]))]

    def _checked(self, role: str, column: pl.Series, values: Array, complaints: cells.Complaints) -> Array:
        for complaint, faulty in complaints.items():

            def describe(row: int, complaint: str = complaint) -> Diagnostic:
                message = f"{quoted(column[row])} (column {quoted(self.titles(role)[0])}) {complaint}"
                return error("invalid-cell", message, self.place(row, role))

            report_rows(self._faults, faulty, describe)
            self._unreadable[role] = faulty | self._unreadable.get(role, False)
        return values

    def _read(self, sheet: Sheet, roles: Roles) -> pl.DataFrame:
        kinds = {at: self._layout.kinds[role] for role, positions in roles.items() for at in positions}
        wanted = {f"{role} {index}": at for role, positions in roles.items() for index, at in enumerate(positions)}
        one_kind_each = all(kinds[at] == self._layout.kinds[role] for role in roles for at in roles[role])

        def read(clean: Mapping[int, Kind]) -> pl.DataFrame:
            rows = sheet.scan(list(kinds), {at: CLEAN_TYPES[kind] for at, kind in clean.items() if kind in CLEAN_TYPES})
            schema = rows.collect_schema()
            picked = [
                coding.compact(pl.col(str(at)), schema[str(at)], kinds[at], at in clean).alias(name)
                for name, at in wanted.items()
            ]
            return rows.select(*picked, *([_filled(OVERFLOW)] if OVERFLOW in schema else [])).collect()

        try:
            try:
                frame = read(_clean_columns(sheet, kinds) if one_kind_each else {})
            except READ_FAILURES:
                frame = read({})
            return self._without_empty_rows(sheet, roles, frame)
        except READ_FAILURES as failure:
            raise SpecError(sheet.malformed(failure)) from None

    def _without_empty_rows(self, sheet: Sheet, roles: Roles, frame: pl.DataFrame) -> pl.DataFrame:
        if OVERFLOW in frame.columns and (overflow := frame.drop_in_place(OVERFLOW)).any():
            message = (
                f"This row has more cells than the header's {len(sheet.header)}."
                f" Put quotes round a cell that holds {quoted(sheet.separator)}."
            )
            found: list[Diagnostic] = []
            report_rows(
                found,
                overflow.to_numpy(),
                lambda row: error(
                    "invalid-cell", message, Place(sheet.name, sheet.line_of(row), len(sheet.header) + 1)
                ),
            )
            raise SpecError(*found)
        kept = None
        if all(map(cells.may_have_blanks, sorted(frame, key=lambda column: column.dtype == pl.String))):
            # A row is empty only if the columns that play no role are empty too.
            everything = list(range(len(sheet.header))) if sheet.separator else [at for at, *_ in roles.values()]
            filled = sheet.scan(everything, {}).select(pl.any_horizontal(_filled(str(at)) for at in everything))
            kept = np.flatnonzero(filled.collect().to_series().to_numpy())
            frame = frame[kept]
        self._parts.append(Part(sheet, roles, kept))
        return frame


def _clean_columns(sheet: Sheet, kinds: Mapping[int, Kind]) -> dict[int, Kind]:
    """Those whose first cells are plain numbers, to be parsed while reading. A later surprise costs a second read."""
    shapes = {"id": r"([1-9]\d{0,8}|0)?", "order": r"(-?\d{1,9})?"}
    if sheet.separator != ";":  # with which a point may not be a decimal point
        shapes["number"] = r"[-+\d.eE]*"
    return {
        at: kind
        for at, kind in kinds.items()
        if sheet.sample
        and kind in shapes
        and all(re.fullmatch(shapes[kind], row[at]) for row in sheet.sample[:-1] if at < len(row))
    }


def _filled(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.String).str.strip_chars().ne("").fill_null(False)
