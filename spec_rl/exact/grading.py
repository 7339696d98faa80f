"""Comparing with the exact answer: a sampled result, or the spec's own policy."""

import math
from dataclasses import replace

import numpy as np

from spec_rl.exact.failures import ToleranceNotReachedError, UnsolvableError
from spec_rl.exact.planning import evaluate, optimize
from spec_rl.numerics import Graph, follow, magnitude, mean_value
from spec_rl.problem import Average, Policy, Problem, Result
from spec_rl.problem.arrays import per_run, spread
from spec_rl.problem.findings import Baseline, Grade


def with_start_value(problem: Problem, result: Result) -> Result:
    """The mean of the values, unless the algorithm knew better. Relative values have no meaningful mean."""
    if isinstance(problem.optimality, Average):
        return replace(result, start_value=None)
    known = result.start_value is not None
    return result if known else replace(result, start_value=mean_value(problem.source.start, result.values))


def grade(problem: Problem, result: Result, optimized: bool) -> Grade | None:
    """A problem with no finite answer is refused here, whatever a sampler made of it."""
    problem, model = replace(problem, trace=False), problem.model
    try:
        truth = with_start_value(problem, (optimize if optimized else evaluate)(problem))
    except ToleranceNotReachedError:
        return None
    loss = math.nan
    if optimized and result.choice is not None and (result.choice[~model.terminal] >= 0).all():
        policy = Policy.choosing(model, result.choice, result.stages and result.stages.choice)
        loss = baseline(problem, earned_by(problem, policy), truth).loss
    error = math.nan if np.isnan(result.values[~model.terminal]).all() else magnitude(result.values - truth.values)
    return Grade(0.0 if error <= (truth.error_bound or 0) else error, loss, mean_value(model.start, truth.values))


def baseline(problem: Problem, earned: Result | None, best: Result) -> Baseline:
    """What a policy earns, and loses against the best. If its total is not finite, the loss is infinite."""
    if earned is None:
        loss = math.nan if isinstance(problem.optimality, Average) else math.inf
        return Baseline(np.full(len(best.values), np.nan), None, None, loss)
    earned = with_start_value(problem, earned)
    own, top = map(problem.optimality.headline, (earned, best))
    noise = (best.error_bound or 0) + (earned.error_bound or 0) + 1e-12 * abs(own)
    return Baseline(earned.values, earned.start_value, earned.gain, 0.0 if abs(top - own) <= noise else top - own)


def earned_by(problem: Problem, policy: Policy) -> Result | None:
    """A policy may never end from some states and still have a value from the start."""
    problem, model = replace(problem, policy=policy, trace=False), problem.model
    try:
        return evaluate(problem)
    except UnsolvableError:
        chain = follow(model, policy)
    graph = Graph.of(chain)
    settled = ~graph.reaches(per_run(np.logical_or, chain.reward != 0, chain.first_pair))
    endless = graph.reaches(~graph.reaches(settled))
    if isinstance(problem.optimality, Average) or not endless.any() or model.start[endless].any():
        return None
    result = evaluate(replace(problem, policy=Policy(policy.probability * spread(~endless, model.first_pair))))
    return replace(result, values=np.where(endless, np.nan, result.values))
