import json
import math
from pathlib import Path

import polars as pl
import pytest
import tomli_w

import spec_rl
from support import codes, fault, faults, model, run, run_json


def test_on_edges(funnel):
    assert spec_rl.solve(funnel).measures == pytest.approx({"buys": 1 / 3, "clicked": 2 * 4 / 3 + 1})


def test_a_key_that_no_measure_uses_is_refused(funnel):
    del funnel["measures"]["clicked"]
    with pytest.raises(spec_rl.SpecError) as refusal:
        spec_rl.load(funnel)
    assert set(codes(refusal.value.diagnostics)) == {"unknown-key"}


def test_on_the_columns_of_an_edge_table(write):
    write("e.csv", "from,to,probability,Fuel Used,Kind\na,a,0.5,2,\na,end,0.5,4,tow\n")
    section = {"edges": "e.csv", "terminal": ["end"], "columns": {"action": False, "reward": False}}
    spec = {"discount": 1, "model": section, "measures": {"fuel": "fuel_used", "tows": "kind == 'tow'"}}
    assert spec_rl.solve(spec).measures == pytest.approx({"fuel": 6, "tows": 1})


def test_on_a_grid():
    grid = {"map": "S..G", "step_reward": -1, "cells": {"G": {"terminal": True}}}
    measures = {"far": "col >= 1", "moved": "next_col - col", "rightward": "action == 'right'"}
    assert spec_rl.solve({"discount": 1, "grid": grid, "measures": measures}).measures == {
        "far": 2,
        "moved": 3,
        "rightward": 3,
    }


def test_on_rules_with_a_draw_of_their_own(stall):
    result = spec_rl.solve(stall)
    assert result.measures == pytest.approx({"waste": 1.5, "served": 1, "wet": 0.5})
    assert not result.diagnostics


def test_a_measure_or_a_policy_may_read_the_stage(stall):
    result = spec_rl.solve(stall | {"measures": {"late": "stage * sold"}, "policies": {"ramp": {"bake": "stage"}}})
    assert result.measures == {"late": 1.25}
    assert result.policies["ramp"]["start_value"] == 1.25 and result.policies["ramp"]["measures"] == {"late": 0.75}


def test_minimising_keeps_the_sign(stall):
    stall["rules"]["reward"] = "cost * bake - 3 * sold"
    result = spec_rl.solve(stall | {"objective": "minimize", "policies": {"one": {"bake": 1}}})
    assert result.start_value == -3.5 and result.measures["waste"] == 1.5
    assert result.policies["one"]["start_value"] == -2.5 and result.policies["one"]["loss"] == 1


def test_a_discount_of_its_own():
    spec = model(("a", "x", "a", 1, 1), discount=0.5, measures={"slow": {"formula": 1, "discount": 0.9}})
    assert spec_rl.solve(spec).measures == pytest.approx({"slow": 10})
    assert spec_rl.solve(spec | {"discount": 1, "criterion": "average"}).measures == pytest.approx({"slow": 10})


def test_a_total_that_never_ends_is_unknown():
    result = spec_rl.solve(model(("a", "x", "a", 1, 1), measures={"steps": {"formula": 1, "discount": 1}}))
    assert math.isnan(result.measures["steps"]) and result.to_dict()["measures"] == {"steps": None}
    assert codes(result.diagnostics) == ["no-finite-value"]


def test_a_learners_policy_is_measured_exactly_and_compared_with_the_optimum():
    spec = model(("a", "x", "a", 1, 1), ("a", "y", "a", 1, 2), discount=0.5, measures={"ys": "action == 'y'"})
    result = spec_rl.solve(spec | {"policies": {"meek": {"a": "x"}}}, "q-learning")
    assert result.measures == {"ys": 2} and result.policies["meek"]["loss"] == 2


@pytest.mark.parametrize(
    ("measure", "code", "words"),
    [
        ("solds", "unknown-name", 'Did you mean "sold"'),
        ("1 / demand", "undefined-value", "demand=0"),
        ({"discount": 1}, "conflicting-keys", "`formula` or a `ratio`"),
        ({"ratio": ["sold"]}, "invalid-value", "ratio"),
    ],
)
def test_faults_are_at_their_line(write, stall, measure, code, words):
    write("s.toml", tomli_w.dumps(stall | {"measures": {"wet": "rain"}}) + f"bad = {inline(measure)}\n")
    found = faults("s.toml")[0]
    assert found.code == code and words in found.message and found.line == len(Path("s.toml").read_text().splitlines())


def inline(value):
    return json.dumps(value).replace('":', '" =')


def test_testing_a_terminal_state_gets_a_hint(funnel):
    funnel["measures"]["buys"] = "state == 'bought'"
    assert "next_state" in spec_rl.solve(funnel).diagnostics[0].message


def test_a_named_policy_that_divides_by_0_leaves_the_others(stall):
    stall["measures"]["wasted"] = {"ratio": ["bake - sold", "bake"]}
    result = spec_rl.solve(stall | {"policies": {"shut": {"bake": 0}}})
    assert result.measures["wasted"] == 0.375 and result.policies["shut"]["measures"]["wasted"] is None


