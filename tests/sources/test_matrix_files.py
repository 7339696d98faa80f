"""A whole file as a matrix."""

import numpy as np
import pandas as pd
import pytest

from spec_rl import SpecError
from spec_rl.sources.tables.matrix import read_matrix

VALUES = [[0.25, 0.75], [1, 0]]
AB, NUMBERED = ["a", "b"], ["0", "1"]


def read(folder, text):
    (folder / "m.csv").write_text(text, encoding="utf-8")
    return read_matrix("m.csv", folder, ("key",))


@pytest.mark.parametrize("title", ["", "Moves in the year\n\n"])
@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("0.25,0.75\n1,0\n", None, None),
        ("0,25;0,75\n\n1;0", None, None),
        ("   2.5e-01   7.5e-01\n   1.0e+00   0.0e+00\n", None, None),
        ("# moves\n0,25 0,75\n1 0\n", None, None),
        ('"a" "b"\n"a" 0.25 0.75\n"b" 1 0\n', AB, AB),
        (pd.DataFrame(VALUES).to_string(), NUMBERED, NUMBERED),
        ("0.25, 0.75\n1, 0\n", None, None),
        (",a,b\nStage 1,0.25,0.75\nStage 2,1,0\n", ["Stage 1", "Stage 2"], AB),
        ("\ta\tb\nStage 1\t0.25\t0.75\nStage 2\t1\t0\n", ["Stage 1", "Stage 2"], AB),
        (",,\n,25%,3/4,\n,1,0,\n", None, None),
        (",a,b\na,0.25,0.75\nb,1,0\n", AB, AB),
        ('"from"\t"a"\t"b"\n"a"\t"0,25"\t"0,75"\n"b"\t1\t0\n', AB, AB),
        ("a,b\na,0.25,0.75\nb,1,0\n", AB, AB),
        ("a,b\n0.25,0.75\n1,0\n", None, AB),
        ("a,0.25,0.75\nb,1,0\n", AB, None),
        (",0,1\n0,0.25,0.75\n1,1,0\n", NUMBERED, NUMBERED),
        ("from,0,1\n0,0.25,0.75\n1,1,0\n", NUMBERED, NUMBERED),
        ("from,0,dead\n0,0.25,0.75\ndead,1,0\n", ["0", "dead"], ["0", "dead"]),
        (",0.5,1.5\n0.5,0.25,0.75\n1.5,1,0\n", ["0.5", "1.5"], ["0.5", "1.5"]),
    ],
)
def test_labels_are_told_from_numbers(tmp_path, title, text, rows, columns):
    matrix = read(tmp_path, title + text)
    assert (matrix.values.tolist(), matrix.rows, matrix.columns) == (VALUES, rows, columns)


def test_a_blank_is_nan(tmp_path):
    np.testing.assert_equal(read(tmp_path, ",2,\n3,NA,4\n").values, [[np.nan, 2, np.nan], [3, np.nan, 4]])


def test_parquet_keeps_the_labels_of_a_frame(tmp_path):
    pd.DataFrame(VALUES, AB, AB).to_parquet(tmp_path / "m.parquet")
    matrix = read_matrix("m.parquet", tmp_path, ())
    assert (matrix.values.tolist(), matrix.rows, matrix.columns) == (VALUES, AB, AB)


@pytest.mark.parametrize(
    ("text", "code", "line", "column"),
    [
        ("0.5,0.x,0.2\n1,0,0\n", "invalid-cell", 1, 2),
        ("Title\n\n,a,b\na,1,0\n\nb,one,0\n", "invalid-cell", 6, 2),
        ("0.5 0.5\n    1\n", "invalid-cell", 2, 1),
        (",a,a\na,1,0\n", "invalid-matrix", 1, 3),
        (",a,b\na,1,0\n,0,1\n", "blank-cell", 3, 1),
        ("size,1,2\nlow,3,4\nhigh,5,6\n", "invalid-matrix", 1, 1),
        (",5,7\n5,,3\n7,3,\n", "invalid-matrix", 1, 1),
        ("a,b\nc,d\n", "empty-table", None, None),
        (",,\n", "empty-table", None, None),
    ],
)
def test_a_fault_is_located(tmp_path, text, code, line, column):
    with pytest.raises(SpecError) as caught:
        read(tmp_path, text)
    assert [(one.code, one.line, one.column) for one in caught.value.diagnostics] == [(code, line, column)]


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ","), (" ", "."), (" ", ",")])
@pytest.mark.parametrize("labelled", [False, True])
def test_a_frame_comes_back_as_it_was_saved(tmp_path, separator, decimal, labelled):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 4)).round(2))
    matrix = read(tmp_path, frame.to_csv(sep=separator, decimal=decimal, header=labelled, index=labelled))
    assert matrix.values.tolist() == frame.to_numpy().tolist()
    assert (matrix.rows, matrix.columns) == ((list("01234"), list("0123")) if labelled else (None, None))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Year 2024\n1 2 3\n4 5 6\n", [[1, 2, 3], [4, 5, 6]]),
        ("Exported,2024\n\n,a,b\na,1,0\n", [[1, 0]]),
        ("Costs\na,1\nb,2\n", [[1], [2]]),
        (",cost\na,1\nb,2\n", [[1], [2]]),
    ],
)
def test_a_short_title_is_neither_labels_nor_numbers(tmp_path, text, values):
    assert read(tmp_path, text).values.tolist() == values
