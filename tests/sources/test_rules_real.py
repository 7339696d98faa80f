"""Real variables, real draws, and several starts."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import RegularGridInterpolator

import spec_rl
from support import answer, fault


def real(low, high, points):
    return {"from": low, "to": high, "points": points}


def rules(parameters=None, **keys):
    return {
        "discount": 0.5,
        "parameters": parameters or {},
        "rules": {"state": {"x": real(0, 1, 11)}, "reward": "x"} | keys,
    }


def starts(spec):
    model = spec_rl.load(spec).model
    return {name: chance for name, chance in zip(model.states, model.start) if chance}


def drawn(draw, **more):
    """A draw's outcomes and their chances, as a simulation would pay them."""
    payouts = spec_rl.load(rules(state={"x": [0]}, random={"d": draw, **more}, reward="d")).model.payouts
    outcomes, sure, paid = payouts
    return sure[0] + paid, outcomes.probability


def test_points_are_short_decimals_from_formulas():
    spec = rules({"top": 0.3}, state={"x": real("-top", "top", "20 * top + 1")})
    assert list(spec_rl.load(spec).model.states) == [f"x={x}" for x in (-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3)]


def test_a_value_on_a_point_is_not_split_and_one_just_beside_it_is():
    assert spec_rl.load(rules(state={"x": real(0, 1, 22)}, next={"x": "min(x + 1 / 21, 1)"})).model.is_deterministic
    model = spec_rl.load(rules(next={"x": "1e-12"})).model
    assert model.probability[:2] == pytest.approx([1, 1e-11], rel=1e-9, abs=0)


def test_splitting_is_multilinear_interpolation():
    spec = rules(
        state={"x": real(0, 1, 6), "n": "0..1", "y": real(-1, 2, 5)},
        action={"a": real(0, 1, 4)},
        random={"d": "bernoulli(0.3)"},
        next={"x": "(x * a + d) / 2.1", "n": "d", "y": "y * x / 1.3"},
        reward="x * y - a * a * n + a * d",
    )
    axes = np.linspace(0, 1, 6), np.arange(2.0), np.linspace(-1, 2, 5)
    (x, n, y, a), values = np.meshgrid(*axes, np.linspace(0, 1, 4), indexing="ij"), np.zeros((6, 2, 5))
    for _ in range(50):
        worth = RegularGridInterpolator(axes, values)
        ahead = sum(p * worth(((x * a + d) / 2.1, d + 0 * x, y * x / 1.3)) for d, p in [(0, 0.7), (1, 0.3)])
        values = (x * y - a * a * n + a * 0.3 + 0.5 * ahead).max(axis=-1)
    assert list(answer(spec)["values"].values()) == pytest.approx(values.ravel(), abs=1e-6)


def test_a_sample_of_a_split_outcome_pays_its_own_draw():
    spec = rules(random={"d": "bernoulli(0.5)"}, next={"x": "0.25 + d / 2"}, reward="10 * d")
    outcomes, _, paid = spec_rl.load(spec).model.payouts
    assert sorted(zip(outcomes.successor[:4], paid[:4])) == [(2, 0), (3, 0), (7, 10), (8, 10)]


def test_a_policy_between_points_keeps_its_mean_or_takes_the_allowed_one():
    spec = rules(action={"a": real(0, 1, 3)}, reward="a", policy={"a": 0.6}, start={"x": 0})
    assert answer(spec, "policy-evaluation")["start_value"] == pytest.approx(1.2)
    spec["rules"]["allowed"] = "a < 1"
    assert answer(spec, "policy-evaluation")["start_value"] == pytest.approx(1)


CONTINUOUS = {
    "normal(3, 2": stats.norm(3, 2),
    "lognormal(0.5, 0.4": stats.lognorm(0.4, scale=np.exp(0.5)),
    "gamma(2.5, 1.5": stats.gamma(2.5, scale=1.5),
    "exponential(2": stats.expon(scale=2),
    "beta(2, 30": stats.beta(2, 30),
    "between(0.05, 0.75": stats.uniform(0.05, 0.7),
}


