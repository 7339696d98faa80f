"""`let`, `where`, `bin` and a condition for `terminal`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import spec_rl
from support import answer, codes, fault, faults


@pytest.fixture
def log(write):
    def spec(text, parameters=None, **keys):
        keys = keys if "terminal" in keys or "one_step" in keys else {"ending": "terminated"} | keys
        file = write("log.csv", text.replace(" ", "\n").replace("~", " "))
        return {"discount": 1, "parameters": parameters or {}, "log": {"file": file, **keys}}

    return spec


def steps(spec):
    found = spec_rl.load(spec).log
    return [(found.states[state], reward) for state, reward in zip(found.state, found.reward)]


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "two files", "frame"])
def test_formulas_agree_with_pandas(write, form):
    rng, rows = np.random.default_rng(0), 300_000 if form == "csv" else 2_000
    raw = pd.DataFrame(
        {
            "Customer": rng.integers(rows // 5, size=rows),
            "Visit": rng.permutation(rows),
            "Age": rng.integers(18, 80, rows),
            "Channel": rng.choice(["web", "shop", "test"], rows),
            "Unit Price ($)": rng.uniform(1, 20, rows).round(2),
        }
    )
    keys = {
        "ending": "terminated",
        "where": "channel != 'test' and visit >= 10",
        "let": {"band": "bin(age, [40, 60])", "cost": "2 if channel == 'web' else 1", "reward": "unit_price - cost"},
        "columns": {"episode": "customer", "step": "visit", "state": ["band", "channel"]},
    }
    frame = pl.DataFrame(raw.to_dict("list"))
    if form == "frame":
        spec = spec_rl.Problem(spec_rl.read_log(raw, **keys), 1)
    else:
        writers = {"parquet": pl.DataFrame.write_parquet, "jsonl": pl.DataFrame.write_ndjson}
        for at, part in enumerate([frame[:700], frame[700:]] if form == "two files" else [frame]):
            writers.get(form, pl.DataFrame.write_csv)(part, f"{at}.{form}")
        spec = {"discount": 1, "log": {"file": f"*.{form}", **keys}}

    kept = raw[(raw.Channel != "test") & (raw.Visit >= 10)].sort_values("Visit", ascending=False)
    band = pd.cut(kept.Age, [0, 40, 60, 200], right=False, labels=["<40", "40-60", "60+"]).astype(str)
    later = (kept["Unit Price ($)"] - 1 - (kept.Channel == "web")).groupby(kept.Customer).cumsum()
    kept = kept.assign(state="band=" + band + ",Channel=" + kept.Channel, later=later)
    expected = kept.drop_duplicates(["Customer", "state"], keep="last").groupby("state").later.mean()
    assert answer(spec)["values"] == pytest.approx(expected.to_dict())


@pytest.mark.parametrize(
    ("cells", "formula", "expected"),
    [
        ("39.9 40 59 60", "bin(x, [40, 60])", ["<40", "40-60", "40-60", "60+"]),
        ("0.3 0.29", "bin(x - 0.2, [0.1])", ["0.1+", "<0.1"]),
        ("-3 0", "bin(x, [-1, 1 / 2])", ["<-1", "-1-0.5"]),
        ("5 25", "bin(x, edges)", ["<10", "20+"]),
        ("5 25", "'young' if bin(x, edges) == '<10' else 'old'", ["young", "old"]),
        ("7 25", "x // 10", ["0", "2"]),
        ("1 2", "x / 2", ["0.5", "1"]),
        ("a b", "x", ["a", "b"]),
        ("a b c", "x if x in ('a', 'b') else 'other'", ["a", "b", "other"]),
        ("007 7", "x == '007'", ["1", "0"]),
        ("it\u2019s no", '''x == "it's"''', ["1", "0"]),
        ("yes No", "not x", ["0", "1"]),
        ("$4 25%", "4 * x", ["16", "1"]),
        (" 3 NA", "0 if x == '' else x", ["0", "3", "0"]),
    ],
)
def test_a_computed_state(log, cells, formula, expected):
    text = "reward,x " + " ".join(f"1,{cell}" for cell in cells.split(" "))
    spec = log(text, {"edges": [10, 20]} if "edges" in formula else {}, one_step=True, let={"state": formula})
    assert [state for state, _ in steps(spec)] == expected


def test_bin_works_in_rules_too():
    rules = {"state": {"x": "0..2"}, "reward": "bin(x, [1, 2]) == '1-2'"}
    assert list(answer({"discount": 0, "rules": rules})["values"].values()) == [0, 1, 0]


def test_the_header_is_the_line_with_the_formulas_columns(log):
    spec = log("Sales~report  a;b 1,5;2", {"fee": 1}, one_step=True, let={"state": "b", "reward": "a - fee"})
    assert steps(spec) == [("2", 0.5)]


def test_dropped_rows_leave_no_trace(log):
    text = "episode,state,action,x,kind 1,10,go,1,ok 1,junk,debug,?,test ,,,oops,test 1,9,go,2,ok"
    found = spec_rl.load(log(text, where="kind != 'test' and x > 0", let={"reward": "x"})).log
    assert (list(found.states), list(found.actions), list(found.reward)) == (["9", "10"], ["go"], [1, 2])


def test_only_where_uses_a_column(log):
    assert steps(log("x 1 2 3", one_step=True, where="x > 1", let={"state": "'a'", "reward": 1})) == [("a", 1)] * 2


def test_a_closing_row_may_leave_a_formulas_cells_blank(log):
    assert steps(log("episode,state,x 1,a,2 1,z,", terminal=["z"], let={"reward": "2 * x"})) == [("a", 4)]


@pytest.mark.parametrize(
    ("row", "keys", "code", "column"),
    [
        ("1,a,1,,ok", {"let": {"reward": "x + y"}}, "blank-cell", 4),
        ("1,a,1,two,ok", {"let": {"reward": "x + y"}}, "invalid-cell", 4),
        ("1,a,1,0,ok", {"let": {"reward": "1 / y"}}, "undefined-value", 4),
        (
            "1,a,1,,ok",
            {"let": {"reward": "x", "b": "bin(y, [1])"}, "columns": {"state": ["state", "b"]}},
            "blank-cell",
            4,
        ),
        ("1,a,1,,ok", {"let": {"reward": "x", "id": "y"}, "columns": {"episode": "id"}}, "blank-cell", 4),
        ("1,a,1,,ok", {"let": {"reward": "x", "terminated": "y > 5"}}, "blank-cell", 4),
        ("1,,1,1,ok", {"let": {"reward": "x"}}, "blank-cell", 2),
        ("1,a,1,1,", {"let": {"reward": "x"}}, "blank-cell", 5),
        ("1,a,1,two,ok", {"let": {"reward": "x"}, "where": "y > 0"}, "invalid-cell", 4),
        ("1,a,1,two,ok", {"let": {"reward": "x"}, "where": "y != ''"}, "invalid-cell", 4),
    ],
)
def test_a_faulty_cell_is_reported_where_it_is(log, row, keys, code, column):
    text = f"episode,state,x,y,kind 1,a,1,1,test  1,a,1,1,ok {row} 1,a,1,1,ok"
    found = fault(log(text, **{"where": "kind != 'test'"} | keys))
    assert (found.code, found.line, found.column) == (code, 5, column)


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"where": "unit_prise > 0"}, "unknown-name", '"unit_price"'),
        ({"where": "state == a"}, "unknown-name", "in quotes"),
        ({"where": "state = 'a'"}, "invalid-formula", "=="),
        ({"where": ""}, "invalid-formula", "not a formula"),
        ({"where": "state"}, "invalid-formula", "is a name"),
        ({"where": "reward > 9"}, "empty-table", "keeps no row"),
        ({"where": "1 / 0"}, "undefined-value", "divides by zero"),
        ({"where": "state * 2"}, "invalid-cell", "not a number"),
        ({"where": "reward > 0", "parameters": {"reward": 1}}, "invalid-name", "the parameter"),
        ({"let": {"reward": "2 * reward"}}, "invalid-name", "also the column"),
        ({"let": {"a b": "1"}}, "invalid-name", "cannot be written"),
        ({"let": {"a": "b", "b": "a"}}, "circular-definition", "a -> b -> a"),
        ({"let": {"a": "bin(reward, [2, 1])"}}, "invalid-formula", "rise"),
        ({"let": {"a": "bin(reward, [])"}}, "invalid-formula", "rise"),
        ({"let": {"a": "bin(reward, [unit_price])"}}, "invalid-formula", "Only parameters"),
        ({"let": {"a": "state"}, "columns": {"reward": "a"}}, "invalid-formula", "needs numbers"),
        ({"terminal": "gone"}, "unknown-name", 'terminal = ["gone"]'),
        ({"where": "bin(reward, [2]) == 'low'"}, "unknown-name", '"<2", "2+"'),
        ({"terminal": 3}, "invalid-value", "list"),
    ],
)
def test_a_faulty_formula(log, keys, code, words):
    found = fault(log("episode,state,reward,Unit~Price 1,a,1,2", **keys))
    assert (found.code, words in found.message) == (code, True), found


@pytest.mark.parametrize("keys", [{"where": "1"}, {"let": {"a": 1}}, {"terminal": "end"}])
def test_formulas_need_a_file(keys):
    assert codes(faults({"discount": 1, "log": {"episodes": ["A+1 -> end"], **keys}})) == ["conflicting-keys"]


def test_a_name_that_never_occurs_is_a_warning(log):
    (found,) = spec_rl.load(log("episode,state,reward,kind 1,a,1,Test", where="kind != 'test'")).diagnostics
    assert (found.severity, found.code, '"Test"' in found.message) == ("warning", "unknown-name", True)


def test_dropping_the_row_that_ends_an_episode_is_noticed(log):
    text = "state,reward,terminated,run a,1,1,1 a,2,0,2 a,3,1,3 a,4,1,1"
    assert codes(spec_rl.load(log(text, where="run == 1")).diagnostics) == []
    assert codes(spec_rl.load(log(text, where="run < 3")).diagnostics) == ["broken-episode"]


@pytest.mark.parametrize(
    ("text", "keys", "condition", "listed"),
    [
        ("episode,state,reward 1,2,1 1,0, 2,2,3 2,-1,", {}, "state <= 0", [0, -1]),
        ("episode,state,reward,next_state 1,2,1,0 2,2,3,2 2,2,3,-1", {}, "state <= 0", [0, -1]),
        ("episode,state,reward,next_state 1,a,1,z 2,a,3,a", {}, "state != 'a'", ["z"]),
        ("episode,state,reward,next_state 1,a,1,z 2,a,3,a", {}, "state == 'z'", ["z"]),
        ("episode,age,reward 1,70,1 1,95,", {"let": {"state": "bin(age, [90])"}}, "age >= 90", ["90+"]),
        (
            "episode,age,later,reward 1,70,95,1",
            {"let": {"state": "bin(age, [90])", "next_state": "bin(later, [90])"}},
            "state == '90+'",
            ["90+"],
        ),
    ],
)
def test_a_condition_for_terminal_is_like_a_list(log, text, keys, condition, listed):
    found, expected = (spec_rl.load(log(text, terminal=given, **keys)) for given in (condition, listed))
    assert answer(found)["values"] == answer(expected)["values"]
    assert (list(found.log.terminal), found.diagnostics) == (list(expected.log.terminal), expected.diagnostics)


@pytest.mark.parametrize(
    "text", ["episode,state,reward,left 1,a,1,0 1,a,2,1", "episode,state,reward,left,next_state 1,a,1,0,z"]
)
def test_terminal_is_a_condition_on_the_state(log, text):
    assert "let = { terminated" in fault(log(text, terminal="left")).message
    assert spec_rl.load(log(text, let={"terminated": "left"})).log.columns["terminated"] == "terminated"
