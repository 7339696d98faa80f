"""Comparing with the exact answer: a sampled result, or the spec's own policy."""

import math
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import SpecError
from spec_rl.extension.registry import Registry
from spec_rl.numerics import Graph, follow, magnitude, mean_value
from spec_rl.pipeline.calling import exact
from spec_rl.pipeline.logs.counted import counted_model, evaluate_counted
from spec_rl.problem import Baseline, Grade, Log, Policy, Problem, Result
from spec_rl.problem.arrays import per_run, spread

NO_VALUE = {"no-finite-answer", "gain-depends-on-state", "tolerance-not-reached"}


def grade(problem: Problem, result: Result, optimized: bool, registry: Registry) -> Grade | None:
    """A problem with no finite answer is refused here, whatever a sampler made of it."""
    try:
        truth = exact("optimal" if optimized else "policy-evaluation", problem, registry)
    except SpecError as failure:
        if failure.diagnostics[0].code == "tolerance-not-reached":
            return None
        raise
    best, loss = mean_value(problem.model.start, truth.values), math.nan
    if optimized and result.choice is not None and (result.choice[~problem.model.terminal] >= 0).all():
        policy = Policy.choosing(problem.model, result.choice, result.stages and result.stages.choice)
        loss = compare(problem, policy, replace(truth, start_value=best), registry).loss
    error = (
        magnitude(result.values - truth.values)
        if not np.isnan(result.values[~problem.model.terminal]).all()
        else math.nan
    )
    return Grade(0.0 if error <= (truth.error_bound or 0) else error, loss, best)


def compare(problem: Problem, policy: Policy, best: Result, registry: Registry) -> Baseline:
    """What a policy earns, and loses against the best. If it has no finite value, the loss is infinite."""
    earned = _earned(problem, policy, registry)
    if earned is None:
        return Baseline(np.full(len(best.values), np.nan), math.nan, None, math.inf if best.gain is None else math.nan)
    start_value = mean_value(problem.source.start, earned.values)
    loss = (
        (best.start_value or 0.0) - start_value if best.gain is None or earned.gain is None else best.gain - earned.gain
    )
    noise = (best.error_bound or 0) + (earned.error_bound or 0) + 1e-12 * abs(start_value)
    return Baseline(earned.values, start_value, earned.gain, 0.0 if abs(loss) <= noise else loss)


def _earned(problem: Problem, policy: Policy, registry: Registry) -> Result | None:
    try:
        if isinstance(problem.source, Log):
            evaluator = registry.find("policy-evaluation")()
            return evaluate_counted(replace(problem, trace=False), counted_model(problem), policy, evaluator, registry)
        return exact("policy-evaluation", replace(problem, policy=policy), registry)
    except SpecError as failure:
        if failure.diagnostics[0].code not in NO_VALUE:
            raise
    return (
        None
        if isinstance(problem.source, Log) or problem.criterion == "average"
        else _where_finite(problem, policy, registry)
    )


def _where_finite(problem: Problem, policy: Policy, registry: Registry) -> Result | None:
    """A policy may never end from some states and still have a value from the start."""
    model = problem.model
    chain = follow(model, policy)
    graph = Graph.of(chain)
    settled = ~graph.reaches(per_run(np.logical_or, chain.reward != 0, chain.first_pair))
    endless = graph.reaches(~graph.reaches(settled))
    if not endless.any() or model.start[endless].any():
        return None
    result = exact(
        "policy-evaluation",
        replace(problem, policy=Policy(policy.probability * spread(~endless, model.first_pair))),
        registry,
    )
    return replace(result, values=np.where(endless, np.nan, result.values))
