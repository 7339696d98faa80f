import numpy as np
import polars as pl
import pytest

import spec_rl
from support import codes, episodes, fault

STAY = {"wait": 0.5, "call": 0.75}
"""The chance that a customer stays another month. A month pays 10, and a call costs 1 and takes 5 minutes."""
MEASURES = {"months": 1, "same": "paid", "calling": {"ratio": ["minutes", "1"]}}


def customers(count, seed=0, longest=1_000):
    random, rows = np.random.default_rng(seed), []
    for customer in range(count):
        for _ in range(longest):
            calls = random.random() < 0.5
            left = random.random() > STAY[action := "call" if calls else "wait"]
            rows.append((customer, "member", action, 10 - calls, 5 * calls, left, 0.5))
            if left:
                break
    titles = ["episode", "state", "action", "Paid", "Minutes", "terminated", "propensity"]
    return pl.DataFrame(rows, titles, orient="row")


def spec_of(table, **settings):
    table.write_csv("log.csv")
    return {"discount": 1, "log": {"file": "log.csv", "columns": {"reward": "paid"}}, "measures": MEASURES, **settings}


def holds(ends, truth):
    return ends[0] < truth < ends[1]


def test_whole_episodes_give_their_plain_means(write):
    table = customers(500)
    result = spec_rl.solve(spec_of(table))
    assert result.measures == pytest.approx(
        {"months": len(table) / 500, "same": result.start_value, "calling": table["Minutes"].mean()}
    )
    assert holds(result.measure_intervals["months"], 8 / 3) and holds(result.measure_intervals["calling"], 2.5)
    assert result.to_frame()["start_months_low"][0] == result.measure_intervals["months"][0]


@pytest.mark.parametrize("settings", [{}, {"policy": {"member": "call"}}, {"algorithm": "optimal"}, {"horizon": 4}])
def test_cut_episodes_are_measured_as_the_value_is(write, settings):
    result = spec_rl.solve(spec_of(customers(1_500, longest=3), **settings))
    assert result.measures["same"] == pytest.approx(result.start_value)
    assert result.measure_intervals["same"] == pytest.approx(result.start_interval)
    truth = 4 if {"policy", "algorithm"} & settings.keys() else 8 / 3 * (1 - 0.625 ** settings.get("horizon", np.inf))
    assert holds(result.measure_intervals["months"], truth)


def test_named_policies_have_intervals_and_verdicts(write):
    named = {"always": {"member": "call"}, "never": {"member": "wait"}}
    always, never = spec_rl.solve(spec_of(customers(3_000), policies=named)).policies.values()
    assert (always["verdict"], never["verdict"]) == ("better", "worse")
    assert holds(always["start_interval"], 36) and holds(never["measure_intervals"]["months"], 2)
    assert always["loss"] == 0 and never["loss"] == pytest.approx(always["start_value"] - never["start_value"])


def test_the_long_run_of_a_log():
    result = spec_rl.solve(
        episodes(" -> ".join(["a+1", "b+0", "b+0"] * 60 + ["a"]), criterion="average", measures={"m": "state == 'b'"}),
        "policy-evaluation",
    )
    assert result.measures == pytest.approx({"m": 2 / 3})


def test_next_state_needs_no_column_and_terminal_rows_do_not_count(write):
    write("l.csv", "episode,state,reward,units\n1,a,0,1\n1,won,,7\n2,a,0,3\n2,lost,,\n")
    spec = {"discount": 1, "log": {"file": "l.csv", "terminal": ["won", "lost"]}}
    result = spec_rl.solve(spec | {"measures": {"wins": "next_state == 'won'", "sold": "units"}})
    assert result.measures == {"wins": 0.5, "sold": 2} and "terminal-reward" in codes(result.diagnostics)
    write("l.csv", "episode,state,reward,units\n1,a,0,\n1,won,,\n2,a,0,3\n2,lost,,\n")
    blank = fault(spec | {"measures": {"sold": "units"}})
    assert (blank.code, blank.line, blank.column) == ("blank-cell", 2, 4)


def test_amounts_follow_their_rows(write):
    write(
        "l.csv", "episode,step,state,reward,x,keep\n2,2,a,0,8,1\n1,2,a,0,2,1\n1,3,a,0,99,0\n2,1,a,0,4,1\n1,1,a,1,1,1\n"
    )
    log = {"file": "l.csv", "ending": "terminated", "where": "keep", "let": {"twice": "2 * x"}}
    assert spec_rl.solve({"discount": 0.5, "log": log, "measures": {"m": "twice"}}).measures == {"m": 10}


def test_the_commands(write):
    table = customers(2_000)
    spec = spec_of(table, policies={"always": {"member": "call"}})
    logged, best = (spec_rl.forecast(spec, policy=name).to_dict() for name in (None, "best"))
    assert logged["steps"] == pytest.approx(len(table) / 2_000) and holds(logged["intervals"]["steps"], 8 / 3)
    assert holds(best["intervals"]["occupancy"]["member"], 4) and best["endings"] == pytest.approx({"(end)": 1})
    actions = spec_rl.explain(spec, "member", policy="always").actions
    assert list(actions) == ["call", "wait"] and actions["call"].seen == (table["action"] == "call").sum()
    played = spec_rl.simulate(spec, policy="always")
    assert played.measures["calling"].mean == 5 and played.total.mean == pytest.approx(9 * best["steps"], rel=0.04)
    spec_rl.export(spec, "counted.toml")
    assert spec_rl.solve("counted.toml").measures["months"] == pytest.approx(best["steps"])


def test_simulated_rewards_keep_their_spread():
    assert set(spec_rl.simulate(episodes("a+1 -> end", "a+9 -> end")).totals) == {1, 9}


def test_what_the_log_never_shows_is_not_an_ending(write):
    write("l.csv", "episode,state,reward,next_state,terminated\n1,a,1,,1\n2,a,1,b,0\n")
    spec = {"discount": 1, "log": {"file": "l.csv"}}
    for question in (spec_rl.forecast, spec_rl.simulate):
        with pytest.raises(spec_rl.SpecError, match='never shows, in "b"'):
            question(spec)
    assert (
        "unknown-values" in codes(spec_rl.export(spec, "e.csv").diagnostics) and "b" not in pl.read_csv("e.csv")["from"]
    )