@pytest.mark.parametrize(("draw", "law"), CONTINUOUS.items())
def test_steps_keep_the_digits_of_rare_outcomes(draw, law):
    value, chance = drawn(f"{draw}, step=0.1)")
    low, high = value - 0.05, value + 0.05
    truth = np.where(value < law.median(), law.cdf(high) - law.cdf(low), law.sf(low) - law.sf(high))
    assert (value == value.round(1)).all() and law.cdf(low[0]) < 1e-15 and law.sf(high[-1]) < 1e-12
    assert chance[:-1] == pytest.approx(truth[:-1], rel=1e-10, abs=0)
    assert chance[-1] == pytest.approx(law.sf(low[-1]), rel=1e-6, abs=0)


@pytest.mark.parametrize(("draw", "law"), CONTINUOUS.items())
def test_slices_lie_at_their_own_means(draw, law):
    value, chance = drawn(f"{draw}, points=5)")
    edges = law.ppf(np.linspace(0, 1, 6))
    assert value == pytest.approx([5 * law.expect(lb=low, ub=high) for low, high in pairwise(edges)])
    assert chance == pytest.approx(0.2) and value.mean() == pytest.approx(law.mean(), rel=1e-13)


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        ("negative_binomial(2.5, 0.3)", stats.nbinom(2.5, 0.3)),
        ("negative_binomial(400, 0.5)", stats.nbinom(400, 0.5)),
        ("hypergeometric(50, 45, 10)", stats.hypergeom(50, 45, 10)),
        ("hypergeometric(1000, 100, 80)", stats.hypergeom(1000, 100, 80)),
    ],
)
def test_counts(draw, law):
    value, chance = drawn(draw)
    assert chance[:-1] == pytest.approx(law.pmf(value[:-1]), rel=1e-10, abs=0)
    assert value @ chance == pytest.approx(law.mean(), rel=1e-11)


@pytest.mark.parametrize(
    ("draw", "last", "chance"),
    [
        ("normal(0, 1, step=0.5, max=8)", 8, stats.norm.sf(7.75)),
        ("normal(0, 1, step=1, max=1.2)", 1.2, stats.norm.sf(1.5)),
        ("negative_binomial(3, 0.5, max=40)", 40, stats.nbinom.sf(39, 3, 0.5)),
        ("between(0, 1, points=4, max=0.5)", 0.5, 0.5),
        ("normal(2.3, 0, step=1)", 2, 1),
        ("normal(2.3, 0, points=7)", 2.3, 1),
        ("lognormal(0, 0, step=1)", 1, 1),
        ("gamma(0, 2, step=1)", 0, 1),
        ("gamma(0, 2, points=3)", 0, 1),
        ("exponential(0, step=1)", 0, 1),
        ("between(0.5, 0.5, step=1)", 0, 1),
        ("negative_binomial(0, 0.5)", 0, 1),
        ("negative_binomial(3, 1)", 0, 1),
    ],
)
def test_caps_and_certain_draws(draw, last, chance):
    model = spec_rl.load(rules(random={"d": draw}, reward=f"d == {last}")).model
    assert model.reward[0] == pytest.approx(chance, rel=1e-12, abs=0)


def test_the_rest_keeps_its_digits_and_yields_to_a_name():
    assert drawn({"0": 0.999999999999, "1": "rest"})[1][1] == pytest.approx(1e-12, rel=1e-14, abs=0)
    assert drawn({str(k): 0.001 for k in range(500)} | {"500": "rest"})[1][-1] == pytest.approx(0.5)
    by_state = rules(random={"d": {"1": "rest", "0": "x"}}, reward="d")
    assert spec_rl.load(by_state).model.reward == pytest.approx(np.linspace(1, 0, 11))
    own = rules({"rest": 0.25}, random={"d": {"0": 0.5, "1": "rest", "2": "rest"}}, reward="d")
    assert spec_rl.load(own).model.reward[0] == 0.75


def test_several_starts():
    assert starts(rules(start={"x": 0.33})) == pytest.approx({"x=0.3": 0.7, "x=0.4": 0.3})
    assert starts(rules(start=[{"x": 0}, {"x": "bernoulli(0.5)"}])) == {"x=0": 0.75, "x=1": 0.25}
    state = {"x": "0..1", "sky": ["sun", "rain"]}
    assert starts(
        rules(state=state, start={"x": "uniform(0, 1)", "sky": {"sun": 0.8, "rain": "rest"}})
    ) == pytest.approx({"x=0,sky=sun": 0.4, "x=0,sky=rain": 0.1, "x=1,sky=sun": 0.4, "x=1,sky=rain": 0.1})
    together = rules(state={"x": "0..1", "y": "0..1"}, random={"d": "bernoulli(0.25)"}, start={"x": "d", "y": "1 - d"})
    assert starts(together) == {"x=0,y=1": 0.75, "x=1,y=0": 0.25} and not spec_rl.solve(together).diagnostics


