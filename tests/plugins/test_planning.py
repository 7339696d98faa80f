import re

import numpy as np
import pytest
from scipy import sparse
from workloads import FAMILIES

import spec_rl
from support import answer, fault, model

every_method = pytest.mark.parametrize("method", ["optimal", "value-iteration", "policy-iteration"])
DAY_AND_NIGHT = [("day", "go", "night", 1, 3), ("night", "go", "day", 1, -1)]


@every_method
def test_values_are_not_left_shifted_by_stopping_on_the_span(method):
    edges = [
        (here, "go", there, 0.5, reward) for here, reward in (("low", 1), ("high", 3)) for there in ("low", "high")
    ]
    assert answer(model(*edges, discount=0.99), method)["values"] == pytest.approx({"low": 199, "high": 201}, abs=1e-9)


@every_method
def test_a_free_wait_ties_with_selling_but_is_not_the_policy(method):
    found = answer(model(("s", "wait", "s", 1, 0), ("s", "sell", "sold", 1, 1), discount=1, terminal=["sold"]), method)
    assert (found["values"]["s"], found["policy"], found["best_actions"]) == (1, {"s": "sell"}, {"s": ["wait", "sell"]})


@every_method
def test_the_best_first_step_may_never_end(method):
    edges = [
        ("room", "idle", "room", 1, -1),
        ("room", "walk", "hall", 1, -2),
        ("hall", "idle", "hall", 1, -1),
        ("hall", "walk", "out", 1, -2),
    ]
    assert answer(model(*edges, discount=1, terminal=["out"]), method)["values"] == {"room": -4, "hall": -2, "out": 0}


@every_method
def test_a_periodic_chain_has_an_average(method):
    found = answer(model(*DAY_AND_NIGHT, discount=1, criterion="average"), method)
    assert (found["gain"], found["values"]) == (pytest.approx(1), pytest.approx({"day": 0, "night": -2}))


@every_method
@pytest.mark.parametrize(("night", "says"), [(-1, "by 1 a step"), (-3, "never settles")])
def test_a_loop_with_no_finite_total_is_named_with_the_ways_out(method, night, says):
    edges = [DAY_AND_NIGHT[0], ("night", "go", "day", 1, night), ("day", "quit", "end", 1, -9)]
    refusal = fault(model(*edges, discount=1, terminal=["end"]), method)
    assert all(words in refusal.message for words in ('"day", "night"', says, "average"))


def test_a_fair_bet_is_a_free_loop_despite_rounding():
    edges = [
        ("s", "bet", "s", 0.1, 3),
        ("s", "bet", "s", 0.3, -1),
        ("s", "bet", "s", 0.6, 0),
        ("s", "quit", "end", 1, 1),
    ]
    assert answer(model(*edges, discount=1, terminal=["end"]))["values"]["s"] == 1


@every_method
def test_a_tolerance_below_rounding_gives_the_bound_that_was_reached(method):
    refusal = fault(model(*DAY_AND_NIGHT), method, tolerance=1e-20)
    assert refusal.code == "tolerance-not-reached" and "bound reached" in refusal.message


@pytest.mark.parametrize("tolerance", [None, 1e-3])
def test_far_from_the_exit_of_a_discounted_maze_the_policy_still_gets_there(tolerance):
    rows = ["." * 40 if row % 2 == 0 else "#" * 39 + "." if row % 4 == 1 else "." + "#" * 39 for row in range(41)]
    grid = {"map": "\n".join([*rows[:-1], rows[-1][:-1] + "G"]), "step_reward": -1, "cells": {"G": {"terminal": True}}}
    result = spec_rl.solve({"discount": 0.9, "grid": grid}, tolerance=tolerance)
    moves, state = np.append(result.choices.successor, -1)[result.choice], np.arange(len(result.values))
    for _ in range(len(state)):
        state = np.where(state < 0, -1, moves[state])
    assert (state == -1).all()


@pytest.mark.parametrize("criterion", ["total", "average"])
@pytest.mark.parametrize(
    ("family", "size"),
    [("garnet", 900), ("maze", 35), ("inventory", 120), ("forest", 3000), ("queue", 30), ("voyage", 30)],
)
def test_the_fast_methods_agree_with_policy_iteration(family, size, criterion):
    pairs = FAMILIES[family](size, 3)
    if criterion == "average" and family == "maze":
        pairs = pairs._replace(reward=pairs.reward * 0 - 1)  # its walled-off cells would have a gain of their own
    built = spec_rl.Model.from_pairs(
        pairs.state, pairs.action, pairs.transitions, pairs.reward, terminal=pairs.terminal
    )
    problem = spec_rl.Problem(built, pairs.discount if criterion == "total" else 1, criterion=criterion)
    fast, slow = spec_rl.solve(problem, tolerance=1e-4), spec_rl.solve(problem, "policy-iteration", tolerance=1e-4)
    error = abs(fast.values - slow.values).max() if criterion == "total" else abs(fast.gain - slow.gain)
    assert error <= fast.error_bound + slow.error_bound <= 2e-4


def test_a_long_random_walk_is_proven_although_it_takes_a_hundred_million_steps():
    size = 20_001
    inner = np.arange(1, size - 1)
    moves = sparse.csr_array(
        (np.full(2 * len(inner), 0.5), (np.repeat(inner - 1, 2), np.stack([inner - 1, inner + 1], 1).ravel()))
    )
    walk = spec_rl.Model.from_pairs(inner, inner * 0, moves, 0.5 * (inner == size - 2), terminal=[0, size - 1])
    result = spec_rl.solve(spec_rl.Problem(walk, 1))
    assert abs(result.values[inner] - inner / (size - 1)).max() <= result.error_bound + 1e-15 <= 1e-8


