"""Every criterion against oracles that share nothing with the planners: every policy in turn, and a linear program."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import exactly
import spec_rl
from spec_rl.testing import models, oracle

METHODS = st.sampled_from(list(exactly.WAYS))
OBJECTIVES = st.sampled_from(["maximize", "minimize"])
TOLERANCES = st.sampled_from([None, 1e-2, 1e-7])
NOISE = 1e-10


def solve(problem, method, tolerance):
    result = exactly.solve(problem, method, tolerance=tolerance)
    assert tolerance is None or result.error_bound <= tolerance
    return result


@given(models(discounts=[0.0, 0.5, 0.9, 0.99]), METHODS, OBJECTIVES, TOLERANCES)
def test_discounted_answers_keep_their_bound_and_their_policy_earns_them(problem, method, objective, tolerance):
    problem = replace(problem, objective=objective)
    result = solve(problem, method, tolerance)
    assert abs(result.values - oracle.optimal_values(problem)).max() <= result.error_bound + NOISE
    earned = oracle.policy_values(problem, oracle.deterministic(problem.model, result.choice))
    assert abs(result.values - earned).max() <= result.error_bound + NOISE


@given(models(discounts=[0.5, 0.95]))
def test_discounted_answers_agree_with_a_linear_program(problem):
    model, size = problem.model, len(problem.model.states)
    slack = problem.discount * oracle.dense(model) - np.eye(size)[model.pair_state]
    program = linprog(
        np.ones(size), slack, -model.reward, bounds=[(0, 0) if end else (None, None) for end in model.terminal]
    )
    assert spec_rl.solve(problem).values == pytest.approx(program.x, abs=1e-6)


@given(models(discounts=[1.0], max_states=4), METHODS, OBJECTIVES, TOLERANCES)
def test_average_answers_are_right(problem, method, objective, tolerance):
    problem = replace(problem, objective=objective, criterion="average")
    gains = oracle.optimal_values(problem)
    result = solve(problem, method, tolerance)
    found = result.gain if result.gains is None else result.gains
    assert abs(found - gains).max() <= result.error_bound + NOISE
    earned = oracle.policy_values(problem, oracle.deterministic(problem.model, result.choice))
    assert abs(found - earned).max() <= result.error_bound + NOISE
    assert result.values[0] == 0


@given(models(discounts=[0.5, 1.0]), METHODS, OBJECTIVES, st.integers(1, 6))
def test_the_stages_of_a_horizon_earn_the_values(problem, method, objective, horizon):
    problem = replace(problem, objective=objective, horizon=horizon)
    result, model = solve(problem, method, None), problem.model
    assert abs(result.values - oracle.optimal_values(problem)).max() <= result.error_bound + NOISE
    earned = np.zeros(len(model.states))
    for choice in result.stages.choice[::-1]:
        earned = np.append(model.reward + problem.discount * oracle.dense(model) @ earned, 0)[choice]
    assert earned == pytest.approx(result.values, abs=NOISE)


@given(models(discounts=[0.9]) | models(discounts=[1.0], always_ends=True), st.sampled_from([None, 3]))
def test_policy_evaluation_is_right(problem, horizon):
    problem = replace(problem, policy=spec_rl.Policy.uniform(problem.model), horizon=horizon)
    result = spec_rl.solve(problem, "policy-evaluation")
    assert abs(result.values - oracle.true_values(problem)).max() <= result.error_bound + NOISE
