"""A system's export, with times, silences and mixed letter case."""

import datetime

import numpy as np
import polars as pl
import pytest

import spec_rl
from support import codes, fault


def invoices():
    """Each week an open invoice is paid (20%), or is given up with no flag (20%). So it is worth 10 / 2."""
    random, rows = np.random.default_rng(1), []
    for invoice in range(3000):
        for week in range(random.integers(30), 30):
            luck = random.random()
            day = datetime.date(2025, 1, 6) + datetime.timedelta(weeks=week)
            rows.append((invoice, day, "open", 10 * (luck < 0.2), luck < 0.2))
            if luck < 0.4:
                break
    return pl.DataFrame(rows, ["episode", "step", "state", "reward", "terminated"], orient="row")


def spec(file, **keys):
    return {"discount": 1, "log": {"file": file, **keys}}


@pytest.mark.parametrize("as_file", [True, False])
def test_episodes_that_go_quiet_must_be_explained(write, as_file):
    file = write("a.csv", invoices().write_csv()) if as_file else invoices()
    assert fault(spec(file)).code == "missing-ending"
    low, high = spec_rl.solve(spec(file, ending="lapsed")).start_interval
    assert low < 5 < high < low + 0.5
    assert spec_rl.solve(spec(file, ending="truncated")).start_value == pytest.approx(10)


def test_a_lapse_needs_times():
    assert fault(spec(invoices().drop("step"), ending="lapsed")).code == "conflicting-keys"


def test_a_frame_takes_measures_and_named_policies():
    frame = pl.DataFrame({"state": "a", "action": ["x", "y"] * 20, "reward": [1, 3] * 20, "Hours": [2, 5] * 20})
    asked = {"measures": {"hours": "hours"}, "policies": {"only y": {"a": "y"}}}
    for table in (frame, frame.to_pandas()):
        result = spec_rl.solve(spec(table, one_step=True) | asked)
        assert result.measures == {"hours": 3.5} and result.policies["only y"]["measures"] == {"hours": 5}
    assert "a data frame" in spec_rl.report(spec(frame, one_step=True)).html
    problem = spec_rl.Problem(spec_rl.read_log(frame, one_step=True), 1)
    assert spec_rl.simulate(problem, episodes=5, policy={"a": "y"}).total.mean == 3


ROWS = "kind,reward,Opened,Closed\nNew,1,{},{}\nNEW,3,{},{}\nold,8,{},\n"
DAYS = [datetime.date(2025, *day) for day in ((1, 30), (2, 1), (3, 1), (3, 13), (3, 20))]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%B %d %Y", "%m/%d/%y"])
def test_dates_can_be_compared_and_subtracted(write, spelling):
    file = write("a.csv", ROWS.format(*(day.strftime(spelling) for day in DAYS)))
    keys = {"one_step": True, "let": {"state": "lower(kind)"}}
    later = spec_rl.solve(spec(file, where="opened >= '2025-03-01'", **keys))
    assert later.to_dict()["values"] == {"new": 3, "old": 8}
    days = spec_rl.solve(spec(file, where="closed != ''", **keys) | {"measures": {"days": "closed - opened"}})
    assert (days.measures, days.to_dict()["values"], days.diagnostics) == ({"days": 7}, {"new": 2}, [])


def test_a_date_that_may_be_either_way_round_is_refused(write):
    file = write("a.csv", "state,reward,day\na,1,02/03/2025\n")
    assert "day or the month" in fault(spec(file, one_step=True, where="day > '2025-01-01'")).message


def test_a_condition_that_drops_endings_is_warned_of(write):
    file = write("a.csv", "episode,state,reward,terminated,kind\n1,a,1,0,x\n1,a,5,1,y\n2,a,1,1,x\n3,a,2,1,z\n")
    assert "broken-episode" in codes(spec_rl.solve(spec(file, where="kind != 'y'")).diagnostics)
    assert "broken-episode" not in codes(spec_rl.solve(spec(file, where="kind != 'z'")).diagnostics)


@pytest.mark.parametrize(
    ("row", "code"),
    [("a,1,45000", "invalid-formula"), ("a,1,soon", "invalid-formula"), (",1,2025-02-01", "blank-cell")],
)
def test_a_formula_says_what_its_column_lacks(write, row, code):
    file = write("a.csv", f"kind,reward,day\n{row}\n")
    assert fault(spec(file, one_step=True, where="day > '2025-01-01'", let={"state": "lower(kind)"})).code == code


def test_a_mistyped_year_does_not_move_the_end_of_the_recording():
    typo = invoices().head(1).with_columns(episode=pl.lit(-1, pl.Int64), step=datetime.date(2035, 1, 1))
    low, high = spec_rl.solve(spec(pl.concat([invoices(), typo]), ending="lapsed")).start_interval
    assert low < 5 < high


def test_a_few_who_come_back_after_long_gaps_show_that_silence_is_no_lapse():
    start = datetime.date(2025, 1, 6)
    weeks = [(one, week) for one in range(80) for week in range(0, 60, 1 if one % 4 else 40)]
    rows = [(one, start + datetime.timedelta(weeks=week), "a", 1, False) for one, week in weeks]
    log = pl.DataFrame(rows, ["episode", "step", "state", "reward", "terminated"], orient="row")
    assert spec_rl.solve(spec(log) | {"discount": 0.5}).start_value == pytest.approx(2)


@pytest.mark.parametrize("as_pandas", [False, True])
def test_a_quoted_date_is_a_date_wherever_it_stands(as_pandas):
    frame = pl.DataFrame({"opened": DAYS[:3], "reward": [1, 2, 4]})
    frame, state = frame.to_pandas() if as_pandas else frame, {"state": "bin(opened, ['2025-02-01'])"}
    asked = spec(frame, one_step=True, let=state, where="opened != '2025-03-01'")
    result = spec_rl.solve(asked | {"measures": {"age": "opened - '2025-01-30'"}})
    assert (result.to_dict()["values"], result.measures) == ({"<2025-02-01": 1, "2025-02-01+": 2}, {"age": 1})
    assert fault(spec(frame, one_step=True, let=state, where="opened > 2026")).code == "invalid-formula"
