"""The table formats: each finds its header, scans its columns, and knows the line of a row."""

import csv
import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, Key, Place, SpecError, error
from spec_rl.sources.tables.content import Content, as_utf8, unzipped, view
from spec_rl.sources.tables.header import Layout
from spec_rl.spec.files import local_file

HEAD_BYTES = 1 << 20
HEAD_LINES = 200
OVERFLOW = "overflow"
"""A column for whatever a line holds beyond the header's last one."""


class Sheet(ABC):
    """One source of rows. Its scan names each column by its position."""

    name: str
    header: list[str]
    separator: str | None = None
    sample: Sequence[list[str]] = ()
    """The first rows' cells, for a format in which every cell is text."""

    @abstractmethod
    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        """At least these columns. A text format reads text, unless `types` asks for a faster, stricter reading."""

    def line_of(self, row: int) -> int:
        return row + 1

    def header_place(self, position: int) -> Place:
        return Place(self.name)

    def malformed(self, failure: Exception) -> Diagnostic:
        complaint = str(failure).partition("\n")[0][:200]
        return error("unreadable-file", f"This table cannot be read: {complaint}. Export it again.", Place(self.name))


class Delimited(Sheet):
    """CSV, with commas, semicolons, tabs or bars. The header is the first line that has the needed columns."""

    def __init__(self, name: str, content: Content, layout: Layout) -> None:
        self.name, self._content = name, content
        head = view(content)[:HEAD_BYTES].decode(errors="ignore")
        self._newline = "\r" if "\r" in head and "\n" not in head else "\n"
        candidates = [
            (number, separator, _fields(line, separator))
            for number, line in enumerate(head.split(self._newline, HEAD_LINES)[:HEAD_LINES])
            for separator in ",;\t|"
        ]
        complete = (candidate for candidate in candidates if layout.score(candidate[2])[0])
        nearest = next(complete, None) or max(
            candidates, key=lambda one: (layout.score(one[2]), len(one[2]) > 1, -one[0])
        )
        self._header_line, self.separator, self.header = nearest
        self.sample = [
            cells
            for number, separator, cells in candidates
            if number > self._header_line and separator == self.separator
        ]
        self._found = [self._header_line + 1]  # the lines on which the rows found so far end
        self._rest = self._row_ends()

    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        schema = {str(at): types.get(at, pl.String()) for at in range(len(self.header))} | {OVERFLOW: pl.String()}
        return pl.scan_csv(
            self._content,
            has_header=False,
            skip_lines=self._header_line + 1,
            separator=self.separator or ",",
            eol_char=self._newline,
            schema=schema,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=False,
        )

    def line_of(self, row: int) -> int:
        if view(self._content).find(b'"') < 0:  # only a quoted cell can span lines
            return self._header_line + 2 + row
        self._found += islice(self._rest, max(row + 1 - len(self._found), 0))
        return self._found[min(row, len(self._found) - 1)] + 1

    def header_place(self, position: int) -> Place:
        return Place(self.name, self._header_line + 1, position + 1)

    def malformed(self, failure: Exception) -> Diagnostic:
        uneven = (number for number, line in self._lines() if line.count('"') % 2)
        if (line := next(uneven, None)) is None:
            return super().malformed(failure)
        message = (
            'A quote on this line is never closed. Put the whole cell in quotes, and write a quote inside it as "".'
        )
        return error("invalid-cell", message, Place(self.name, line, 1))

    def _lines(self) -> Iterator[tuple[int, str]]:
        binary = io.BytesIO(self._content) if isinstance(self._content, bytes) else self._content.open("rb")
        with io.TextIOWrapper(binary, "utf-8", "replace", self._newline) as text:
            yield from islice(enumerate(text, 1), self._header_line + 1, None)

    def _row_ends(self) -> Iterator[int]:
        inside = False
        for number, line in self._lines():
            inside ^= line.count('"') % 2 == 1
            if not inside:
                yield number


def _fields(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.replace("\r", "")[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(" \t\ufeff\xa0") for cell in cells]


class JsonLines(Sheet):
    """One JSON object on each line."""

    def __init__(self, name: str, content: Content, layout: Layout) -> None:
        self.name, self._content = name, content
        data = view(content)
        keys = [key.decode(errors="ignore") for key in re.findall(rb'"([^"\\\n]*)"\s*:', data[:HEAD_BYTES])]
        # A key may be left out of rows that do not need it, so a wanted one is looked for in the whole file.
        late = (key for key in layout.wanted() if key not in keys and data.find(f'"{key}":'.encode()) >= 0)
        self.header = list(dict.fromkeys([*keys, *late]))

    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        source = self._content if isinstance(self._content, bytes) else view(self._content)[:]
        rows = pl.scan_ndjson(source, schema={self.header[at]: pl.String() for at in positions})
        return rows.rename({self.header[at]: str(at) for at in positions})

    def line_of(self, row: int) -> int:
        return next(islice(self._lines(), row, None))[0]

    def malformed(self, failure: Exception) -> Diagnostic:
        for number, line in self._lines():
            try:
                json.loads(line, parse_constant=int).keys()
            except (ValueError, AttributeError, RecursionError):
                return error(
                    "invalid-cell",
                    "Each line must be one JSON object, with null in place of NaN. Correct this one.",
                    Place(self.name, number, 1),
                )
        return super().malformed(failure)

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        return ((number, line) for number, line in enumerate(io.BytesIO(view(self._content)), 1) if line.strip())


class Parquet(Sheet):
    def __init__(self, name: str, content: Content) -> None:
        self.name, self._rows = name, pl.scan_parquet(content, glob=False, hive_partitioning=False)
        try:
            self.header = self._rows.collect_schema().names()
            rows = self._rows.select(pl.len()).collect().item()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as failure:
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
        self._frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        self._columns = list(frame.column_names if hasattr(frame, "column_names") else self._frame.columns)
        self.header = list(map(str, self._columns))

    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        return pl.LazyFrame({str(at): _series(self._frame[self._columns[at]]) for at in positions})


def _series(column: Any) -> pl.Series:
    if hasattr(column, "isna") and column.dtype.kind == "O" and not hasattr(column.array, "__arrow_array__"):
        # A pandas column of Python objects, which may be of several types.
        return pl.Series(column.astype(str).to_numpy(object, na_value=None).tolist(), dtype=pl.String).set(
            pl.Series(column.isna().to_numpy()), None
        )
    return pl.Series(column)


def open_sheet(name: str, folder: Path, key: Key, layout: Layout) -> Sheet:
    path = local_file(name, folder, key, limits.TABLE_BYTES)
    content = unzipped(path)
    if view(content)[:4] == b"PAR1" or ".parquet" in path.name.lower():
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
    is_json = re.match(rb'\{\s*"', head) or re.search(r"(?i)\.(jsonl|ndjson)", path.name)
    return (JsonLines if is_json else Delimited)(str(path), content, layout)