@pytest.mark.parametrize("top", [25, 10**12])
def test_the_start_value_is_the_mean_over_a_drawn_start(top):
    found = answer(rules(state={"x": f"0..{top}"}, start={"x": "poisson(3)"}))
    assert found["start_value"] == pytest.approx(6, abs=1e-9)


@pytest.mark.parametrize(
    ("keys", "code", "says"),
    [
        ({"state": {"x": real(1, 0, 5)}}, "invalid-value", "below `to`"),
        ({"state": {"x": real(0, 1, 2.5)}}, "invalid-value", "whole number"),
        ({"state": {"x": real(0, 1, 1e9)}}, "too-large", "points"),
        ({"state": {"x": real(1e15, 1e15 + 1, 100)}}, "invalid-value", "too close"),
        ({"state": {"x": {"from": 0, "to": 1}}}, "missing-key", "points"),
        ({"state": {"x": "0..1.5"}}, "invalid-value", "points = "),
        ({"action": {"a": real(0, "x", 5)}}, "invalid-formula", "`allowed`"),
        ({"action": {"a": real(0, 1, 5)}, "policy": {"a": 1.1}}, "unknown-action", "a=1.1"),
        ({"next": {"x": "x + 0.05"}}, "out-of-range", "1.05, outside 0 to 1, at x=1"),
        ({"next": {"x": "x * x / x"}}, "undefined-value", "x=0"),
        ({"start": {"x": -0.01}}, "out-of-range", "outside 0 to 1."),
        ({"start": [{"x": 0}, {}]}, "missing-key", '"x"'),
        ({"start": {"x": "poisson(1)"}}, "out-of-range", "outside 0 to 1. Cap"),
        ({"start": {"x": "bernoulli(2)"}}, "invalid-probability", "gets 2 at the start"),
        ({"start": {"x": "bernoulli(x)"}}, "invalid-formula", 'depend on "x"'),
        ({"start": {"x": "x"}}, "invalid-formula", 'depend on "x"'),
        ({"start": {"x": {"low": 1}}}, "invalid-value", "numbers"),
        ({"start": {"x": {}}}, "invalid-value", "numbers"),
        ({"state": {"x": ["a", "b"]}, "reward": 1, "start": {"x": "bernoulli(0.5)"}}, "invalid-formula", "table"),
        ({"state": {"x": ["a", "b"]}, "reward": 1, "start": {"x": {"c": 1}}}, "out-of-range", "to c"),
        ("normal(0, 1)", "invalid-formula", "step=1) or"),
        ("normal(0, 1, step=1, points=3)", "invalid-formula", "step=1) or"),
        ("normal(0, 1, step=0)", "invalid-formula", "above 0"),
        ("normal(0, 1, step=x)", "invalid-formula", "parameters"),
        ("normal(0, 1, points=1e9)", "invalid-formula", "whole number"),
        ("normal(0, x - 1, points=3)", "invalid-probability", "sd from 0"),
        ("normal(0, 1, step=1e-9)", "too-large", "outcomes"),
        ("normal(1e30, 1, step=1)", "too-large", "outcomes"),
        ("lognormal(1000, 1, points=3)", "invalid-probability", "logarithm"),
        ("negative_binomial(3, 1e-200)", "too-large", "outcomes"),
        ("uniform(0, 0.5)", "invalid-probability", "`between`"),
        ("hypergeometric(5, 45, 10)", "invalid-probability", "population"),
        ({"random": {"d": {"0": "rest", "1": "rest"}}}, "invalid-probability", "Only one"),
        ({"random": {"d": {"0": 0.7, "1": 0.7, "2": "rest"}}, "reward": "d"}, "invalid-probability", "-0.4"),
    ],
)
def test_faults(keys, code, says):
    found = fault(rules(**({"random": {"d": keys}, "reward": "d"} if isinstance(keys, str) else keys)))
    assert found.code == code and says in found.message


def test_a_fault_in_a_list_of_starts_is_at_its_entry(write):
    text = 'discount = 0.5\n[rules]\nstate = { x = "0..1" }\nreward = "x"\nstart = [\n{ x = 0 },\n{ x = 2 },\n]\n'
    assert fault(write("a.toml", text)).place[:2] == ("a.toml", 7)
