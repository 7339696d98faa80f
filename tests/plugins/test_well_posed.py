"""Models that have an answer, despite a state that does not matter or an event that is very rare."""

import math
from fractions import Fraction

import numpy as np
import pytest
import shapes

import spec_rl
from support import answer, codes, fault, model, run

every_method = pytest.mark.parametrize("method", ["optimal", "value-iteration", "policy-iteration"])
LANE = [
    ("lane", "wait", "done", 0.25, -1),
    ("lane", "wait", "lane", 0.75, -1),
    ("lane", "force", "done", 0.9, -1),
    ("lane", "force", "stuck", 0.1, -1),
    ("stuck", "idle", "stuck", 1, -1),
]
TRADE = [("cash", "buy", "stock", 1, -5), ("stock", "sell", "cash", 1, 5), ("cash", "quit", "end", 1, 0)]


def queue(size, **settings):
    rules = {
        "state": {"jobs": f"0..{size}"},
        "action": {"load": [0.25, 0.4]},
        "random": {"arrival": "bernoulli(load)"},
        "next": {"jobs": f"clip(jobs + 2 * arrival - 1, 0, {size})"},
        "start": {"jobs": 0},
    }
    return {"rules": rules | settings.pop("rules"), **settings}


@pytest.mark.parametrize("method", ["optimal", "value-iteration", "policy-iteration", "q-learning"])
def test_a_trap_is_named_and_the_other_states_get_their_values(method):
    result = spec_rl.solve(model(*LANE, discount=1, terminal=["done"], start="lane"), method)
    found, (warned,) = result.to_dict(), [one for one in result.diagnostics if one.code == "no-finite-value"]
    assert found["values"] == {"lane": pytest.approx(-4, abs=0.05), "done": 0, "stuck": None}
    assert found["policy"]["lane"] == "wait" and found["q"]["lane"]["force"] is None
    assert '"stuck"' in warned.message and '"lane"' not in warned.message


def test_a_trap_is_an_error_only_for_a_stated_start():
    assert answer(model(*LANE, discount=1, terminal=["done"]))["start_value"] is None
    assert '"stuck"' in fault(model(*LANE, discount=1, terminal=["done"], start=["lane", "stuck"])).message


def test_one_walled_off_cell_among_hundreds_leaves_the_default_start_unknown():
    rows = ["." * 20] * 18 + ["##" + "." * 18, ".#" + "." * 17 + "G"]
    grid = {"map": "\n".join(rows), "step_reward": -1, "cells": {"G": {"terminal": True}}}
    found = answer({"discount": 1, "grid": grid})
    assert (found["start_value"], found["values"]["row=19,col=0"], found["values"]["row=0,col=0"]) == (None, None, -38)


@every_method
def test_a_loop_that_gains_spoils_only_the_states_that_reach_it(method):
    edges = [
        ("a", "go", "end", 1, 2),
        ("b", "go", "mint", 1, 0),
        ("b", "quit", "a", 1, 0),
        ("mint", "go", "mint", 1, 1),
    ]
    assert answer(model(*edges, discount=1, terminal=["end"]), method)["values"] == {
        "a": 2,
        "end": 0,
        "b": None,
        "mint": None,
    }


@every_method
@pytest.mark.parametrize(("delivery", "worth"), [(8, 3), (5, 0), (1, 0)])
def test_a_loop_whose_rewards_cancel_is_no_obstacle_when_ending_is_as_good(method, delivery, worth):
    result = spec_rl.solve(
        model(*TRADE, ("stock", "deliver", "end", 1, delivery), discount=1, terminal=["end"]), method
    )
    assert result.to_dict()["values"]["cash"] == pytest.approx(worth, abs=1e-12) and not result.diagnostics


