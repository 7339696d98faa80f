"""JSON Lines: one object on each line."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import polars as pl

from spec_rl.diagnostics import Diagnostic, Place, SpecError, error
from spec_rl.sources.tables.content import Content, view
from spec_rl.sources.tables.sheet import READ_FAILURES, Sheet

FIRST_LINES = 200
MOST_KEYS = 200
"""With more, the pattern would be too large to compile."""


class JsonLines(Sheet):
    """The columns are the objects' own keys, any of which may be left out of rows that do not need it."""

    def __init__(self, name: str, content: Content) -> None:
        self.name, self._content = name, content
        first = self._keys(islice(self._lines(), FIRST_LINES))
        try:
            lines = pl.scan_lines(content, row_index_name="number", row_index_offset=1, glob=False)
            novel = lines.filter(~pl.nth(1).str.contains(_with_no_other_keys(first[:MOST_KEYS]))).collect()
        except READ_FAILURES as failure:
            raise SpecError(self.malformed(failure)) from None
        self.header = list(dict.fromkeys([*first, *self._keys(novel.cast({pl.String: pl.Binary}).iter_rows())]))

    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        source = self._content if isinstance(self._content, bytes) else view(self._content)[:]
        rows = pl.scan_ndjson(source, schema={self.header[at]: pl.String() for at in positions})
        return rows.rename({self.header[at]: str(at) for at in positions})

    def line_of(self, row: int) -> int:
        return next(islice(self._lines(), row, None))[0]

    def malformed(self, failure: Exception) -> Diagnostic:
        try:
            self._keys(self._lines())
        except SpecError as located:
            return located.diagnostics[0]
        return super().malformed(failure)

    def _keys(self, lines: Iterable[tuple[int, bytes]]) -> list[str]:
        keys: dict[str, object] = {}
        parse = json.JSONDecoder(parse_constant=int).decode
        for number, line in lines:
            try:
                keys.update(parse(line.decode()).items())
            except (ValueError, AttributeError, RecursionError):
                message = "Each line must be one JSON object, with null in place of NaN. Correct this one."
                raise SpecError(error("invalid-cell", message, Place(self.name, number, 1))) from None
        return list(keys)

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        with io.BytesIO(self._content) if isinstance(self._content, bytes) else self._content.open("rb") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())


def _with_no_other_keys(keys: list[str]) -> str:
    """A pattern for lines that need not be parsed to find keys. It only saves time: a line that it misses is parsed."""
    text = r'"(?:[^"\\]|\\.)*"'
    nested = rf'\{{(?:{text}|[^"{{}}])*\}}'
    nested = rf'\{{(?:{text}|[^"{{}}]|{nested})*\}}'
    known = "|".join(
        {pl.escape_regex(json.dumps(key, ensure_ascii=escaped)) for key in keys for escaped in (False, True)}
    )
    return rf'^\s*(?:\{{(?:(?:{known})\s*:(?:{text}|[^":{{}}]|{nested})*|\s)*\}}\s*)?$'
