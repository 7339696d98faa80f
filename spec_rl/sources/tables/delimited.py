"""CSV, with commas, semicolons, tabs or bars."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import polars as pl

from spec_rl.diagnostics import Place, SpecError, error
from spec_rl.sources.tables.cells import NUMERAL
from spec_rl.sources.tables.content import HEAD_BYTES, Content, view
from spec_rl.sources.tables.header import Layout
from spec_rl.sources.tables.quotes import Quotes
from spec_rl.sources.tables.sheet import OVERFLOW, READ_FAILURES, Sheet

HEAD_LINES = 200
SEPARATORS = ",;\t|"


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
        self._header_lines, self.separator, self.header = (
            _header(records, layout) if layout else _no_header(records, head.split(self._newline))
        )
        self._skipped = self._header_lines.stop
        self.sample = [
            record.cells
            for record in records
            if record.lines.start >= self._skipped and record.separator == self.separator
        ]
        self._quote = '"' if view(content).find(b'"') >= 0 and self._has_quoted_cells(self.separator) else None
        self._found = [self._skipped]  # the lines on which the rows found so far end
        self._rest = self._row_ends()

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
    complete = (record for record in records if layout.score(record.cells)[0])
    return next(complete, None) or max(
        records, key=lambda record: (layout.score(record.cells), len(record.cells) > 1, -record.lines.start)
    )


def _no_header(records: list[Record], lines: list[str]) -> Record:
    """The separator is the one that leaves the most text as numbers: `0,5;0,5` is split at its semicolon."""
    numeric = dict.fromkeys(SEPARATORS, 0)
    for _, separator, cells in records:
        if len(cells) > 1:
            numeric[separator] += sum(len(cell) + 1 for cell in cells if re.match(NUMERAL, cell))
    separator = max(numeric, key=numeric.__getitem__)
    return Record(range(0), separator, [""] * (1 + max(line.count(separator) for line in lines)))


def _record(lines: list[str], first: int, separator: str) -> Record:
    """A row runs on over the next lines only if its quotes are sound, since a title may leave one open."""
    cells, length = next(csv.reader([lines[first]], delimiter=separator, skipinitialspace=True), []), 1
    if lines[first].count('"') % 2:
        with suppress(csv.Error):
            reader = csv.reader((line + "\n" for line in lines[first:]), delimiter=separator, strict=True)
            cells, length = next(reader), reader.line_num
    return Record(range(first, first + length), separator, [cell.strip(" \t\n\ufeff\xa0") for cell in cells])