def test_stages_hold_each_decision_with_the_first_one_first():
    edges = [("a", "cash", "a", 1, 1), ("a", "invest", "b", 1, 0), ("b", "cash", "b", 1, 3)]
    found = answer(model(*edges, discount=1, horizon=2))
    assert [(stage["values"]["a"], stage["policy"]["a"]) for stage in found["stages"]] == [(3, "invest"), (1, "cash")]


def test_a_baseline_is_valued_and_its_loss_is_positive_for_costs_too():
    edges = [("s", "cheap", "s", 1, 1), ("s", "dear", "s", 1, 3)]
    found = answer(model(*edges, discount=0.5, objective="minimize", policy={"s": "dear"}), "optimal")
    assert (found["start_value"], found["baseline"]["start_value"], found["baseline"]["loss"]) == (2, 6, 4)


def test_a_baseline_that_never_ends_is_null_and_not_zero():
    edges = [("s", "idle", "s", 1, -1), ("s", "go", "end", 1, -5)]
    found = answer(model(*edges, discount=1, terminal=["end"], policy={"s": "idle"}), "optimal")
    assert (found["start_value"], found["baseline"]["start_value"], found["baseline"]["loss"]) == (-5, None, None)


def test_the_textbook_methods_trace_their_arithmetic():
    spec = model(("s", "stay", "s", 1, 1), ("s", "go", "t", 1, 0), ("t", "stay", "t", 1, 4), discount=0.5)
    assert (
        answer(spec, "value-iteration", trace=True)["trace"][2]["text"]
        == "sweep 2: V(s) = max(1.5, 2) = 2, by go: 0 + 0.5 * 4"
    )
    assert (
        answer(spec, "policy-iteration", trace=True)["trace"][0]["text"]
        == "round 1: V(s) = 2 under stay; switch to go, with Q = 4"
    )


@every_method
def test_one_huge_value_does_not_blur_the_small_ones(method):
    rules = {
        "state": {"x": "0..1000"},
        "action": {"rate": [0.3, 0.6]},
        "random": {"up": "bernoulli(0.45)", "down": "bernoulli(rate)"},
        "next": {"x": "clip(x + up - down, 0, 1000)"},
        "start": {"x": 0},
    }
    plain, penalised = (
        answer(
            {
                "discount": 0.95,
                "objective": "minimize",
                "rules": rules | {"reward": f"x + 20 * rate + {penalty} * (x == 1000)"},
            },
            method,
        )
        for penalty in (0, 1e9)
    )
    assert penalised["start_value"] == pytest.approx(plain["start_value"], abs=1e-3)


@pytest.mark.parametrize(("size", "seed"), [(24, 10), (36, 2), (50, 1)])
def test_a_lake_on_which_tied_moves_can_dawdle_for_ages_is_still_proven(size, seed):
    lake = np.where(np.random.default_rng(seed).random((size, size)) < 0.1, "H", ".")
    lake[0, 0], lake[-1, -1] = "S", "G"
    cells = {"H": {"terminal": True}, "G": {"terminal": True, "reward": 1}}
    result = spec_rl.solve(
        {"discount": 1, "grid": {"map": "\n".join(map("".join, lake)), "slip": "2/3", "cells": cells}}
    )
    model, values = result.choices, np.zeros(len(result.values))
    moves = sparse.csr_array((model.probability, model.successor, model.first_outcome))
    for _ in range(30_000):
        values[~model.terminal] = (model.reward + moves @ values).reshape(-1, 4).max(axis=1)
    assert (values <= result.values + result.error_bound + 1e-12).all() and abs(values - result.values).max() < 1e-6


@pytest.mark.parametrize(
    ("settings", "rules", "figure", "expected"),
    [
        (
            {"discount": 1},
            {"next": {"x": "min(x + step + 1, 30000)"}, "reward": "0.7 - step", "terminal": "x == 30000"},
            "start_value",
            21000,
        ),
        (
            {"criterion": "average"},
            {"next": {"x": "(x + step) % 30001"}, "reward": "(x == 0) * step"},
            "gain",
            1 / 30001,
        ),
    ],
)
def test_value_that_has_to_travel_one_state_at_a_time_takes_few_rounds(settings, rules, figure, expected):
    result = spec_rl.solve(
        {**settings, "rules": {"state": {"x": "0..30000"}, "action": {"step": "0..1"}, "start": {"x": 0}, **rules}}
    )
    assert getattr(result, figure) == pytest.approx(expected) and not re.search(r"\d\d rounds", result.work)


def test_rows_that_only_look_like_twins_still_get_the_right_answer():
    rng, size = np.random.default_rng(0), 700
    chance = np.full((3 * size, 21), 0.01)
    chance[:, 1:10] = 0.88 * rng.dirichlet(np.ones(9), 3 * size)  # the first, middle and last entries all agree
    moves = sparse.csr_array(
        (chance.ravel(), np.tile(np.arange(21) * 30, 3 * size), np.arange(3 * size + 1) * 21), (3 * size, size)
    )
    problem = spec_rl.Problem(
        spec_rl.Model.from_pairs(*np.divmod(np.arange(3 * size), 3), moves, rng.random(3 * size)), 0.95
    )
    fast, slow = spec_rl.solve(problem), spec_rl.solve(problem, "policy-iteration")
    assert abs(fast.values - slow.values).max() <= fast.error_bound + slow.error_bound