def test_a_rule_of_thumb_need_only_cover_what_it_reaches():
    rules = {
        "state": {"n": "0..3"},
        "action": {"add": "0..3 - n"},
        "next": {"n": "n + add"},
        "reward": "n",
        "start": {"n": 0},
    }
    spec = {"discount": 0.5, "rules": rules, "policies": {"two": {"add": "2 - n"}}}
    assert spec_rl.solve(spec).policies["two"]["start_value"] == 2
    assert spec_rl.explain(spec, 3, policy="two").actions["add=0"].value == 6
    assert "n=2" in fault(spec | {"policies": {"two": {"add": 2}}}).message


def test_policies_in_every_form(write, stall):
    write("p.csv", "day,bake\n0,1\n")
    best = spec_rl.solve(stall)
    named = {"file": "p.csv", "table": {"day=0": {"bake=0": 0.5, "bake=2": 0.5}}, "any": "uniform", "result": best}
    earned = {name: one["start_value"] for name, one in spec_rl.solve(stall | {"policies": named}).policies.items()}
    assert earned == pytest.approx({"file": 2.5, "table": 1.75, "any": 2, "result": 3.5})
    assert "(at policies.table" in fault(stall | {"policies": {"table": {"day=0": "bake=7"}}}).message


def test_in_sweeps_diffs_and_tables(write, stall):
    write("s.toml", tomli_w.dumps(stall | {"policies": {"one": {"bake": 1}}, "sweep": {"parameters.cost": [1, 2]}}))
    rows = [line.split() for line in run("solve", "s.toml").stdout.splitlines()[3:5]]
    assert [row[2] for row in rows] == ["1.5", "0.5"] and [row[5] for row in rows] == ["2.5", "0.5"]
    assert "waste: 1.5 -> 0.5." in run("diff", "s.toml", "s.toml", "--set", "parameters.cost=2").stdout
    run("solve", "s.toml", "-o", "out.csv")
    table = pl.read_csv("out.csv")
    assert table["waste"].to_list() == [1.5, 0.75, 0.5, 0.25] and table["start_waste"].to_list() == [1.5, 1.5, 0.5, 0.5]


@pytest.mark.parametrize(
    ("expect", "code"),
    [
        ({"measures": {"waste": "<= 1.5", "served": 1}, "start_value": "> 3 * cost"}, None),
        ({"policies": {"one": {"loss": "<= 1", "measures": {"waste": 0.5}}}}, None),
        ({"policies": {"one": {"loss": [">= 1", "<= 2"]}}}, None),
        ({"measures": {"waste": [">= 1", "<= 1.4"]}}, "expectation-missed"),
        ({"measures": {"rare": "<= 1e-9"}}, "expectation-missed"),
        ({"policies": {"one": {"start_value": ">= 3"}}}, "expectation-missed"),
        ({"measures": {"wast": 1}}, "unknown-name"),
        ({"policies": {"two": {"loss": 0}}}, "unknown-name"),
        ({"measures": {"waste": "<= lots"}}, "unknown-name"),
    ],
)
def test_expectations(write, stall, expect, code):
    stall["measures"]["rare"] = 1e-8
    write("s.toml", tomli_w.dumps(stall | {"policies": {"one": {"bake": 1}}, "expect": expect}))
    status, report = run_json("check", "s.toml")
    assert [one["code"] for one in report["diagnostics"]] == [code] * bool(code) and status == bool(code)


def test_a_named_table_need_only_cover_what_it_reaches():
    edges = [("a", "stop", "end", 1, 1), ("a", "on", "b", 1, 0), ("b", "x", "end", 1, 2), ("b", "y", "end", 1, 3)]
    spec = model(*edges, terminal=["end"], start="a", discount=1)
    assert spec_rl.solve(spec | {"policies": {"quick": {"a": "stop"}}}).policies["quick"]["loss"] == 2
    assert '"b"' in fault(spec | {"policies": {"slow": {"a": "on"}}}).message


def test_names_that_differ_only_in_case_get_a_warning(write):
    write("t.csv", "episode,state,from,to,probability,reward,kind\n1,a,a,end,0.5,1,tow\n2,a,a,end,0.5,2,Tow\n")
    model = {"edges": "t.csv", "terminal": ["end"], "columns": {"action": False}}
    for source in ({"model": model}, {"log": {"file": "t.csv", "ending": "terminated"}}):
        result = spec_rl.solve({"discount": 1, **source, "measures": {"tows": "kind == 'tow'"}})
        assert "similar-names" in codes(result.diagnostics)


def test_a_ratio_with_nothing_to_divide_by_is_unknown_unless_it_is_bounded(stall):
    stall["measures"]["bad"] = {"ratio": ["0 * sold", "0 * sold"]}
    result = spec_rl.solve(stall)
    assert result.to_dict()["measures"]["bad"] is None and "total of 0" in result.diagnostics[-1].message
    assert "0 / 0" in faults(stall | {"constraints": {"bad": "<= 1"}})[0].message
