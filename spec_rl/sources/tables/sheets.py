"""Opening a table file or a data frame as a sheet."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from spec_rl import limits
from spec_rl.diagnostics import Place, SpecError, Where, error, quoted
from spec_rl.sources.tables.content import HEAD_BYTES, Content, as_utf8, unzipped, view
from spec_rl.sources.tables.delimited import Delimited
from spec_rl.sources.tables.header import Layout
from spec_rl.sources.tables.json_lines import JsonLines
from spec_rl.sources.tables.objects import written
from spec_rl.sources.tables.sheet import READ_FAILURES, Sheet
from spec_rl.spec.files import local_file

__all__ = ["DataFrame", "Sheet", "open_sheet"]

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How .xlsx and .xls begin."""


class Parquet(Sheet):
    def __init__(self, name: str, content: Content) -> None:
        self.name, self._rows = name, pl.scan_parquet(content, glob=False, hive_partitioning=False)
        try:
            self.header = self._rows.collect_schema().names()
            rows = self._rows.select(pl.len()).collect().item()
        except READ_FAILURES as failure:
            raise SpecError(self.malformed(failure)) from None
        if rows > limits.TABLE_ROWS:
            raise SpecError(
                error("too-large", f"A table is limited to {limits.TABLE_ROWS:,} rows. Sample it.", Place(name))
            )

    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        return self._rows.select(pl.nth(at).alias(str(at)) for at in positions)


class DataFrame(Sheet):
    """A pandas, Polars or Arrow table. Only the columns that are asked for are converted."""

    name = "<frame>"

    def __init__(self, frame: Any) -> None:
        _require_threads(self.name)
        self._frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        self._columns = list(frame.column_names if hasattr(frame, "column_names") else self._frame.columns)
        self.header = list(map(str, self._columns))

    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        return pl.LazyFrame({str(at): _series(self._frame[self._columns[at]]) for at in positions})


def _series(column: Any) -> pl.Series:
    """Polars converts most pandas columns only with pyarrow, which may be absent unless it holds the column."""
    if not hasattr(column, "factorize") or getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column)
    if column.dtype.kind in "mM":
        return pl.Series(column.to_numpy(f"{column.dtype.kind}8[{'ns' if column.dt.unit == 'ns' else 'us'}]"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    try:
        position, different = column.factorize()
    except TypeError:  # lists and arrays have no hash
        return written(column.to_numpy(object, na_value=None))
    values = np.asarray(different)
    cells = pl.Series(values) if values.dtype.kind in "biuf" else written(different)
    return cells.extend_constant(None, 1).gather(position)  # a gap's position is -1


def open_sheet(name: str, folder: Path, at: Where, layout: Layout | None, sheet: str | None = None) -> Sheet:
    """`layout` says how to know the header, if there is to be one. `sheet` picks one of a workbook's."""
    path = local_file(name, folder, at, limits.TABLE_BYTES)
    _require_threads(str(path))
    content, ending = unzipped(path), path.name.lower().removesuffix(".gz")
    if view(content)[:4] in WORKBOOK_SIGNATURES:
        from spec_rl.sources.tables.workbook import open_workbook

        return open_workbook(str(path), content, at, layout, sheet)
    if sheet is not None:
        raise SpecError(error("conflicting-keys", f"{quoted(name)} is not a workbook. Remove `sheet`.", at))
    if view(content)[:4] == b"PAR1" or ending.endswith(".parquet"):
        return Parquet(str(path), content)
    content = as_utf8(content, str(path))
    head = view(content)[:HEAD_BYTES].lstrip()
    if not head or re.match(rb"\[\s*\{", head):
        message = (
            "This is one JSON array. Save it as JSON Lines, with an object on each line."
            if head
            else "The file is empty. Export it again."
        )
        raise SpecError(error("unreadable-file", message, Place(str(path))))
    if re.match(rb'\{\s*"', head) or ending.endswith((".jsonl", ".ndjson")):
        return JsonLines(str(path), content)
    return Delimited(str(path), content, layout)


def _require_threads(name: str) -> None:
    """Polars starts its threads once. A forked process has none of them, and would wait for them for ever."""
    if _first_reader() != os.getpid():
        message = (
            "No table can be read in a process that was forked after its parent read one."
            ' Start processes with `multiprocessing.get_context("spawn")`.'
        )
        raise SpecError(error("unreadable-file", message, Place(name)))


@cache
def _first_reader() -> int:
    return os.getpid()
