"""From columns of names to codes. Cells that look alike are one name."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from spec_rl.problem import Names
from spec_rl.problem.arrays import Array, Ints, distinct, group_rows, lookup
from spec_rl.problem.names import INTEGER
from spec_rl.problem.spelling import UNUSUAL, plain_spelling
from spec_rl.sources.tables.header import Kind
from spec_rl.sources.tables.objects import written

Coded = tuple[Array, list[Ints]]
"""Labels, and the codes of each column that shares them."""
SAMPLE = 10_000
SMALL_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
"""Those that fit NumPy's int64."""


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
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary, pl.Object):
        return written(column.to_list())
    return column.cast(pl.String)


def unique_text(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The column's different cells, stripped, with a null last; and each row's position among them."""
    cells, position = _unique_cells(column)
    return _blank_as_null(cells.str.strip_chars()), position


def coded(columns: Sequence[pl.Series]) -> Coded:
    """Labels by number where all are integers, else as they first appear; a blank is -1."""
    if all(column.dtype in SMALL_INTEGERS and not column.has_nulls() for column in columns):
        return _by_number([column.to_numpy() for column in columns])
    cells, positions = zip(*map(_unique_cells, columns))
    text, first = pl.concat(cells), np.cumsum([0, *map(len, cells)])
    plain = _plain_spellings(text)
    filled, code = plain.is_not_null().to_numpy(), np.full(len(text), -1, np.int32)
    if plain.str.contains(INTEGER).all():
        labels, (code[filled],) = _by_number([plain.drop_nulls().cast(pl.Int64).to_numpy()])
    else:
        seen = np.concatenate(
            [
                _first_rows(position, len(own)) * len(columns) + at
                for at, (own, position) in enumerate(zip(cells, positions))
            ]
        )
        unpadded = text.zip_with(text == text.str.strip_chars(), plain)
        spellings = pl.DataFrame({"typed": unpadded, "plain": plain})[np.argsort(seen)].drop_nulls()
        typed, names = spellings.filter(pl.col("plain").is_first_distinct())
        if not typed.equals(names):  # shown as `Names.unique` would: plainly, if that spelling occurs
            typed = names.zip_with(names.is_in(spellings["typed"].implode()), typed)
        labels = typed.to_numpy()
        code[filled] = plain.drop_nulls().replace_strict(names, np.arange(len(names))).to_numpy()
    return labels, [lookup(code[low:high], position) for low, high, position in zip(first, first[1:], positions)]


def identified(column: pl.Series) -> tuple[Ints, int]:
    """Codes for ids, which need no labels and no order; and a limit on the codes. A blank is -1."""
    if column.dtype == pl.String and column.head(SAMPLE).is_unique().all():
        column = _plain_spellings(column)
        if not column.has_nulls() and column.n_unique() == len(column):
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


def _unique_cells(column: pl.Series) -> tuple[pl.Series, Ints]:
    if not isinstance(column.dtype, pl.Categorical) or column.dtype.categories.is_global():
        column = as_text(column).cast(pl.Categorical(pl.Categories.random()))
    assert isinstance(column.dtype, pl.Categorical)
    cells = column.dtype.categories.to_series()
    position = column.to_physical().fill_null(len(cells)).to_numpy().view(np.int32)
    return cells.str.replace(r'^\s+"(.*)"\s*$', "${1}").extend_constant(None, 1), position


def _plain_spellings(text: pl.Series) -> pl.Series:
    """Only the unusual cells pass through Python, and not the commonest of those: a million ids written as floats."""
    text = text.zip_with(~text.str.contains(r"^[1-9][0-9]*\.0$").fill_null(False), text.str.strip_suffix(".0"))
    unusual = (text.str.contains(UNUSUAL) | (text != text.str.normalize("NFKC"))).arg_true()
    if len(unusual):
        text = text.scatter(unusual, list(map(plain_spelling, text.gather(unusual).to_list())))
    return _blank_as_null(text)


def _blank_as_null(text: pl.Series) -> pl.Series:
    return text.set(text == "", None)


def _by_number(columns: list[Ints]) -> Coded:
    numbers = np.concatenate(columns) if len(columns) > 1 else columns[0]
    low, high = (int(numbers.min()), int(numbers.max())) if len(numbers) else (0, 0)
    codes: Ints
    if high - low >= 2**62:
        labels, codes = np.unique(numbers, return_inverse=True)
    else:
        used, codes = distinct(np.subtract(numbers, low, dtype=np.int64) if low else numbers, high - low + 1)
        labels = used + low
    return labels, np.split(codes, len(columns))


def _first_rows(codes: Ints, count: int) -> Ints:
    """The row on which each code first appears. Most appear early, so the search stops when all but a blank have."""
    first, rows = np.full(count, len(codes)), min(max(50 * count, 1 << 15), 1 << 18)
    for begin in range(0, len(codes), rows):
        block = codes[begin : begin + rows]
        np.minimum.at(first, block, np.arange(begin, begin + len(block)))
        if (
            count < len(block)
            and (first[:-1] < len(codes)).all()
            and (first[-1] < len(codes) or not (codes == count - 1).any())
        ):
            break
    return first