@every_method
@pytest.mark.parametrize(("fare", "action", "warned"), [(3, "wait", ["never-ends"]), (0, "bus", [])])
def test_a_policy_that_never_ends_is_said_to(method, fare, action, warned):
    edges = [("home", "wait", "home", 1, 0), ("home", "bus", "shop", 1, fare), ("far", "walk", "shop", 1, 1)]
    result = spec_rl.solve(model(*edges, discount=1, terminal=["shop"], objective="minimize"), method)
    found = result.to_dict()
    assert (found["values"]["home"], found["policy"]["home"], codes(result.diagnostics)) == (0, action, warned)


@every_method
def test_the_average_may_depend_on_the_state(method):
    edges = [("in", "safe", "low", 1, 9), ("in", "bet", "high", 0.9, 0), ("in", "bet", "out", 0.1, 0)]
    edges += [("low", "go", "low", 1, 1), ("high", "go", "high", 1, 2)]
    found = answer(model(*edges, discount=1, criterion="average", terminal=["out"], start="in"), method)
    assert found["gains"] == pytest.approx({"in": 1.8, "low": 1, "high": 2, "out": 0})
    assert (found["gain"], found["best_actions"]["in"]) == (pytest.approx(1.8), ["bet"])


@every_method
@pytest.mark.parametrize("size", [20, 40])
def test_a_mean_time_of_up_to_1e19_steps_keeps_its_digits(method, size):
    result = spec_rl.solve(queue(size, discount=1, rules={"reward": "1", "terminal": f"jobs == {size}"}), method)
    truth = 3 * (3**size - 1) - 2 * size
    assert abs(Fraction(result.start_value) - truth) <= result.error_bound <= 1e-8 * truth
    assert ("too-slow" in codes(result.diagnostics)) == (method == "value-iteration")


def test_an_unavailability_of_1e_minus_19_keeps_its_digits():
    spec = queue(39, criterion="average", objective="minimize", rules={"reward": "jobs == 39"})
    result, truth = spec_rl.solve(spec), Fraction(2, 3**40 - 1)
    assert abs(Fraction(result.gain) - truth) <= result.error_bound <= 1e-8 * truth


def test_a_small_chance_beside_large_ones_is_shown_with_its_digits(write):
    spec = """
        discount = 1
        [rules]
        state = { jobs = "0..40" }
        random = { up = "bernoulli(0.25)" }
        next = { jobs = "jobs + 2 * up - 1" }
        reward = "jobs == 39 and up"
        terminal = "jobs == 0 or jobs == 40"
        start = { jobs = 1 }
    """
    assert f"Start value: {2 / (3**40 - 1):.6g}." in run("solve", write("overflow.toml", spec)).stdout


def test_text_shows_no_digit_that_the_bound_leaves_in_doubt(write):
    spec = """
        discount = 0.99
        algorithm = { name = "value-iteration", tolerance = 0.5 }
        [model]
        terminal = ["end"]
        edges = [{ from = "a", to = "a", reward = 1.23456789 }, { from = "b", to = "end" }]
    """
    shown = run("solve", write("loose.toml", spec)).stdout
    assert "123" in shown and "123." not in shown and "the mean over all states" in shown


def test_a_discount_a_hair_below_1_is_taken_as_typed():
    result = spec_rl.solve(model(("s", "go", "s", 1, 1), discount=0.999999999999))
    assert abs(result.start_value - 1e12) <= result.error_bound <= 1e4


def test_the_bound_covers_rewards_that_cancel():
    edges = [("s", action, "s", 1, reward) for action, reward in (("win", 1e12), ("fee", 0.001), ("lose", -1e12))]
    spec = model(*edges, discount=0.5, policy="uniform")
    result = spec_rl.solve(spec, "policy-evaluation")
    assert abs(result.start_value - 0.002 / 3) <= result.error_bound
    assert fault(spec, "policy-evaluation", tolerance=1e-9).code == "tolerance-not-reached"


