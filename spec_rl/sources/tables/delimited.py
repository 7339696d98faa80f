"""CSV, with commas, semicolons, tabs, bars or spaces."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from statistics import mode
from typing import NamedTuple

import polars as pl

from spec_rl.diagnostics import Place, SpecError, error
from spec_rl.sources.tables.cells import GAPS, NUMERAL
from spec_rl.sources.tables.content import HEAD_BYTES, Content, view
from spec_rl.sources.tables.header import HEAD_LINES, Layout
from spec_rl.sources.tables.quotes import Quotes
from spec_rl.sources.tables.sheet import OVERFLOW, READ_FAILURES, Sheet, short_row

SEPARATORS = ",;\t|"
PADDING = re.compile(rb'("[^"\r\n]*")|(?<![^\r\n]) +| +(?![^\r\n])|( ) +')
"""Outside quotes, the spaces that only line columns up. Its groups are what stays."""


class Record(NamedTuple):
    """A row near the top of the file, as one separator would split it."""

    lines: range
    separator: str
    cells: list[str]


class Delimited(Sheet):
    """The header is the first row that has the needed columns. With no layout there is none, as in a matrix."""

    def __init__(self, name: str, content: Content, layout: Layout | None) -> None:
        if view(content)[:2] in (b"x^", b"x\x01", b"x\xda"):  # Polars would take this text for zlib's signature
            content = codecs.BOM_UTF8 + view(content)[:]
        self.name, self._content = name, content
        head = view(content)[:HEAD_BYTES].decode("utf-8-sig", "ignore")
        self._newline = "\r" if "\r" in head and "\n" not in head else "\n"
        lines = [line.replace("\r", "")[:100_000] for line in head.split(self._newline, HEAD_LINES)[:HEAD_LINES]]
        records = [_record(lines, number, separator) for number in range(len(lines)) for separator in SEPARATORS]
        records += _spaced_records(lines)
        self._header_lines, self.separator, self.header = (
            _header(records, layout) if layout else _no_header(records, head.split(self._newline))
        )
        self._skipped = self._header_lines.stop
        self.sample = [
            record.cells
            for record in records
            if record.lines.start >= self._skipped and record.separator == self.separator
        ]
        if self.separator == " ":
            self._content = PADDING.sub(rb"\1\2", view(content)[:].replace(b"\t", b" "))
            self.header = _spaced_header(self.header, self.sample) if layout else self.header
        self._quote = '"' if view(content).find(b'"') >= 0 and self._has_quoted_cells(self.separator) else None
        self._found = [self._skipped]  # the lines on which the rows found so far end
        self._rest = self._row_ends()
        if self.separator == " " and layout and layout.score(self.header)[0]:
            self._require_full_rows()

    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        schema = {str(at): types.get(at, pl.String()) for at in range(len(self.header))} | {OVERFLOW: pl.String()}
        return self._scan(schema, self.separator or ",", self._quote)

    def line_of(self, row: int) -> int:
        if self._quote is None:  # only a quoted cell can span lines
            return self._skipped + 1 + row
        self._found += islice(self._rest, max(row + 1 - len(self._found), 0))
        return self._found[min(row, len(self._found) - 1)] + 1

    def header_place(self, position: int) -> Place:
        return Place(self.name, self._header_lines.start + 1, position + 1)

    def _require_full_rows(self) -> None:
        cells = [pl.col(str(at)).is_null() for at in (0, len(self.header) - 1)]
        try:
            short = self.scan([], {}).select(pl.arg_where(~cells[0] & cells[1]).head(1)).collect()
        except READ_FAILURES as failure:
            raise SpecError(self.malformed(failure)) from None
        if len(short):
            raise SpecError(short_row(Place(self.name, self.line_of(short.item()), 1)))

    def _has_quoted_cells(self, separator: str) -> bool:
        """Refuses a quote that would make one cell of several."""
        quotes = Quotes(self._scan({"line": pl.String()}, "\0", None), separator, len(self.header))
        try:
            if not quotes.open_a_cell():
                return False
            stray = quotes.first_stray()
        except READ_FAILURES as failure:
            raise SpecError(self.malformed(failure)) from None
        if stray is not None:
            line, message = stray
            raise SpecError(error("invalid-cell", message, Place(self.name, self._skipped + 1 + line, 1)))
        return True

    def _scan(self, schema: Mapping[str, pl.DataType], separator: str, quote: str | None) -> pl.LazyFrame:
        return pl.scan_csv(
            self._content,
            has_header=False,
            skip_lines=self._skipped,
            separator=separator,
            quote_char=quote,
            eol_char=self._newline,
            schema=schema,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=False,
        )

    def _row_ends(self) -> Iterator[int]:
        inside = False
        binary = io.BytesIO(self._content) if isinstance(self._content, bytes) else self._content.open("rb")
        with io.TextIOWrapper(binary, "utf-8", "replace", self._newline) as text:
            for number, line in islice(enumerate(text, 1), self._skipped, None):
                inside ^= line.count('"') % 2 == 1
                if not inside:
                    yield number


def _header(records: list[Record], layout: Layout) -> Record:
    """Spaces come last, since a title's words may name the columns. So may those above a table that does use spaces."""
    marked = [record for record in records if record.separator != " "]
    spaced = [record for record in records if record.separator == " " and record.cells]
    width = mode([len(record.cells) for record in spaced[::-1]] or [0])
    spaced = [record for record in spaced if width > 1 and abs(len(record.cells) - width) <= 1]
    spaced = [record for record in spaced if set(",;|").isdisjoint("".join(record.cells))]
    spaced.sort(key=lambda record: (-layout.score(record.cells)[1], abs(len(record.cells) - width)))
    complete = (record for record in marked + spaced if layout.score(record.cells)[0])
    return next(complete, None) or max(
        marked + [record for record in spaced if len(record.cells) == width],
        key=lambda record: (layout.score(record.cells), len(record.cells) > 1, -record.lines.start),
    )


