"""Formulas agree with the decimals that were typed, and still tell close numbers apart."""

import math
from pathlib import Path

import numpy as np
import pytest

import spec_rl
from spec_rl.sources.formula.nodes import BLOCK_ROWS, evaluate
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.parameters import Parameters


def value(formula):
    scope = Scope(Parameters({"cost": [5, 6, 7, 8]}, Path()))
    return scope.constant(scope.compile(formula, ("reward",)))


def load(**rules):
    return spec_rl.load({"discount": 0.9, "rules": {"reward": 0, **rules}})


@pytest.mark.parametrize(
    "formula",
    [
        "0.3 - 0.2 >= 0.1",
        "0.3 - 0.2 - 0.1 == 0",
        "100.1 - 100 == 0.1",
        "0.1 + 0.2 in (0.3, 1)",
        "not (0.1 + 0.2 - 0.3 or 0) and not (1 and 1 - 0.7 - 0.3)",
        "floor(0.3 / 0.1) == ceil(0.1 * 3 * 10) == 0.3 // 0.1 == 3",
        "0.3 % 0.1 == 0",
        "round(2.675, 2) == 2.68 and round(0.1 * 3 * 15) == 4 and round(1250, -2) == 1200",
        "cost[0.3 / 0.1] == 8",
        "sqrt(0.3 - 0.2 - 0.1) == (0.3 - 0.2 - 0.1) ** 0.5 == 0",
        "(-2) ** (0.3 / 0.1) == -8",
        "sqrt(1.21) - 1 == 0.1 and 1.1 ** 2 == 1.21 and floor(log(1000) / log(10)) == 3",
        "100 / 3 - 99 / 3 == 1 / 3",
        "1e-12 > 0 and 1e-300 > 0 and 1 - 1e-12 < 1 and floor(1 - 1e-12) == 0",
        "1e-10 != 2e-10 and 1e6 + 1e-6 > 1e6 and min(1e-20, 1e6 + 0.1) > 0",
        "1 / 1e-200 > 1 and 1e-200 ** -1 > 1 and log(1e-300) < 0 < exp(-700.5) and 0 ** 0.5 == 0",
        "2**52 + 1 > 2**52 and (2**52 + 1) % 2 == 1 and 2**53 / 2 + 1 > 2**52",
    ],
)
def test_what_holds_on_paper_holds(formula):
    assert value(formula) == 1


@pytest.mark.parametrize("formula", ["1 / (1 - 0.7 - 0.3)", "log(1 - 0.7 - 0.3)", "1 % (0.1 + 0.2 - 0.3)"])
def test_a_difference_that_is_zero_on_paper_has_no_inverse_or_logarithm(formula):
    with pytest.raises(spec_rl.SpecError, match=r"divides by zero|no finite value at 0"):
        value(formula)


def test_a_rare_chance_keeps_its_digits():
    assert value("1 - 0.999999999999") == 1e-12


def test_rows_are_judged_each_by_its_own_size():
    scope, tenths = Scope({}), np.arange(2 * BLOCK_ROWS + 5)
    x = scope.declare("x", "number", ())
    assert (evaluate(scope.compile("(x + 0.1) // 0.1", ()), {x: tenths / 10}) == tenths + 1).all()
    assert evaluate(scope.compile("x + 1 > x > 0", ()), {x: np.array([1e-20, 0.5, 2.0**52])}).all()


def test_the_last_tenth_of_a_cake_may_be_eaten():
    tenths = [0, 0.1, 0.2, 0.3]
    problem = load(
        state={"cake": tenths},
        action={"keep": tenths},
        allowed="cake - keep >= 0.1",
        next={"cake": "keep"},
        reward="sqrt(cake - keep)",
        terminal="cake == 0",
    )
    assert spec_rl.solve(problem).values[3] == pytest.approx(math.sqrt(0.1) * (1 + 0.9 + 0.81))


def test_ranges_and_draws_get_whole_numbers():
    model = load(
        state={"x": "0..0.3 / 0.1"},
        action={"a": "0.1 * 3 * 10 - 3..2 - 1e-12"},
        random={"d": "binomial(0.1 * 3 * 10, 0.5)"},
        next={"x": "d"},
    ).model
    assert list(model.actions) == ["a=0", "a=1"]
    assert model.probability[:4] == pytest.approx([1 / 8, 3 / 8, 3 / 8, 1 / 8])


@pytest.mark.parametrize("rest", ["1 - 0.7 - 0.3", "1 - 1 / n - (n - 1) / n"])
def test_a_chance_that_is_zero_on_paper_leads_nowhere(rest):
    model = load(state={"n": "1..30"}, random={"d": {"0": f"1 - ({rest})", "99": rest}}, next={"n": "n + d"}).model
    assert model.successor.tolist() == list(range(30))


def test_a_difference_keeps_its_decimal_until_a_draw_is_made():
    model = load(state={"x": [100.1]}, random={"d": {"0.1": 0.25, "0.2": 0.75}}, reward="x - 100 == d").model
    assert model.reward.tolist() == [0.25]


def test_tiny_listed_values_are_told_apart():
    rules = {"state": {"x": [1e-10, 2e-10]}, "action": {"a": [1e-10, 2e-10]}}
    problem = load(**rules, next={"x": "3e-10 - x"}, policy={"a": "x"})
    assert problem.model.successor.tolist() == [1, 1, 0, 0]
    assert problem.policy.probability.tolist() == [1, 0, 0, 1]
    with pytest.raises(spec_rl.SpecError, match="outside"):
        load(**rules, next={"x": "x + a"})


def test_a_third_finds_its_place_in_a_list():
    model = load(state={"x": [0, 0.3333333333, 0.6666666667]}, next={"x": "1 / 3"}).model
    assert model.successor.tolist() == [1, 1, 1]
