"""Stray quotes in CSV. A reader takes all that lies between two of them for one cell, and so loses rows in silence."""

import re
from collections.abc import Iterable

import polars as pl

from spec_rl.diagnostics import plural

LINE = pl.col("line")
NUMBER = re.compile(r"\W*+\d[\d\W]*(e[-+]?\d+\W*)?")
STRAY = (
    "A quote on this line is never closed, or stands inside a cell. Put the whole cell in quotes,"
    ' and write a quote inside it as "", not as \\".'
)
SWALLOWS = (
    "A quote on this line is closed only {} further down, on what looks like a row of its own. Close it on this"
    " line or, if that is all one cell, remove its line breaks."
)


class Quotes:
    """The quotes in the lines below a header of `width` cells."""

    def __init__(self, lines: pl.LazyFrame, separator: str, width: int) -> None:
        self._lines, self._separator, self._width = lines.with_columns(LINE.fill_null("")), separator, width
        self._mark = rf"\x{ord(separator):02x}"

    def open_a_cell(self) -> bool:
        """If none does, they are all plain text, as in `12" pipe`."""
        return not self._none(LINE.str.contains(rf'(?:^|{self._mark}) *"'))

    def first_stray(self) -> tuple[int, str] | None:
        """The line, counted from 0, on which the first faulty row begins; and what to say."""
        if self._none(~self._is_standard(LINE)):
            return None
        # A line with an odd number of quotes opens or closes a cell that runs on over several.
        odd, runs_on = pl.col("odd"), pl.col("runs_on")
        resumes = runs_on ^ odd
        lines = (
            self._lines.with_row_index("number")
            .with_columns(odd=LINE.str.count_matches('"', literal=True) % 2 == 1)
            .with_columns(runs_on=odd.cum_sum() % 2 == 1)
            .filter(runs_on | resumes | ~self._keeps_its_cells(LINE))
            .with_columns(resumes=resumes, row=pl.when(~resumes).then("number").forward_fill())
            .collect()
        )
        # With the quotes that it lacks at either end, each line of a sound row is a standard row itself.
        before, after = (pl.when(inside).then(pl.lit('"')).otherwise(pl.lit("")) for inside in (resumes, runs_on))
        never_closed = runs_on & (pl.col("number") == pl.col("number").max())
        strays = lines.filter(never_closed | ~self._is_standard(before + LINE + after))["row"]
        found = [(row, STRAY) for row in strays.head(1)]
        return min(found + self._first_swallowing(lines), key=lambda fault: fault[0], default=None)

    def _first_swallowing(self, lines: pl.DataFrame) -> list[tuple[int, str]]:
        """Two strays may happen to pair up. Then the cell's first and last lines are each a whole row, and alike."""
        wide = LINE.str.count_matches(self._separator, literal=True) >= self._width - 1
        ends = lines.filter("odd", wide)
        pairs = ends.filter("runs_on").join(ends.filter("resumes"), on="row", maintain_order="left")
        for row, first, last, end in pairs.select("row", "line", "line_right", "number_right").iter_rows():
            cells = first.split(self._separator), last.split(self._separator)
            if _begin_alike(*cells) and _begin_alike(*map(reversed, cells)):
                return [(row, SWALLOWS.format(plural(end - row, "line")))]
        return []

    def _is_standard(self, line: pl.Expr) -> pl.Expr:
        return self._is_made_of(line, rf'"(?:[^"]|"")*"|[^"{self._mark}]*')

    def _keeps_its_cells(self, line: pl.Expr) -> pl.Expr:
        """Quotes in pairs with no separator between them do no harm, as in `"say \\"hi\\", then go"`."""
        text = rf'[^"{self._mark}]*'
        return self._is_made_of(line, rf'"[^"]*(?:"{text}"[^"]*)*" *|{text}(?:"{text}"{text})*')

    def _is_made_of(self, line: pl.Expr, cell: str) -> pl.Expr:
        return line.str.contains(rf"^(?:{cell})(?:{self._mark}(?:{cell}))*\r?$")

    def _none(self, test: pl.Expr) -> bool:
        return self._lines.filter(test).head(1).collect().is_empty()


def _begin_alike(row: Iterable[str], other: Iterable[str]) -> bool:
    """Whether, up to the first open quote, no number in one row stands over a word in the other."""
    for cells in zip(row, other):
        if any(cell.count('"') % 2 for cell in cells):
            break
        if len({bool(NUMBER.fullmatch(cell)) for cell in cells if cell.strip('" \r')}) > 1:
            return False
    return True
