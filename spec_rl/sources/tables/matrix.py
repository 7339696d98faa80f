"""A whole table file as a matrix of numbers, with or without labels."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spec_rl.diagnostics import Diagnostic, Place, SpecError, Where, error, quoted, stop_on_errors
from spec_rl.problem import Names
from spec_rl.problem.arrays import Floats
from spec_rl.sources.faults import report_rows
from spec_rl.sources.tables.block import Block, read_block
from spec_rl.sources.tables.cells import as_numbers
from spec_rl.sources.tables.sheet import short_row
from spec_rl.sources.tables.sheets import open_sheet


@dataclass(frozen=True)
class Matrix:
    values: Floats
    """NaN for a blank."""
    rows: list[str] | None
    columns: list[str] | None
    """A file may label its rows, its columns, both or neither."""
    file: str
    lines: list[int]
    first_column: int

    def place(self, row: int, column: int) -> Place:
        return Place(self.file, self.lines[row], self.first_column + column)


def read_matrix(name: str, folder: Path, at: Where, sheet: str | None = None) -> Matrix:
    block = _without_title(read_block(open_sheet(name, folder, at, None, sheet)))
    has_header = _has_header(block)
    body = block[int(has_header) :, :]
    if not body.number.any():
        raise SpecError(error("empty-table", "The matrix has no numbers below its labels.", block.place(0, 0)))
    has_labels = _has_row_labels(block) if has_header else _mostly_words(block[:, :1])
    left, faults = int(has_labels), list[Diagnostic]()
    # R writes no corner, so that its header starts above the labels of the rows.
    header = block[:1, :-1] if has_labels and _lacks_corner(block) else block[:1, left:]
    columns = _labels(header, "column", faults) if has_header else None
    rows = _labels(body[:, :1], "row", faults) if has_labels else None
    body = body[:, left:]
    values = _numbers(body, faults)
    stop_on_errors(faults)
    return Matrix(values, rows, columns, body.sheet.name, body.lines.tolist(), int(body.columns[0]))


def _without_title(block: Block) -> Block:
    """The matrix starts at the first row that is mostly numbers, or at a row of labels just above that."""
    numbers, words = block.number.sum(axis=1), block.word.sum(axis=1)
    numeric = (numbers > 0) & (numbers >= words)
    if not numeric.any():
        message = "No row of this file is mostly numbers, so it is not a matrix. Check the path, and its separators."
        raise SpecError(error("empty-table", message, Place(block.sheet.name)))
    first = int(np.argmax(numeric))
    if _is_dated_title(block[first : first + 2, :]) and numeric[first + 1 :].any():
        block, first = block[first + 1 :, :], int(np.argmax(numeric[first + 1 :]))
    body = block[first:, :].trimmed()
    if first and _are_labels(block[first - 1 : first, :].trimmed(), body):
        return block[first - 1 :, :].trimmed()
    return body


def _is_dated_title(rows: Block) -> bool:
    """A word and a number, as in `Year 2024`, above a wider row that is not a label with its numbers."""
    if len(rows.lines) < 2:
        return False
    top, below = rows[:1, :].trimmed(), rows[1:, :].trimmed()
    labelled = below.word[0, 0] and below.number.any()
    return bool(top.width == 2 < rows.trimmed().width and top.word[0, 0] and not labelled)


def _are_labels(row: Block, body: Block) -> bool:
    """Whether the row above the numbers heads their columns."""
    filled = int((~row.blank).sum())
    if row.sheet.separator == " " and (filled > body.width or row.text[0, 0] == "#"):  # a sentence, split into words
        return False
    return bool(filled > body.width / 2 or (body.width == 2 and row.columns[0] == body.columns[1]))


def _has_header(block: Block) -> bool:
    """Numbers may be labels too, but only if they differ, and stand beside a word or an empty corner."""
    top = block[:1, :]
    numbers = top.text[top.number].tolist()
    whole = [int(cell.removesuffix(".0")) for cell in numbers if re.fullmatch(r"-?\d{1,18}(\.0)?", cell)]
    like_labels = len(set(whole)) == len(numbers)
    if top.word[0, 1:].any():
        return like_labels or not top.number[0, 0]
    if block.sheet.separator == " " and like_labels and _lacks_corner(block):
        return True
    if top.number[0, 0] or top.blank[0, 1:].any():
        return False
    if top.blank[0, 0]:
        if block.word.any() or not block.blank.diagonal().all() or (like_labels and (np.diff(whole) == 1).all()):
            return True
        remedy = "If it holds labels, write a word in the corner. If not, fill in the diagonal."
    elif block.width == 1 or not _mostly_words(block[1:, :1]):
        return True
    elif block.width == 2 or not like_labels or whole != sorted(whole):
        return False
    else:
        remedy = "If it holds labels, empty its first cell. If not, add a row of labels above it."
    message = f"This row may be the labels of the columns, or the first numbers. {remedy}"
    raise SpecError(error("invalid-matrix", message, block.place(0, 0)))


def _has_row_labels(block: Block) -> bool:
    """For a matrix with a header."""
    top, side = block[:1, 1:], block[1:, :1]
    if block.width == 1:
        return False
    if block.sheet.separator == " " and _lacks_corner(block):
        return True
    if block.blank[0, 0] or _mostly_words(side) or (block.word[0, 0] and top.number.all()):
        return True
    labels = side.text.ravel().tolist()
    repeats_header = (Names(top.text.ravel()).find_all(labels) >= 0).all() and len(set(labels)) == len(labels)
    return bool(repeats_header and not block.number[0, 0])


def _lacks_corner(block: Block) -> bool:
    return bool(block.blank[0, -1] and not block.blank[0, :-1].any())


def _mostly_words(block: Block) -> bool:
    return bool(block.word.any() and block.word.sum() >= block.number.sum())


def _labels(line: Block, noun: str, faults: list[Diagnostic]) -> list[str]:
    labels: list[str] = line.text.ravel().tolist()
    blank = np.array([not label for label in labels])
    _, first = np.unique(Names.unique(labels).find_all(labels), return_index=True)

    def unlabelled(index: int) -> Diagnostic:
        message = f"This {noun} has no label. Give it one, or remove it."
        return error("blank-cell", message, line.place(*divmod(index, line.width)))

    def repeated(index: int) -> Diagnostic:
        message = f"An earlier {noun} is also labelled {quoted(labels[index])}. Rename or remove one."
        return error("invalid-matrix", message, line.place(*divmod(index, line.width)))

    report_rows(faults, blank, unlabelled)
    report_rows(faults, ~blank & ~np.isin(np.arange(len(labels)), first), repeated)
    return labels


def _numbers(body: Block, faults: list[Diagnostic]) -> Floats:
    """All cells are read together, so that any of them can show which mark is the decimal one."""
    cells = body.cells()
    if body.sheet.separator == " ":
        report_rows(faults, body[:, -1:].text.ravel() == "", lambda row: short_row(body.place(row, 0)))
    values, complaints = as_numbers(cells, body.sheet.separator)
    for complaint, faulty in complaints.items():

        def describe(index: int, complaint: str = complaint) -> Diagnostic:
            return error("invalid-cell", f"{quoted(cells[index])} {complaint}", body.place(*divmod(index, body.width)))

        report_rows(faults, faulty, describe)
    return values.reshape(-1, body.width)
