"""A sheet as a rectangle of cells, for a table whose header is not known by its names."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from spec_rl import limits
from spec_rl.diagnostics import Place, SpecError, error
from spec_rl.problem.arrays import Array, Flags, Ints
from spec_rl.sources.tables.cells import GAPS, NUMERAL
from spec_rl.sources.tables.coding import as_text, unique_text
from spec_rl.sources.tables.sheet import OVERFLOW, READ_FAILURES, Sheet

PANDAS_INDEX = "__index_level_0__"


@dataclass(frozen=True)
class Block:
    """It is sliced like an array, and each cell keeps its place in the file."""

    sheet: Sheet
    spellings: pl.Series
    codes: Ints
    """Each cell's position among the spellings."""
    number: Flags
    word: Flags
    lines: Ints
    columns: Ints

    def __getitem__(self, part: tuple[slice | Ints, slice]) -> "Block":
        cells = {name: getattr(self, name)[part] for name in ("codes", "number", "word")}
        return replace(self, **cells, lines=self.lines[part[0]], columns=self.columns[part[1]])

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def blank(self) -> Flags:
        return ~(self.number | self.word)

    @property
    def text(self) -> Array:
        return self.cells().fill_null("").to_numpy().reshape(self.codes.shape)

    def cells(self) -> pl.Series:
        """Row by row."""
        return self.spellings.gather(self.codes.ravel())

    def place(self, row: int, column: int) -> Place:
        return Place(self.sheet.name, int(self.lines[row]) or None, int(self.columns[column]))

    def trimmed(self) -> "Block":
        """Without empty rows, or empty columns at either side."""
        filled = self.spellings.is_not_null().to_numpy()[self.codes]
        used = np.flatnonzero(filled.any(axis=0))
        return self[np.flatnonzero(filled.any(axis=1)), slice(used[0], used[-1] + 1) if len(used) else slice(0)]


def read_block(sheet: Sheet) -> Block:
    """A format that names its columns, as Parquet does, has those names for a first row."""
    order = sorted(range(len(sheet.header)), key=lambda at: sheet.header[at] != PANDAS_INDEX)
    frame = _read(sheet, order)
    height, width = len(frame), len(order)
    names = ["" if sheet.header[at] == PANDAS_INDEX else sheet.header[at] for at in order]
    spellings, position = unique_text(pl.concat([pl.Series(names), *(as_text(frame[str(at)]) for at in order)]))
    codes = np.vstack([position[:width], position[width:].reshape(width, height).T])
    number = spellings.str.contains(NUMERAL).fill_null(False)
    word = ~(number | spellings.str.to_lowercase().is_in(GAPS)).fill_null(True)
    lines = np.array([0, *map(sheet.line_of, range(height))])
    flags = number.to_numpy()[codes], word.to_numpy()[codes]
    return Block(sheet, spellings, codes, *flags, lines, np.array(order) + 1).trimmed()


def _read(sheet: Sheet, order: list[int]) -> pl.DataFrame:
    most = limits.MATRIX_CELLS // max(len(order), 1)
    try:
        frame = sheet.scan(order, {}).head(most + 1).collect()
    except READ_FAILURES as failure:
        raise SpecError(sheet.malformed(failure)) from None
    if len(frame) > most:
        message = f"A matrix is limited to {limits.MATRIX_CELLS:,} cells. Write a row for each entry that matters."
        raise SpecError(error("too-large", message, Place(sheet.name)))
    if OVERFLOW in frame.columns and len(longer := (frame[OVERFLOW].str.strip_chars() != "").arg_true()):
        message = "This row has more cells than those at the top. Give every row the same number."
        raise SpecError(error("invalid-cell", message, Place(sheet.name, sheet.line_of(longer[0]), len(order) + 1)))
    return frame
