"""Excel workbooks give the result of the same table in CSV."""

import zipfile
from datetime import datetime
from pathlib import Path

import pytest
import xlsxwriter

from spec_rl import limits
from spec_rl.sources.tables.matrix import read_matrix
from support import answer, fault

HEADER = ["episode", "step", "state", "reward"]
ROWS = [[2, 10, "NA", 1.234], [1, 1, "007", 2], [2, 9, "007", -0.5], [1, 2, 7, 4]]
VALUES = {"NA": 1.234, "007": 3.367, "7": 4}
NOTES = [["Exported on Monday"]]

pytestmark = pytest.mark.usefixtures("write")


def workbook(corner=(0, 0), **sheets):
    with xlsxwriter.Workbook("a.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for line, row in enumerate(rows):
                sheet.write_row(corner[0] + line, corner[1], row)
    return "a.xlsx"


def log(file, **keys):
    return {"discount": 1, "log": {"file": file, "ending": "terminated", **keys}}


SAVED = {
    "clean": [HEADER, *ROWS],
    "title and empty rows": [["Visits", 2024], [], HEADER, *ROWS[:2], [], [" "], *ROWS[2:]],
    "numbers as text": [HEADER, *([str(cell) for cell in row] for row in ROWS)],
    "a decimal comma among numbers": [HEADER, *ROWS[:2], [2, "9", "007", "-0,5"], ROWS[3]],
    "dates": [HEADER, *([episode, datetime(2024, 1, step), *rest] for episode, step, *rest in ROWS)],
}


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
@pytest.mark.parametrize("form", SAVED)
def test_forms_of_one_sheet(form, corner, capfd):
    assert answer(log(workbook(corner, notes=NOTES, data=SAVED[form], empty=[])))["values"] == pytest.approx(VALUES)
    assert not capfd.readouterr().err


def test_numbers_keep_every_digit():
    rows = [[1 / 3, 1e20], [1e-12, 7]]
    assert read_matrix(workbook(notes=NOTES, data=rows), Path(), ()).values.tolist() == rows


def test_sheet_picks_one_of_several():
    file = workbook(march=[HEADER, [1, 1, "a", 1]], april=SAVED["clean"])
    assert answer(log(file, sheet="april"))["values"] == pytest.approx(VALUES)
    assert '"march", "april". Pick one with `sheet`' in fault(log(file)).message
    assert 'Did you mean "april"' in fault(log(file, sheet="April")).message


def test_a_model_from_sheets():
    file = workbook(
        stay=[["Staying"], [None, "a", "b"], ["a", 1, 0], ["b", None, 1]],
        go=[[None, "a", "b"], ["a", "50%", 0.5], ["b", 0, 0]],
        edges=[["from", "to", "reward"], ["a", "a", 1]],
    )
    model = {"matrix": {"x": file, "y": file}, "sheet": {"x": "stay", "y": "go"}, "reward": "state == 'b'"}
    assert answer({"discount": 0.5, "model": model})["values"] == pytest.approx({"a": 2 / 3, "b": 2})
    assert answer({"discount": 0.5, "model": {"edges": file}})["values"] == {"a": 2}


def test_a_fault_has_the_row_and_column_that_excel_shows():
    found = fault(log(workbook((3, 2), data=[HEADER, [], [1, 1, "a", "one"]])))
    assert (found.code, found.line, found.column) == ("invalid-cell", 6, 6)


def test_files_that_are_no_workbook(write):
    assert fault(log(workbook(empty=[]))).code == "empty-table"
    assert fault(log(write("cut.xlsx", Path("a.xlsx").read_bytes()[:900]))).code == "unreadable-file"
    assert fault(log(write("old.xls", b"\xd0\xcf\x11\xe0" * 200))).code == "unreadable-file"
    assert fault(log(write("a.csv", "state,reward\na,1\n"), sheet="a")).code == "conflicting-keys"
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.csv")
    assert "another kind of zip" in fault(log("a.zip")).message


def test_a_workbook_is_measured_before_it_is_read(monkeypatch):
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "state")
        sheet.write("XFD1048576", "stray")
    assert "row 1,048,576 and column 16,384" in fault(log("far.xlsx")).message
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    assert fault(log(workbook(data=SAVED["clean"]))).code == "too-large"


def test_an_error_cell_is_not_taken_for_a_missing_edge():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "none")
        sheet = book.add_worksheet("data")
        sheet.write_row(0, 0, [1, 2])
        sheet.write(1, 0, 3)
        sheet.write_formula(1, 1, "=1/0", None, "#DIV/0!")
    refusal = fault({"discount": 0.5, "model": {"reward_table": "a.xlsx"}})
    assert "#DIV/0!" in refusal.message and (refusal.line, refusal.column) == (2, 2)
