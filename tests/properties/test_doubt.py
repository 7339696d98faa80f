"""`reward_error` and `misplaced` cover folded tails and rewards that cancel, and are absent otherwise."""

import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import spec_rl
from spec_rl.numerics import follow
from spec_rl.problem import Policy
from spec_rl.sources.formula.nodes import evaluate
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.parameters import Parameters
from spec_rl.sources.rules.ranges import Range, range_of

LAWS = {
    "poisson(3)": stats.poisson(3),
    "poisson(400)": stats.poisson(400),
    "geometric(0.5)": stats.geom(0.5),
    "binomial(200, 0.01)": stats.binom(200, 0.01),
}
REWARDS = ["d", "d > 22", "d == 45", "-1e80 * (d > 70)", "1e90 * (d < 100)", "d % 7", "1 / (1 + d)", "abs(d - 5) ** 3"]


def model_of(draw, reward="1", moved="x", **more):
    rules = {"state": {"x": "0..60"}, "random": {"d": draw, **more}, "next": {"x": moved}, "reward": reward}
    return spec_rl.load({"discount": 0.5, "rules": rules}).model


def doubt(model):
    return 0 if model.reward_error is None else model.reward_error[0]


@pytest.mark.parametrize("reward", REWARDS)
@pytest.mark.parametrize("draw", LAWS)
def test_the_true_mean_lies_within_the_doubt(draw, reward):
    model, outcomes = model_of(draw, reward), np.arange(2000.0)
    truth = math.fsum(LAWS[draw].pmf(outcomes) * eval(reward, {"d": outcomes}))
    assert abs(model.reward[0] - truth) <= doubt(model) + 1e-12 * abs(truth)


@pytest.mark.parametrize("reward", ["d", "d * d", "1e15 * (d > 70)", "-1e25 * (d < -25)"])
@pytest.mark.parametrize(
    ("draw", "law"),
    [
        ("normal(10, 3, step=0.5)", stats.norm(10, 3)),
        ("lognormal(1, 0.4, step=0.5)", stats.lognorm(0.4, scale=math.e)),
        ("gamma(2, 1.5, step=0.5)", stats.gamma(2, scale=1.5)),
        ("negative_binomial(2.5, 0.5)", stats.nbinom(2.5, 0.5)),
    ],
)
def test_the_true_mean_of_a_rounded_draw_lies_within_the_doubt(draw, law, reward):
    model, d = model_of(draw, reward), np.arange(-200, 2000, 0.5)
    chance = np.where(d < law.median(), law.cdf(d + 0.25) - law.cdf(d - 0.25), law.sf(d - 0.25) - law.sf(d + 0.25))
    chance = law.pmf(d) if hasattr(law, "pmf") else chance
    truth = math.fsum(chance * eval(reward, {"d": d}))
    assert abs(model.reward[0] - truth) <= doubt(model) + 1e-12 * abs(truth)
    assert doubt(model) < 1e-6 or "1e" in reward


def test_a_tail_is_followed_through_other_draws():
    model = model_of("poisson(3)", "1e9 * (e > 40)", e="binomial(d, 0.9)")
    assert model.reward[0] == 0 and 1e9 * stats.poisson.sf(40, 2.7) <= doubt(model) < 1e-15


@pytest.mark.parametrize("reward", ["exp(d)", "-1e12 * (d > 60)", "d / e if e > 0 else 0", "log(40 - d)"])
def test_the_doubt_stays_small_where_the_tail_matters_little(reward):
    model = model_of("poisson(0.5)", reward, e="poisson(2)")
    assert doubt(model) < 1e-5


@pytest.mark.parametrize(
    ("draw", "law"), [("poisson(3, max=20)", "poisson(3)"), ("geometric(0.5, max=20)", "geometric(0.5)")]
)
def test_a_cap_is_exact(draw, law):
    model = model_of(draw, "d == 20", "d")
    assert model.reward[0] == pytest.approx(LAWS[law].sf(19), rel=1e-13, abs=0)
    assert model.reward_error is None and model.misplaced is None


def test_probability_is_misplaced_only_where_the_tail_moves_the_state():
    model = model_of("poisson(3)", "min(d, 5)", "min(max(x - d, 0) + e, 60)", e="bernoulli(0.5)")
    last = next(k for k in range(99) if stats.poisson.sf(k, 3) < 1e-12)
    assert model.reward_error is None and not model.misplaced[: last + 1].any()
    assert (model.misplaced[last + 1 :] >= stats.poisson.sf(last, 3)).all()
    assert model_of("poisson(3)", moved="d % 2").misplaced.all()


@pytest.mark.parametrize("rewards", [(1e12, 0.001, -1e12), (1e9, 1.0, -1e9), (0.1, 0.2, -0.3)])
def test_rewards_that_cancel(rewards):
    edges = [{"from": "s", "to": "s", "reward": reward} for reward in rewards]
    chance = spec_rl.load({"discount": 0.5, "model": {"edges": [one | {"probability": "1/3"} for one in edges]}}).model
    choice = spec_rl.load(
        {"discount": 0.5, "model": {"edges": [one | {"action": f"a{n}"} for n, one in enumerate(edges)]}}
    ).model
    drawn = model_of("uniform(0, 2)", "{} if d == 0 else {} if d == 1 else {}".format(*rewards))
    truth = sum(Fraction(repr(reward)) for reward in rewards) / 3
    assert choice.reward_error is None
    for model in (chance, follow(choice, Policy.uniform(choice)), drawn):
        assert abs(Fraction(model.reward[0]) - truth) <= doubt(model) and 0 < doubt(model) < 1e-14 * abs(rewards[0])
        assert truth or model.reward[0] == 0


def test_ordinary_rewards_carry_no_doubt():
    model = model_of("binomial(10, 0.3)", "2 * d - 1", "d")
    assert model.reward_error is None and model.misplaced is None


SHAPES = [f"a {sign} b" for sign in ["+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", ">=", "and", "or"]]
SHAPES += ["-a", "not a", "abs(a)", "sqrt(a)", "log(a)", "exp(a)", "min(a, b)", "b if a else 2", "k[a]", "round(a, b)"]
spans = st.tuples(st.integers(-4, 4), st.integers(0, 4)).map(lambda span: np.arange(span[0], sum(span) + 1.0))


@pytest.mark.parametrize("formula", SHAPES)
@given(spans, spans)
def test_a_range_holds_every_value_on_whole_numbers(formula, a, b):
    scope = Scope(Parameters({"k": [2.0, 7.0, 1.0]}, Path()))
    given = {scope.declare(name, "number", ()): values for name, values in zip("ab", np.meshgrid(a, b))}
    node = scope.compile(formula, ())
    values = evaluate(node, {part: grid.ravel() for part, grid in given.items()})
    grids = [given.get(part, np.array([2.0])) for part in node.arguments]
    with np.errstate(all="ignore"):
        low, high = range_of(node, [Range(np.array([grid.min()]), np.array([grid.max()])) for grid in grids])
    known = values[~np.isnan(values)]
    assert (low <= known).all() and (known <= high).all()
