"""From columns of names to codes. A name stays as it was typed, but for the spaces round it."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from spec_rl.problem import Names
from spec_rl.problem.arrays import Array, Ints, distinct, group_rows, lookup
from spec_rl.problem.names import INTEGER
from spec_rl.sources.tables.header import Kind

Coded = tuple[Array, list[Ints]]
"""Labels, and the codes of each column that shares them."""
SAMPLE = 10_000


def compact(column: pl.Expr, dtype: pl.DataType, kind: Kind, clean: bool) -> pl.Expr:
    """Text is coded while it is read, which takes a quarter of the memory. A `clean` id is a plain whole number."""
    if kind in ("name", "flag") and dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    if kind == "id" and clean and dtype == pl.String:
        # A sign or a leading zero sorts below "1". It must fail, or 007 and 7 would become one id.
        return pl.when((column < "1") & (column != "0")).then(pl.lit("?")).otherwise(column).cast(pl.UInt32)
    return column


def joined(columns: Sequence[pl.Series]) -> pl.Series:
    """One column from those of several files, as text if their types differ."""
    if len({str(column.dtype) for column in columns}) > 1:
        columns = list(map(as_text, columns))
    return pl.concat(columns)


def as_text(column: pl.Series) -> pl.Series:
    """A whole number is written without a point: a data frame with gaps turns integers into floats."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary, pl.Object):
        return pl.Series([None if value is None else str(value) for value in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)


def unique_text(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The column's different cells, stripped, with a null last; and each row's position among them."""
    if not isinstance(column.dtype, pl.Categorical) or column.dtype.categories.is_global():
        column = as_text(column).cast(pl.Categorical(pl.Categories.random()))
    assert isinstance(column.dtype, pl.Categorical)
    labels = column.dtype.categories.to_series()
    position = column.to_physical().fill_null(len(labels)).to_numpy().view(np.int32)
    labels = labels.str.replace(r'^\s+"(.*)"\s*$', "${1}").str.strip_chars().extend_constant(None, 1)
    return labels.set(labels == "", None), position


def coded(columns: Sequence[pl.Series]) -> Coded:
    """Labels by number where all are integers, else as they first appear; a blank is -1."""
    if all(column.dtype.is_integer() and column.dtype != pl.UInt64 and not column.has_nulls() for column in columns):
        return _by_number([column.to_numpy() for column in columns])
    cells, positions = zip(*map(unique_text, columns))
    text, first = pl.concat(cells), np.cumsum([0, *map(len, cells)])
    filled, code = text.is_not_null().to_numpy(), np.full(len(text), -1, np.int32)
    if text.str.contains(INTEGER).all():
        labels, (code[filled],) = _by_number([text.drop_nulls().cast(pl.Int64).to_numpy()])
    else:
        seen = np.concatenate(
            [
                _first_rows(position, len(own)) * len(columns) + at
                for at, (own, position) in enumerate(zip(cells, positions))
            ]
        )
        # An accent may be stored as one character or two. Both are one name, spelled as it first appears.
        ordered = text.gather(np.argsort(seen)).drop_nulls()
        ordered = ordered.filter(ordered.str.normalize("NFC").is_first_distinct())
        labels, keys = ordered.to_numpy(), ordered.str.normalize("NFC")
        code[filled] = text.drop_nulls().str.normalize("NFC").replace_strict(keys, np.arange(len(keys))).to_numpy()
    return labels, [lookup(code[low:high], position) for low, high, position in zip(first, first[1:], positions)]


def identified(column: pl.Series) -> tuple[Ints, int]:
    """Codes for ids, which need no labels and no order; and a limit on the codes. A blank is -1."""
    if column.dtype == pl.String and column.head(SAMPLE).is_unique().all():
        stripped = column.str.strip_chars().fill_null("")
        if (stripped != "").all() and stripped.n_unique() == len(column):
            return np.arange(len(column)), len(column)
    labels, (codes,) = coded([column])
    return codes, max(len(labels), 1)


def named(parts: Mapping[str, Coded]) -> tuple[Names, list[Ints]]:
    """Names from one column, or from several as `a=1,b=2`, in the order in which they first appear."""
    if len(parts) == 1:
        ((labels, codes),) = parts.values()
        return Names(labels), codes
    stacked = {title: np.stack(codes, axis=1).ravel() for title, (_, codes) in parts.items()}
    whole = np.logical_and.reduce([codes >= 0 for codes in stacked.values()])
    group, example = group_rows(*((stacked[title][whole], len(labels)) for title, (labels, _) in parts.items()))
    order = np.argsort(_first_rows(group, len(example)))
    code = np.full(len(whole), -1, np.int32)
    code[whole] = np.argsort(order)[group]
    variables = {title: labels[stacked[title][whole][example[order]]] for title, (labels, _) in parts.items()}
    return Names(variables), list(code.reshape(-1, len(next(iter(parts.values()))[1])).T)


def _by_number(columns: list[Ints]) -> Coded:
    numbers = np.concatenate(columns) if len(columns) > 1 else columns[0]
    low, high = (int(numbers.min()), int(numbers.max())) if len(numbers) else (0, 0)
    if high - low >= 2**62:
        labels, codes = np.unique(numbers, return_inverse=True)
    else:
        used, codes = distinct(np.subtract(numbers, low, dtype=np.int64) if low else numbers, high - low + 1)
        labels = used + low
    return labels, np.split(codes, len(columns))


def _first_rows(codes: Ints, count: int) -> Ints:
    """The row on which each code first appears. Most appear early, so the search stops when all but a blank have."""
    first = np.full(count, len(codes))
    for begin in range(0, len(codes), 1 << 18):
        block = codes[begin : begin + (1 << 18)]
        np.minimum.at(first, block, np.arange(begin, begin + len(block)))
        if (
            count < len(block)
            and (first[:-1] < len(codes)).all()
            and (first[-1] < len(codes) or not (codes == count - 1).any())
        ):
            break
    return first
