"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import io
import os

import polars as pl
import pytest

from spec_rl import limits
from support import answer, fault, faults

CLEAN = "episode,step,state,reward\n2,10,NA,1.5\n1,1,007,2\n2,9,007,-0.5\n1,2,café,4\n"
VALUES = {"NA": 1.5, "007": 3.5, "café": 4}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pl.read_csv(CLEAN.encode())


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


@pytest.fixture
def log(write):
    return lambda content, name="log.csv": {
        "discount": 1,
        "log": {"file": write(name, content), "ending": "terminated"},
    }


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "title and empty rows": 'Visits, in "March;;;\n\n' + SEMICOLONS.replace("\n1;1", "\n;;;\n  \n1;1") + ";;;\n\n",
    "spaces and case": CLEAN.replace(",", " , ").replace("state", "STATE"),
    "quoted": "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "typed numbers": CLEAN.replace("1.5", "150%").replace("-0.5", "−1/2").replace(",4\n", ",$4.00\n"),
    "an unused column of junk": CLEAN.replace("\n", ',"x\ny"\n').replace('"x\ny"', "notes", 1),
    "an accent in two spellings": CLEAN + "3,1,cafe\u0301,4\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": FRAME.write_ndjson(),
    "parquet": parquet(FRAME),
    "gzipped parquet with categories": gzip.compress(
        parquet(FRAME.cast({"state": pl.Categorical, "episode": pl.Float64}))
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_forms_of_one_file(log, form):
    assert answer(log(SAVED[form]))["values"] == VALUES


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2024-01-31", "2024-02-01"),
        ("2024-01-01T23:00:00+02:00", "2024-01-01 22:30:00.5Z"),
        ("31.01.2024 09:00", "01.02.2024 08:00"),
        ("1/31/24 11:00 AM", "1/31/24 1:00 PM"),
        ("01/02/2024", "01/03/2024"),
        ("30 April 2024", "1 Aug 2024"),
        ("9:59", "10:00"),
        ("11:30 AM", "1:00 PM"),
        ("1700000000000000001", "1700000000000000002"),
        ("9.5", "10"),
    ],
)
def test_times_order_the_steps(log, earlier, later):
    assert answer(log(f"episode,step,state,reward\n1,{later},b,2\n1,{earlier},a,1\n"))["values"] == {"b": 2, "a": 3}


@pytest.mark.parametrize(
    ("separator", "cells", "total"),
    [
        (";", ["1.234,5", "1.000"], 2234.5),
        (",", ['"1,234.5"', '"1,000"'], 2234.5),
        (";", ["1,500", "1"], 2.5),
        (";", ["1.500", "0.5"], 2),
        ("\t", ["1 000,5", "(2)"], 998.5),
    ],
)
def test_the_cells_that_are_clear_decide_how_the_others_are_read(log, separator, cells, total):
    rows = [("episode", "state", "reward"), *(("1", "a", cell) for cell in cells)]
    assert answer(log("\n".join(map(separator.join, rows))))["values"] == {"a": total}


@pytest.mark.parametrize(
    ("content", "says", "place"),
    [
        ("episode;state;reward\n1;a;1.234\n", "ambiguous", (2, 3)),
        ('episode,state,reward\n1,a,"1,234"\n', "ambiguous", (2, 3)),
        ("episode,state,reward,notes\n1,a,1,5,fine\n", "more cells", (2, 5)),
        ('Title\nepisode,state,reward\n1,"a\nb",1\n\n1,a,x\n', "not a number", (6, 3)),
        ("episode,state,reward\n1,a,inf\n", "not finite", (2, 3)),
        ('episode,state,reward\n1,a,1\n1,"b,2\n1,c,3\n', "quote", (3, 1)),
        ("episode,step,state,reward\n1,01/02/2024,a,1\n1,02/01/2024,a,1\n", "month first", (3, 2)),
        ('{"episode": 1, "state": "a", "reward": 1}\n\n{"episode": 1,\n', "JSON object", (3, 1)),
        ("episode,state,reward\n", "no rows", (None, None)),
        (b"PK\x03\x04\x00\x00\x81\x8d", "save the sheet as CSV", (None, None)),
        (gzip.compress(CLEAN.encode())[:-9], "damaged", (None, None)),
        (parquet(FRAME)[:-20], "cannot be read", (None, None)),
    ],
)
def test_what_cannot_be_read_is_located(log, content, says, place):
    found = fault(log(content))
    assert says in found.message and found.place == ("log.csv", *place)


def test_a_row_with_something_in_an_unused_column_is_not_dropped_as_empty(log):
    assert {found.line for found in faults(log("episode,state,reward,notes\n1,a,1,\n,,,total\n"))} == {3}


@pytest.mark.parametrize("name", ["https://example.invalid/a.csv", os.devnull, "pipe", "."])
def test_only_plain_local_files_are_opened(name, write):
    os.mkfifo("pipe")
    assert fault({"discount": 1, "log": {"file": name}}).code == "unreadable-file"


def test_a_table_that_unzips_past_the_limit_is_refused(log, monkeypatch):
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", 2**20)
    assert fault(log(gzip.compress(b"0" * 2**26, 1))).code == "too-large"
