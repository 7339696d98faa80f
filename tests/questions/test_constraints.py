import json

import pytest
import tomli_w

import spec_rl
from support import codes, episodes, fault, faults, model, run

FAST_OR_SAFE = [("a", "fast", "home", 0.8, -1), ("a", "fast", "ditch", 0.2, -1), ("a", "safe", "home", 1, -5)]


def road(*more, **settings):
    measures = {"crash": "next_state == 'ditch'", "steps": 1}
    return model(*FAST_OR_SAFE, *more, discount=1, terminal=["home", "ditch"], start="a", measures=measures, **settings)


@pytest.mark.parametrize("algorithm", ["optimal", "value-iteration", "policy-iteration"])
def test_it_randomises_where_it_must(algorithm):
    result = spec_rl.solve(road(constraints={"crash": "<= 0.05"}), algorithm)
    assert result.start_value == pytest.approx(-4) and result.error_bound < 1e-9
    assert result.mix == {"a": pytest.approx({"fast": 0.25, "safe": 0.75})}
    assert result.shadow_prices == pytest.approx({"crash": 20}) and result.to_dict()["policy"] == {"a": "safe"}


@pytest.mark.parametrize(("bound", "value", "price"), [("<= 0.3", -1, 0), ("<= 0", -5, 20), ("<= 1e-9", -5 + 2e-8, 20)])
def test_at_the_ends(bound, value, price):
    result = spec_rl.solve(road(constraints={"crash": bound}))
    assert result.start_value == pytest.approx(value, abs=1e-10) and result.shadow_prices == pytest.approx(
        {"crash": price}
    )


def test_a_bound_that_needs_a_loop():
    result = spec_rl.solve(road(("a", "wait", "a", 1, -2), constraints={"steps": ">= 4"}))
    assert result.start_value == pytest.approx(-7) and result.mix == {"a": pytest.approx({"fast": 0.25, "wait": 0.75})}


def test_a_loop_that_only_the_bound_keeps_finite():
    assert spec_rl.solve(road(("a", "wait", "a", 1, 2), constraints={"steps": "<= 4"})).start_value == pytest.approx(5)


def test_a_choice_between_closed_classes_is_made_on_the_way():
    edges = [("a", "left", "l", 1, 0), ("a", "right", "r", 1, 0), ("l", "stay", "l", 1, 1), ("r", "stay", "r", 1, 3)]
    spec = model(
        *edges, discount=1, start="a", criterion="average", measures={"m": "state == 'r'"}, constraints={"m": "<= 0.25"}
    )
    assert spec_rl.solve(spec).gain == pytest.approx(1.5)
    spec["model"]["edges"][0]["to"] = "a"
    del spec["model"]["edges"][2]
    assert "never meet again" in fault(spec).message


@pytest.mark.parametrize("stage", ["0", "0 * stage"])
@pytest.mark.parametrize("saved", ["best.json", "best.csv", "best.parquet"])
def test_a_saved_result_keeps_its_mix_under_a_horizon(write, stall, saved, stage):
    stall["rules"]["reward"] += f" + {stage}"
    write("s.toml", tomli_w.dumps(stall | {"constraints": {"waste": "<= 0.75"}}))
    assert run("solve", "s.toml", "-o", saved).exit_code == 0
    again = spec_rl.solve(stall | {"policy": saved})
    assert again.start_value == pytest.approx(2.75) and again.measures["waste"] == pytest.approx(0.75)
    assert spec_rl.simulate("s.toml").measures["waste"].mean == pytest.approx(0.75, abs=0.04)
    assert "and so loses 0" in run("diff", "s.toml", "s.toml").stdout


def test_the_best_that_can_be_reached_is_named(stall):
    assert "reached is 1. " in fault(stall | {"constraints": {"served": ">= 1.2"}}).message
    assert "reached is 0. " in fault(stall | {"constraints": {"waste": "<= -1"}}).message
    together = fault(stall | {"constraints": {"served": ">= 0.9", "waste": "<= 0.5"}})
    assert together.code == "cannot-be-met" and "not all at once" in together.message


def test_named_policies_say_whether_they_keep_the_bounds():
    named = {"fast": {"a": "fast"}, "safe": {"a": "safe"}}
    policies = spec_rl.solve(road(constraints={"crash": "<= 0.05"}, policies=named)).policies
    assert {name: (one["meets_constraints"], one["loss"]) for name, one in policies.items()} == {
        "fast": (False, pytest.approx(-3)),
        "safe": (True, pytest.approx(1)),
    }


def test_what_cannot_honour_them_is_refused():
    refusal = fault(road(constraints={"crash": "<= 0.05"}), "q-learning")
    assert refusal.code == "unsupported" and '"optimal"' in refusal.message
    assert fault(episodes("a+1 -> end", measures={"m": 1}, constraints={"m": "<= 1"}), "optimal").code == "unsupported"


@pytest.mark.parametrize(
    ("constraints", "code"),
    [
        ({"crush": "<= 1"}, "unknown-name"),
        ({"crash": 0.05}, "invalid-value"),
        ({"crash": "== 0"}, "invalid-value"),
        ({"crash": "<= 5%"}, "invalid-value"),
    ],
)
def test_bad_bounds(constraints, code):
    assert codes(faults(road(constraints=constraints))) == [code]


def test_diff_sees_a_mix_move_and_a_bound_broken(write):
    write("s.json", json.dumps(road(constraints={"crash": "<= 0.15"})))
    said = run("diff", "s.json", "s.json", "--set", "constraints.crash=<= 0.05").stdout
    assert "fast (75%) or safe (25%)  fast (25%) or safe (75%)" in said and "new bounds: it has crash = 0.15" in said


def test_bounds_that_contradict_each_other():
    assert "both at least 3 and at most 2" in fault(road(constraints={"steps": ["<= 2", ">= 3"]})).message


def test_draws_in_which_the_bounds_cannot_be_met_are_counted():
    named = {"fast": {"a": "fast"}, "half": {"a": {"fast": 0.5, "safe": 0.5}}}
    spec = road(
        constraints={"crash": "<= limit"}, parameters={"limit": 0.3}, uncertainty={"limit": "between(-0.1, 0.3)"}
    )
    found = spec_rl.sensitivity(spec | {"policies": named}, draws=12)
    assert found.draws.cannot_be_met == 3 and found.draws.decision_holds == pytest.approx(1 / 3)
    changes = spec_rl.sensitivity(spec | {"policies": named}, break_even="limit=0..1").break_even.changes
    assert [(round(one.at, 6), one.after) for one in changes] == [(0.1, ["half"]), (0.2, ["fast"])]
