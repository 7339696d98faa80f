"""Comparing with the exact answer: a sampled result, or the spec's own policy."""

import math
from dataclasses import replace

import numpy as np

from spec_rl.exact.failures import ToleranceNotReachedError, UnsolvableError
from spec_rl.exact.planning import evaluate, optimize
from spec_rl.numerics import magnitude, mean_value
from spec_rl.problem import Average, Model, Policy, Problem, Result
from spec_rl.problem.arrays import Flags, per_run, ratio, spread
from spec_rl.problem.findings import Baseline, Grade


def with_start_value(problem: Problem, result: Result) -> Result:
    """The mean of the values, unless the algorithm knew better. Relative values have no meaningful mean."""
    if isinstance(problem.optimality, Average):
        return replace(result, start_value=None)
    known = result.start_value is not None
    return result if known else replace(result, start_value=mean_value(problem.source.start, result.values))


def graded(problem: Problem, result: Result, optimized: bool) -> Result:
    """Where there is no finite answer none is given, whatever a sampler made of it."""
    problem, model = replace(problem, trace=False), problem.model
    try:
        truth = with_start_value(problem, (optimize if optimized else evaluate)(problem))
    except ToleranceNotReachedError:
        return result
    loss, lost = math.nan, np.isnan(truth.values)
    if optimized and result.choice is not None and (result.choice[~model.terminal] >= 0).all():
        policy = result.as_policy(model)
        assert policy is not None
        asked = replace(problem, source=replace(model, start=ratio(model.start * ~lost, model.start[~lost].sum())))
        best = with_start_value(asked, replace(truth, start_value=None))
        loss = baseline(asked, earned_by(asked, policy), best).loss
    if lost.any():
        result = without_states(result, lost, model).with_diagnostics(*truth.diagnostics)
    unknown = np.isnan(result.values[~model.terminal])
    error = math.nan if unknown.all() else magnitude(result.values - truth.values)
    exact_start = mean_value(model.start, truth.values) if truth.start_value is None else truth.start_value
    return result.with_findings(
        Grade(0.0 if error <= (truth.error_bound or 0) else error, loss, exact_start, bool(unknown.any()))
    )


def without_states(result: Result, states: Flags, model: Model) -> Result:
    if model.start[states].any():
        result = replace(result, start_value=math.nan, start_interval=None)
    risky = per_run(np.logical_or, states[model.successor], model.first_outcome) | spread(states, model.first_pair)
    return replace(
        result,
        values=np.where(states, np.nan, result.values),
        q=None if result.q is None else np.where(risky, np.nan, result.q),
        choice=None if result.choice is None else np.where(states, -1, result.choice),
        intervals=None if result.intervals is None else np.where(states[:, None], np.nan, result.intervals),
    )


def baseline(problem: Problem, earned: Result | None, best: Result) -> Baseline:
    """What a policy earns, and loses against the best. If its total is not finite, the loss is infinite."""
    if earned is None:
        loss = math.nan if isinstance(problem.optimality, Average) else math.inf
        return Baseline(np.full(len(best.values), np.nan), None, None, loss)
    earned = with_start_value(problem, earned)
    own, top = map(problem.optimality.headline, (earned, best))
    noise = (best.error_bound or 0) + (earned.error_bound or 0) + 1e-12 * abs(own)
    loss = math.inf if math.isnan(own) and not math.isnan(top) else 0.0 if abs(top - own) <= noise else top - own
    return Baseline(earned.values, earned.start_value, earned.gain, loss)


def earned_by(problem: Problem, policy: Policy) -> Result | None:
    """A start with no finite value does not hide the other states' values."""
    source = problem.model
    if problem.discount == 1 and not (problem.horizon or source.default_start):
        source = replace(source, default_start=True)
    try:
        return evaluate(replace(problem, source=source, policy=policy, trace=False))
    except UnsolvableError:
        return None
