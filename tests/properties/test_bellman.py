import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spec_rl
from spec_rl.numerics import Bellman
from spec_rl.testing import models


def some_values(problem, seed):
    return np.random.default_rng(seed).normal(0, 5, (2, len(problem.model.states))) * ~problem.model.terminal


@given(models(), st.integers(0, 100))
def test_the_operator_is_monotone(problem, seed):
    low, extra = some_values(problem, seed)
    bellman = Bellman(problem.model, problem.discount)
    assert (bellman(low).values <= bellman(low + abs(extra)).values).all()


@given(models(), st.integers(0, 100))
def test_the_operator_contracts(problem, seed):
    one, other = some_values(problem, seed)
    bellman = Bellman(problem.model, problem.discount)
    assert abs(bellman(one).values - bellman(other).values).max() <= problem.discount * abs(one - other).max() + 1e-12


@given(models(), st.sampled_from(["optimal", "value-iteration", "policy-iteration"]))
def test_the_exact_answer_is_its_fixed_point(problem, method):
    values = spec_rl.solve(problem, method).values
    assert Bellman(problem.model, problem.discount)(values).values == pytest.approx(values, abs=1e-11)
