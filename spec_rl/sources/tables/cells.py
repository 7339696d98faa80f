"""Numbers and flags, as people type them."""

import numpy as np
import polars as pl

from spec_rl.problem.arrays import Flags, Floats
from spec_rl.sources.tables.coding import as_text, unique_text

Complaints = dict[str, Flags]
"""The end of a sentence about a cell, and the rows that it is true of."""

GAPS = ["na", "n/a", "nan", "null", "none", "#n/a"]
NUMERAL = r"^[-+\u2212\u2013(\s$€£¥]*[.,]?\d(?:[\d./]|,\d|[\s'\u2019]\d{3})*(?:[eE][-+]?\d+)?[-)%\s$€£¥]*$"
"""Enough to tell a number from a label, in Python or in Polars. `as_numbers` reads it."""
YES = ["1", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero", "ja", "oui"]
NO = ["0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "non"]


def is_blank(column: pl.Series) -> Flags:
    return (as_text(column).str.strip_chars().fill_null("") == "").to_numpy()


def may_have_blanks(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.Categorical) and not column.has_nulls():
        column = column.dtype.categories.to_series()
    return column.has_nulls() or (column.dtype == pl.String and bool(is_blank(column).any()))


def as_flags(column: pl.Series) -> tuple[Flags, Complaints]:
    """A blank flag is not set."""
    if column.dtype == pl.Boolean:
        return column.fill_null(False).to_numpy(), {}
    text, position = unique_text(column)
    words = text.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "${1}").fill_null("0")
    unclear = ~words.is_in(YES + NO).to_numpy()
    complaints = {"is not a flag. Write 1 or 0, or true or false.": unclear[position]} if unclear.any() else {}
    return words.is_in(YES).to_numpy()[position], complaints


def as_numbers(column: pl.Series, separator: str | None) -> tuple[Floats, Complaints]:
    """NaN for a blank, and for a cell that has a complaint."""
    complaints: Complaints
    typed = column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)
    plain = column.cast(pl.Float64) if typed else as_text(column).cast(pl.Float64, strict=False)
    if typed or (
        plain.null_count() == column.null_count()
        and not (separator == ";" and as_text(column).str.contains(".", literal=True).any())
    ):
        values, complaints = plain.to_numpy(), {}
    else:
        text, position = unique_text(column)
        values, complaints = _spelled(text, separator)
        values, complaints = (
            values[position],
            {words: rows[position] for words, rows in complaints.items() if rows.any()},
        )
    if (infinite := np.isinf(values)).any():
        values, complaints["is not finite. Write a number."] = np.where(infinite, np.nan, values), infinite
    return values, complaints


def _spelled(text: pl.Series, separator: str | None) -> tuple[Floats, Complaints]:
    """Try a decimal point and a decimal comma on each cell; those that allow only one decide for the rest."""
    blank = (text.is_null() | text.str.to_lowercase().is_in(GAPS)).fill_null(True).to_numpy()
    text = (
        text.str.replace_all(r"[\u2212\u2013]", "-")
        .str.replace_all(r"\s*\p{Sc}\s*", "")
        .str.replace(r"^\((.*)\)$", "-${1}")
        .str.replace(r"^([\d.,].*?)\s*-$", "-${1}")
    )
    for _ in range(2):  # neighbouring groups of digits overlap
        text = text.str.replace_all(r"(\d)[\s'\u2019](\d{3})", "${1}${2}")
    text = text.str.replace(r"\s*%$", "/100")
    point, comma = (
        _read(text.str.replace("/.*", ""), *marks) / _read(text.str.extract("/(.*)").fill_null("1"), *marks)
        for marks in (".,", ",.")
    )
    with_point, with_comma = (reading.to_numpy() for reading in (point, comma))
    by_point, by_comma = ~np.isnan(with_point), ~np.isnan(with_comma)
    either = by_point & by_comma & (with_point != with_comma)
    points, commas = (by_point & ~by_comma).any(), (by_comma & ~by_point).any()
    if points == commas:
        # With no evidence, trust the mark that goes with the separator, but never take the other one for grouping.
        has_comma = text.str.contains(",", literal=True).fill_null(False).to_numpy()
        commas, ambiguous = separator == ";", either & (points | (has_comma != (separator == ";")))
    else:
        ambiguous = np.zeros(len(text), bool)
    values = np.where(by_comma & (commas | ~by_point), with_comma, with_point)
    complaints = {
        "is not a number. Correct it.": ~by_point & ~by_comma & ~blank,
        "is ambiguous: its mark may be a decimal one, or may group thousands."
        " Save the numbers without grouping.": ambiguous,
    }
    return np.where(ambiguous, np.nan, values), complaints


def _read(text: pl.Series, decimal: str, grouping: str) -> pl.Series:
    text = text.str.strip_chars()
    shape = rf"^[+-]?(\d*|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+)([{decimal}]\d*)?([eE][+-]?\d+)?$"
    plain = text.str.replace_all(grouping, "", literal=True).str.replace(decimal, ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~text.str.contains(shape).fill_null(False), None)
