"""Excel workbooks. Every cell is read as text, since a column may mix a title, numbers, and numbers stored as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from itertools import islice
from typing import Any
from xml.etree import ElementTree

import fastexcel
import polars as pl

from spec_rl import limits
from spec_rl.diagnostics import Place, SpecError, Where, error, listing, quoted, suggestion
from spec_rl.sources.tables.cells import NUMERAL
from spec_rl.sources.tables.content import Content, view
from spec_rl.sources.tables.header import HEAD_LINES, Layout
from spec_rl.sources.tables.sheet import READ_FAILURES, Sheet

MOST_ERROR_CELLS = 1_000
FAILURES = (
    *READ_FAILURES,
    ElementTree.ParseError,
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    KeyError,
)


class Worksheet(Sheet):
    """The header is the first row that has the needed columns. With no layout there is none, as in a matrix."""

    def __init__(self, name: str, cells: pl.DataFrame, layout: Layout | None) -> None:
        self.name, self.header, self._skipped = name, [""] * cells.width, 0
        if layout:
            top = [[(cell or "").strip() for cell in row] for row in cells.head(HEAD_LINES).iter_rows()]
            complete = [row for row in top if layout.score(row)[0]]
            self.header = max(complete[:1] or top, key=lambda row: (layout.score(row), sum(map(bool, row))))
            self._skipped = top.index(self.header) + 1
        self._rows = cells[self._skipped :]

    def fits(self, layout: Layout | None) -> bool:
        """Whether it has the needed columns or, for a matrix, any numbers."""
        if layout:
            return layout.score(self.header)[0]
        return any(column.str.contains(NUMERAL).any() for column in self._rows)

    def scan(self, positions: list[int], types: Mapping[int, pl.DataType]) -> pl.LazyFrame:
        return self._rows.lazy().select(pl.nth(at).alias(str(at)) for at in positions)

    def line_of(self, row: int) -> int:
        return self._skipped + 1 + row

    def header_place(self, position: int) -> Place:
        return Place(self.name, self._skipped, position + 1)


def open_workbook(name: str, content: Content, at: Where, layout: Layout | None, title: str | None) -> Worksheet:
    """With no title, the one sheet that fits."""
    data = view(content)[:]
    try:
        if data.startswith(b"PK"):  # the older format is not packed, and has at most 2^24 cells on a sheet
            _require_size(data, name)
        titles = fastexcel.read_excel(data).sheet_names
        if title is not None and title not in titles:
            hint = suggestion(title, titles) or f" Its sheets are {listing(titles, 12)}."
            raise SpecError(error("unreadable-file", f"{name} has no sheet {quoted(title)}.{hint}", at))
        read = {one: _cells(data, one, layout is None) for one in (titles if title is None else [title])}
    except FAILURES as failure:
        complaint = str(failure).partition("\n")[0][:200]
        message = f"This cannot be read as an Excel workbook ({complaint}). Save it as .xlsx, with no password."
        raise SpecError(error("unreadable-file", message, Place(name))) from None
    filled = {one: Worksheet(name, cells, layout) for one, cells in read.items() if not cells.is_empty()}
    fitting = {one: sheet for one, sheet in filled.items() if sheet.fits(layout)} or filled
    if not fitting:
        raise SpecError(error("empty-table", "The sheet is empty. Fill it in, or pick another.", Place(name)))
    if len(fitting) > 1:
        message = f"{name} has the sheets {listing(list(fitting), 12)}. Pick one with `sheet`, or save it alone."
        raise SpecError(error("missing-key", message, at))
    return next(iter(fitting.values()))


def _cells(data: bytes, title: str, is_matrix: bool) -> pl.DataFrame:
    """From A1 on, so that a fault has the row and the column that Excel shows."""
    used: list[int] = []

    def note(column: Any) -> bool:
        used.append(column.absolute_index)
        return True

    text = _read(data, title, {"dtypes": "string", "use_columns": note})
    if text.is_empty():
        return text
    # As text, a number is rounded to nine places, which would turn a rare event into none.
    numbers = _read(data, title, {"dtypes": dict.fromkeys(used, "float")}, dict.fromkeys(text.columns, pl.Float64))
    columns = [
        exact.cast(pl.String).zip_with((shown.cast(pl.Float64, strict=False) != exact).fill_null(False), shown)
        for shown, exact in zip(text, numbers)
    ]
    # Beside text such as 0,5 the number 1.234 could pass for a thousand and more, as 1.2340 cannot.
    commas = [column.filter(column.str.contains(",")).str.contains(NUMERAL).any() for column in columns]
    if any(commas):
        typed = _read(data, title, {"dtypes": "boolean"})  # null for text
        for at in range(text.width):
            if is_matrix or commas[at]:
                padded = columns[at].str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0")
                columns[at] = padded.zip_with(typed[:, at].is_not_null(), columns[at])
    margin = [pl.repeat(None, len(text), dtype=pl.String, eager=True)] * min(used)
    cells = pl.DataFrame({str(at): column for at, column in enumerate([*margin, *columns])})
    for letters, row, fault in _error_cells(data, title):
        if int(row) <= cells.height and _column_number(letters) <= cells.width:
            cells[int(row) - 1, _column_number(letters) - 1] = fault
    return cells


def _error_cells(data: bytes, title: str) -> list[tuple[str, str, str]]:
    """The reader takes #DIV/0! for a blank, which may have a meaning. These are the first few: column, row and text."""
    if not data.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        book, links = (
            ElementTree.fromstring(archive.read(name)) for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        ids = {
            one
            for sheet in book.iterfind(".//{*}sheet")
            if sheet.get("name") == title
            for key, one in sheet.items()
            if key.endswith("}id")
        }
        paths = [link.attrib["Target"].removeprefix("/xl/") for link in links if link.get("Id") in ids]
        xml = "".join(archive.read(f"xl/{path}").decode(errors="replace") for path in paths)
    found = re.finditer(
        r' r="([A-Z]+)(\d+)"[^<>]* t="e"[^<>]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>([^<]*)', xml if 't="e"' in xml else ""
    )
    return [(one[1], one[2], one[3]) for one in islice(found, MOST_ERROR_CELLS)]


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _read(data: bytes, title: str, options: dict[str, Any], types: Mapping[str, Any] | None = None) -> pl.DataFrame:
    return pl.read_excel(
        data,
        sheet_name=title,
        has_header=False,
        read_options={"skip_rows": 0, **options},
        schema_overrides=types,
        drop_empty_rows=False,
        drop_empty_cols=False,
        raise_if_empty=False,
    )


def _require_size(data: bytes, name: str) -> None:
    """The reader lays each sheet out as a rectangle, so one stray cell far away would take all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError("it is another kind of zip file")
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            message = (
                f"This workbook unpacks to more than {limits.WORKBOOK_BYTES // 2**20:,} MiB. Save the sheet as CSV."
            )
            raise SpecError(error("too-large", message, Place(name)))
        corners = [
            _last_cell(archive.read(member)) for member in archive.namelist() if re.search(r"sheets/[^/]+$", member)
        ]
    if sum(rows * columns for rows, columns in corners) > limits.WORKBOOK_CELLS:
        rows, columns = max(corners, key=lambda corner: corner[0] * corner[1])
        message = (
            f"A workbook is limited to {limits.WORKBOOK_CELLS:,} cells, and a sheet of this one reaches row {rows:,}"
            f" and column {columns:,}. Delete any stray cells, or save the sheet as CSV."
        )
        raise SpecError(error("too-large", message, Place(name)))


def _last_cell(xml: bytes) -> tuple[int, int]:
    """The last row and column that hold something. A cell that has only a format is an empty element."""
    cells = pl.Series([xml.decode(errors="replace")]).str.extract_all(r' r="[A-Z]{1,6}[0-9]{1,10}"[^>/]*>')[0]
    rows = cells.str.extract(r"([0-9]+)").cast(pl.Int64).to_numpy().max(initial=0)
    letters = max(cells.str.extract(r"([A-Z]+)").unique(), key=lambda column: (len(column), column), default="")
    return int(rows), _column_number(letters)