def _spaced_header(header: list[str], rows: list[list[str]]) -> list[str]:
    """NumPy puts # before a header. R and pandas number the rows, and give those numbers no heading."""
    rows = [row for row in rows[:-1] or rows if row]
    if header[0] == "#" and all(len(row) < len(header) for row in rows):
        return header[1:]
    numbers = {row[0] for row in rows if row[0].isdigit() and len(row) == len(header) + 1}
    return ["", *header] if rows and len(numbers) == len(rows) else header


def _no_header(records: list[Record], lines: list[str]) -> Record:
    """The separator that leaves most lines as numbers after a first cell: `0,5;0,5` is split at its semicolon."""
    fit = dict.fromkeys(";\t|, ", 0.0)  # in a tie, a comma or a space is more likely to be part of a cell
    for _, separator, cells in records:
        numbers = [bool(re.match(NUMERAL, cell)) for cell in cells[1:] if cell.lower() not in ("", *GAPS)]
        if numbers and sum(numbers) > len(numbers) / 2:
            fit[separator] += 0.5 if separator == " " else 1  # labels and titles have spaces too, as in Stage 2
    separator = max(fit, key=fit.__getitem__)
    width = max(len(line.split(separator if separator != " " else None)) for line in lines)
    return Record(range(0), separator, [""] * width)


def _spaced_records(lines: list[str]) -> list[Record]:
    stripped = [line.replace("\t", " ").strip(" ") for line in lines]
    return [_record(stripped, number, " ") for number in range(len(lines))]


def _record(lines: list[str], first: int, separator: str) -> Record:
    """A row runs on over the next lines only if its quotes are sound, since a title may leave one open."""
    cells, length = next(csv.reader([lines[first]], delimiter=separator, skipinitialspace=True), []), 1
    if lines[first].count('"') % 2:
        with suppress(csv.Error):
            reader = csv.reader((line + "\n" for line in lines[first:]), delimiter=separator, strict=True)
            cells, length = next(reader), reader.line_num
    return Record(range(first, first + length), separator, [cell.strip(" \t\n\ufeff\xa0") for cell in cells])
