"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import io
import json
import os
from pathlib import Path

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
    "one windows byte in utf-8": (CLEAN + "3,1,caf").encode("utf-8-sig") + b"\xe9,4\n",
    "a line break in a header cell": CLEAN.replace("\n", ",x\n").replace(",x", ',"long\nnotes"', 1),
    "a title that leaves a quote open": '"Visits\n' + CLEAN.replace("episode", '"episode"'),
    "a header that starts like zlib": "".join(f"x^2,{line}\n" for line in CLEAN.splitlines()),
    "a trailing minus": CLEAN.replace("-0.5", "0.5-"),
    "inch marks": CLEAN.replace("\n", ',12" pipe\n'),
    "paired quotes after backslashes": CLEAN.replace("\n", ',"say \\"hi\\", then go"\n'),
    "an address over two lines": CLEAN.replace("\n", ',"To ""Al"":\n\n12, High St, Ely, Cambs, UK"\n').replace(
        '"To ""Al"":\n\n12, High St, Ely, Cambs, UK"', "notes", 1
    ),
    "json lines with a byte-order mark": FRAME.write_ndjson().encode("utf-8-sig"),
    "wide integers": parquet(FRAME.cast({"episode": pl.Int128, "step": pl.Int128})),
    "spaces": CLEAN.replace(",", " "),
    "aligned under a title": "The state and reward\n\n" + CLEAN.replace(",", " \t  ").replace("\n", "  \r\n   "),
    "a title that names the columns": "episode step state reward\n" + CLEAN,
    "spaces from numpy": "# " + CLEAN.replace(",", " "),
    "spaces from pandas": FRAME.to_pandas().to_string(),
    "spaces inside quotes": CLEAN.replace(",", "  ").replace("\n", ' "a  b"\n'),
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
        ("20240301T100001Z", "20240301T100002Z"),
        ("20240301T1100+0200", "20240301T100002.5Z"),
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
        (b"PK\x03\x04\x00\x00\x81\x8d", "Save it as .xlsx", (None, None)),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged", (None, None)),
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


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "notes",
    [
        ['"12\\" pipe"', "x", '"3\\" nail"'],
        ['"12\\""', "x", '"3\\""'],
        ['"big', "x", '"small'],
        ['"big', "x", '"small"'],
        ['"big', "x", '12"'],
        ['"big, red', "x", '1, 12"'],
        ['"', "x", '"'],
        ['12" pipe', '"a, b"', '3" nail'],
        ['"never closed', "x", "y"],
        ['"a,"b', "x", "y"],
    ],
)
def test_a_stray_quote_is_refused_at_its_line(log, notes, newline):
    rows = [f"{episode},a,1,{note}" for episode, note in enumerate(['"two\nlines"', *notes, "z"])]
    found = fault(log("\n".join(["episode,state,reward,note", *rows]).replace("\n", newline)))
    assert "quote" in found.message and found.line == 4


def test_inch_marks_are_part_of_a_name_and_move_no_line(log):
    content = 'episode,state,reward\n1,12" pipe,1\n2,x,2\n3,3" nail,3\n'
    assert answer(log(content))["values"] == {'12" pipe': 1, "x": 2, '3" nail': 3}
    assert fault(log(content.replace("x,2", "x,two"))).line == 3


@pytest.mark.parametrize("name", ["Ã©", "한국어", "ǅ͸ȸ", "naïve\u0085x"])
def test_valid_utf8_is_read_as_it_is(log, name):
    assert answer(log(f"episode,state,reward\n1,{name},1\n"))["values"] == {name: 1}


@pytest.mark.parametrize("name", ["t.parquet.csv", "t.jsonl.csv", "~/e.csv"])
def test_a_files_name_misleads_nothing(log, name):
    Path("~").mkdir()
    assert answer(log(CLEAN, name))["values"] == VALUES


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_json_keys_are_those_of_the_rows_themselves(log):
    row = {"episode": 1, "état": "a", "reward": 1, "info": {"step": 7, "truncated": True}, "note": '"action": 1'}
    spec = log(json_lines(row, row))
    spec["log"]["columns"] = {"state": "état"}
    found = answer(spec)
    assert found["values"] == {"a": 2} and set(found["log"]["columns"]) == {"episode", "state", "reward"}


def test_a_json_key_may_first_appear_on_the_last_line(log):
    rows = [{"episode": n, "state": "a", "reward": 1, "info": {"Truncated": "x" * 500}} for n in range(3000)]
    found = answer(log(json_lines(*rows, {"episode": -1, "state": "a", "reward": None, "Truncated": True})))
    assert found["log"]["truncated"] == 1


@pytest.mark.parametrize(("row", "says"), [("1 2 4", "short of a cell"), ("1 2 New York 4", "more cells")])
def test_spaces_never_shift_a_cell_into_another_column(log, row, says):
    found = fault(log(f"episode step state reward\n1 1 a 2\n\n{row}\n2 1 a 1\n"))
    assert found.line == 4 and says in found.message