@pytest.mark.parametrize("settings", [{"discount": 0.5}, {"discount": 1}, {"discount": 1, "horizon": 2}])
def test_the_bound_covers_a_folded_tail(settings):
    from scipy.stats import poisson

    rules = {
        "state": {"day": "0..1"},
        "random": {"demand": "poisson(3)"},
        "next": {"day": "1"},
        "reward": "1e6 * (demand > 22)",
        "terminal": "day == 1",
    }
    result = spec_rl.solve({**settings, "rules": rules})
    assert abs(result.start_value - 1e6 * poisson(3).sf(22)) <= result.error_bound < 1e-4


@pytest.mark.parametrize("back", ["a", "b"])
def test_a_value_too_large_to_hold_is_refused(back):
    edges = [("a", "go", back, 1, -1e50), ("a", "go", "end", 1e-280, 0), ("b", "go", "a", 1, 0)]
    assert fault(model(*edges, discount=1, terminal=["end"])).code == "tolerance-not-reached"


def test_a_choice_that_shows_only_in_the_thirtieth_digit_is_made():
    """Three units each fail once in 1e12 steps. Quick repair multiplies the time until all are down."""
    rules = {
        "state": {"down": "0..3"},
        "action": {"repair": [0.1, 0.5]},
        "random": {"move": {"1": 1e-12, "-1": "repair", "0": "1 - repair - 1e-12"}},
        "next": {"down": "max(down + move, 0)"},
        "reward": "1",
        "terminal": "down == 3",
        "start": {"down": 0},
    }
    for objective, repair in (("maximize", Fraction(1, 2)), ("minimize", Fraction(1, 10))):
        result, odds = spec_rl.solve({"discount": 1, "objective": objective, "rules": rules}), repair * 10**12
        assert abs(Fraction(result.start_value) - 10**12 * (3 + 2 * odds + odds**2)) <= result.error_bound
        assert result.error_bound <= 1e-8 * result.start_value


def test_the_best_chance_of_leaving_a_deep_well_on_the_right_side():
    size, place = 201, np.arange(201)[:, None]
    up = np.where(place < 100, [0.8, 0.7], [0.2, 0.25])
    to = shapes.moved([size], [(1,), (-1,)])[:, None].repeat(2, axis=1)
    pairs = shapes.from_arrays(to, np.stack([up, 1 - up], axis=2), (place == size - 2) * up, terminal=[0, size - 1])
    odds = np.cumprod([Fraction(1), *[Fraction(1, 4)] * 99, *[Fraction(3)] * 100])
    result = spec_rl.solve(pairs.problem())
    assert abs(result.values[100] - odds[:100].sum() / odds.sum()) <= result.error_bound <= 1e-8


@pytest.mark.parametrize(
    ("draw", "fails", "chance"),
    [
        ("bernoulli(0.999999999999)", "not drawn", Fraction(1, 10**12)),
        ("binomial(3, 1e-9)", "drawn >= 2", 3 * Fraction(1, 10**18) - 2 * Fraction(1, 10**27)),
        (
            "poisson(5)",
            "drawn >= 30",
            1
            - sum(Fraction(5**k, math.factorial(k)) for k in range(30))
            / sum(Fraction(5**k, math.factorial(k)) for k in range(120)),
        ),
        ("geometric(0.5, max=70)", "drawn == 70", Fraction(1, 2**69)),
    ],
)
def test_the_mean_time_to_a_rare_draw(draw, fails, chance):
    rules = {"state": {"failed": "0..1"}, "random": {"drawn": draw}, "next": {"failed": fails}, "reward": "1"}
    result = spec_rl.solve({"discount": 1, "rules": rules | {"terminal": "failed", "start": {"failed": 0}}})
    assert abs(Fraction(result.start_value) - 1 / chance) <= result.error_bound <= 1e-8 / chance


def test_a_state_that_can_only_rest_has_a_value_beside_a_trap():
    spec = model(("idle", "go", "idle", 1, 0), ("pit", "go", "pit", 1, -1), discount=1)
    assert answer(spec)["values"] == {"idle": 0, "pit": None}
