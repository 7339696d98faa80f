import os
from pathlib import Path

import polars as pl
import pytest

from spec_rl.output import tables
from support import ROOMS, SPECS, run, run_json

FIELDS = "spec algorithm options sweep values q policy best_actions q_percent paths start_value start_interval gain"
FIELDS += " gains stages error_bound intervals visits grade curve baseline log"
FIELDS += " measures measure_intervals policies mix shadow_prices trace findings"
NAMES = (
    'discount = 0.5\n[model]\nedges = [{ from = "=1+1\\u001b[2J", to = -1, action = "@go", reward = 1 }, { from'
    " = -1, to = -1 }]\n"
)


@pytest.mark.parametrize("name", ["rooms", "two-episodes", "seat-pricing", "machine-replacement"])
def test_json_always_has_the_same_fields(name):
    status, report = run_json("solve", SPECS / f"{name}.toml")
    assert status == 0 and list(report) == ["format", "results", "diagnostics"]
    assert all(list(result) == FIELDS.split() for result in report["results"])


def test_json_is_printed_on_failure_too():
    status, report = run_json("solve", "missing.toml")
    assert (status, report["results"]) == (1, [])
    assert list(report["diagnostics"][0]) == ["severity", "code", "message", "file", "line", "column"]


def test_set_reaches_every_algorithm_that_has_the_option():
    _, report = run_json(
        "solve", ROOMS, "-a", "optimal", "-a", "q-learning", "--set", "algorithm.seed=4", "--set", "discount=0.5"
    )
    assert [(one["options"].get("seed"), one["values"]["5"]) for one in report["results"]] == [(None, 200), (4, 200)]
    assert "seed" in run("solve", ROOMS, "-a", "optimal", "--set", "algorithm.seed=4").stderr


def test_a_spec_on_standard_input():
    assert "Start value: 436.667" in run("solve", "-", stdin=Path(ROOMS).read_text()).stdout


@pytest.mark.parametrize(
    "arguments", [["solve"], ["solve", ROOMS, "--set", "x"], ["solve", ROOMS, "-o", "a.xlsx"], ["slove"]]
)
def test_wrong_usage(arguments):
    assert run(*arguments).exit_code == 2


@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("inventory", ["stock 0..", " - stock", "The spec's policy earns", "--output FILE"]),
        ("car-rental", ["with first down and second across"]),
        ("four-by-three", [" →  →  →  G"]),
        ("cliff-walking", ["value error", "policy loss", "while learning"]),
        ("machine-replacement", ["wear=3: decision=replace -> decision=keep"]),
    ],
)
def test_text_takes_the_shape_of_the_problem(name, shows):
    text = run("solve", SPECS / f"{name}.toml").stdout
    assert all(part in text for part in shows) and len(text.splitlines()) < 70


def test_names_stay_text_in_a_terminal_and_a_spreadsheet(write):
    finished = run("solve", write("a.toml", NAMES), "-o", "a.csv", "--trace")
    assert "\x1b" not in finished.stdout and "=1+1\\x1b[2J" in finished.stdout
    assert pl.read_csv("a.csv", infer_schema=False).select("state", "action").rows() == [
        ("'=1+1\x1b[2J", "'@go"),
        ("-1", "-1"),
    ]


def test_a_table_has_a_column_for_each_variable_stage_and_swept_key(write):
    run("solve", SPECS / "seat-pricing.toml", "--set", 'sweep={"discount" = [0.5, 1]}', "-o", "a.parquet")
    table = pl.read_parquet("a.parquet")
    assert table.columns == ["algorithm", "discount", "stage", "state", "seats", "value", "action", "tier"]
    assert len(table) == 2 * 60 * 21


def test_a_logs_table_has_intervals_and_counts_and_no_zero_for_the_unknown(write):
    write("log.csv", "episode,state,action,reward,terminated\n1,a,x,1,1\n2,a,x,3,1\n3,b,x,1,0\n3,c,,,0\n")
    write("a.toml", 'discount = 1\nalgorithm = ["first-visit-mc", "optimal"]\n[log]\nfile = "log.csv"')
    assert run("solve", "a.toml", "-o", "out.csv").exit_code == 0
    table = pl.read_csv("out.csv")
    assert table["value"].to_list() == [2, None, None] * 2
    assert (table["low"][0], table["visits"][0], table["count"][3]) == (pytest.approx(-10.7062, rel=0.01), 2, 2)


@pytest.mark.parametrize("target", ["e.csv", "link.csv", "a.json"])
def test_an_input_is_never_overwritten(target, write):
    write("e.csv", "from,to,reward\na,a,1\n")
    os.symlink("e.csv", "link.csv")  # noqa: PTH211
    write("a.json", '{"discount": 0.5, "model": {"edges": "e.csv"}}')
    before = Path(target).read_bytes()
    assert "an input" in run("solve", "a.json", "-o", target).stderr
    assert Path(target).read_bytes() == before


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_earlier_file_whole(failure, status, write, monkeypatch, tmp_path):
    def fail(results, file):
        file.write(b"half")
        raise failure

    monkeypatch.setattr(tables, "_write_csv", fail)
    assert run("solve", ROOMS, "-o", write("out.csv", "earlier")).exit_code == status
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "earlier"}


@pytest.mark.parametrize("kind", ["model", "log", "grid", "rules"])
@pytest.mark.parametrize("name", ["a.toml", "a.json"])
def test_a_starter_passes_its_own_check_and_overwrites_nothing(kind, name, write):
    assert run("new", kind, name).exit_code == 0
    assert run("check", name).exit_code == 0
    write(name, "mine")
    assert run("new", kind, name).exit_code == 2 and Path(name).read_text() == "mine"


def test_setting_a_parameter_that_nothing_uses_is_an_error():
    finished = run("solve", SPECS / "gambler.toml", "--set", "parameters.head=0.5")
    assert finished.exit_code == 1 and 'Did you mean "heads"' in finished.stderr
