"""What every table format offers: its header, its columns, and the line of a row."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import polars as pl

from spec_rl.diagnostics import Diagnostic, Place, error

OVERFLOW = "overflow"
"""A column for whatever a line holds beyond the header's last one."""
READ_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, TypeError, ValueError)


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


def short_row(at: Place) -> Diagnostic:
    message = "This row is short of a cell, and spaces cannot show which. Write NA for a missing number, or use commas."
    return error("invalid-cell", message, at)
