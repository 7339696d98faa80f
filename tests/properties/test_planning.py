"""Every criterion against oracles that share nothing with the planners: every policy in turn, and a linear program."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import spec_rl
from spec_rl.exact import methods
from spec_rl.testing import models, oracle

# "shortcuts" is `optimal` with the methods that it keeps for large models.
METHODS = st.sampled_from(["optimal", "shortcuts", "value-iteration", "policy-iteration"])
OBJECTIVES = st.sampled_from(["maximize", "minimize"])
TOLERANCES = st.sampled_from([None, 1e-2, 1e-7])
NOISE = 1e-10


def solve(problem, method, tolerance):
    with patch.multiple(methods, **dict.fromkeys(("TINY_STATES", "SMALL_STATES"), 0 if method == "shortcuts" else 100)):
        result = spec_rl.solve(problem, method.replace("shortcuts", "optimal"), tolerance=tolerance)
    assert tolerance is None or result.error_bound <= tolerance
    return result


def total_of(problem, policy):
    """A policy's undiscounted totals; infinite where it gains or loses for ever, and NaN where it never settles."""
    model, size = problem.model, len(problem.model.states)
    taken = (model.pair_state == np.arange(size)[:, None]) * policy
    chain, reward = taken @ oracle.dense(model), taken @ model.reward
    reach = np.linalg.matrix_power(chain + np.eye(size), size) > 0
    recurrent = (reach <= reach.T).all(axis=1)
    paying = reach[:, recurrent & (abs(reward) > 1e-12)].any(axis=1)
    gain = oracle.policy_values(replace(problem, criterion="average"), policy)
    totals = np.linalg.solve(np.eye(size) - chain * ~recurrent[:, None], reward * ~recurrent)
    return np.where(paying, np.where(abs(gain) > 1e-9, np.copysign(np.inf, gain), np.nan), totals)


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
def test_undiscounted_answers_are_right_and_refusals_are_justified(problem, method, objective, tolerance):
    sign, problem = 1 if objective == "maximize" else -1, replace(problem, objective=objective)
    totals = sign * np.array([total_of(problem, policy) for policy in oracle.every_policy(problem.model)])
    try:
        result = solve(problem, method, tolerance)
    except spec_rl.SpecError as refusal:
        assert refusal.diagnostics[0].code == "no-finite-answer"
        assert not np.isfinite(totals.max(axis=0)).all()
        return
    assert not (totals == np.inf).any()
    assert abs(sign * result.values - np.nanmax(totals, axis=0)).max() <= result.error_bound + NOISE
    earned = total_of(problem, oracle.deterministic(problem.model, result.choice))
    assert abs(result.values - earned).max() <= result.error_bound + NOISE


@given(models(discounts=[1.0], max_states=4), METHODS, OBJECTIVES, TOLERANCES)
def test_average_answers_are_right_and_refusals_are_justified(problem, method, objective, tolerance):
    problem = replace(problem, objective=objective, criterion="average")
    gains = oracle.optimal_values(problem)
    try:
        result = solve(problem, method, tolerance)
    except spec_rl.SpecError as refusal:
        assert refusal.diagnostics[0].code == "gain-depends-on-state"
        assert np.ptp(gains) > 1e-9
        return
    assert abs(result.gain - gains).max() <= result.error_bound + NOISE
    earned = oracle.policy_values(problem, oracle.deterministic(problem.model, result.choice))
    assert abs(result.gain - earned).max() <= result.error_bound + NOISE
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


@given(models(discounts=[0.9, 1.0], max_states=4), st.sampled_from([None, 3]))
def test_policy_evaluation_is_right_or_justly_refused(problem, horizon):
    policy = spec_rl.Policy.uniform(problem.model)
    problem = replace(problem, policy=policy, horizon=horizon)
    endless = problem.discount == 1 and horizon is None
    truth = (total_of if endless else oracle.policy_values)(problem, policy.probability)
    try:
        result = spec_rl.solve(problem, "policy-evaluation")
    except spec_rl.SpecError:
        assert not np.isfinite(truth).all()
    else:
        assert abs(result.values - truth).max() <= result.error_bound + NOISE
