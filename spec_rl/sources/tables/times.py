"""Dates and times. Where only their order matters, a spelling is ambiguous only if that differs."""

from itertools import product

import numpy as np
import polars as pl

from spec_rl.problem.arrays import Ints
from spec_rl.sources.tables.cells import Complaints
from spec_rl.sources.tables.coding import as_text

CLOCKS = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%I:%M:%S %p",
    "%I:%M %p",
    "%H:%M:%S%.f%#z",
    "%H:%M%#z",
    "%H:%M:%S%.f %#z",
    "%H:%M:%S%.f UTC",
]
YEARS = ("%y", "%Y")
IN_WORDS = ["%d %B {}", "%d-%B-{}", "%B %d, {}", "%B %d {}", "%A, %d %B {}", "%A, %B %d, {}", "%B {}"]
YEAR_FIRST = [mark.join(parts) for mark in "-/." for parts in (("%Y", "%m", "%d"), ("%Y", "%m"))]
WORDS = [shape.format(year) for shape, year in product(IN_WORDS, YEARS)]
DAY_FIRST, MONTH_FIRST = (
    [mark.join((*parts, year)) for mark, year in product("/.-", YEARS)] for parts in (("%d", "%m"), ("%m", "%d"))
)


def as_times(column: pl.Series, only_order: bool = True) -> tuple[Ints, Complaints] | None:
    """Microseconds, or `None` if no cell is a time."""
    text = as_text(column).str.strip_chars()
    text = text.set(text == "", None).str.replace(r"^(\d\d?:)", "2000-01-01 ${1}")  # a bare time
    text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)T(\d\d):?(\d\d)", "${1}-${2}-${3}T${4}:${5}")  # ISO 8601's basic form
    text = text.str.replace(r"(T\d\d:\d\d)(\d\d)", "${1}:${2}")
    year_first = text.str.contains(r"^\d{4}").fill_null(False)
    clear = _parsed(text.set(~year_first, None), YEAR_FIRST)
    rest = text.set(year_first, None)
    readings = [clear.fill_null(_parsed(rest, [*dates, *WORDS])) for dates in (DAY_FIRST, MONTH_FIRST)]
    best, other = sorted(readings, key=pl.Series.null_count)
    if best.null_count() == len(best):
        return None
    times = best.fill_null(0).to_numpy()
    if best.null_count() > text.null_count():
        return times, {
            "is not a time like the others. Write times as 2024-03-31 14:05.": (
                best.is_null() & text.is_not_null()
            ).to_numpy()
        }
    if other.null_count() == best.null_count() and not other.equals(best):
        if not only_order:
            return times, {
                "may have the day or the month first. Write it as 2024-03-31.": best.ne_missing(other).to_numpy()
            }
        order = np.argsort(times, kind="stable")
        if len(turns := np.flatnonzero(np.diff(other.fill_null(0).to_numpy()[order]) < 0)):
            complaint = (
                "may have the day or the month first, and the order of rows depends on which. Write it as 2024-03-31."
            )
            return times, {complaint: np.arange(len(times)) == order[turns[0]]}
    return times, {}


def _parsed(text: pl.Series, dates: list[str]) -> pl.Series:
    """Apply the first format that fits the first cell still unread, until none does."""
    formats = list(dates)
    formats += [date + gap + clock for date, gap, clock in product(dates, (" ", "T", ", "), CLOCKS) if "%d" in date]
    times = pl.Series(dtype=pl.Int64).extend_constant(None, len(text))
    while len(unread := text.filter(times.is_null()).drop_nulls().head(1)):
        fitting = next((shape for shape in formats if not _micros(unread, shape).has_nulls()), None)
        if fitting is None:
            break
        times = times.fill_null(_micros(text, fitting))
    return times


def _micros(text: pl.Series, shape: str) -> pl.Series:
    return text.str.to_datetime(shape, strict=False, time_unit="us").to_physical()
