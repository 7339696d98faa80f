"""Valuing a policy on the model counted from a log."""

from dataclasses import replace

import numpy as np

from spec_rl.extension.algorithm import Algorithm
from spec_rl.extension.registry import Registry
from spec_rl.numerics import Counted, count
from spec_rl.numerics.comparison import Comparison, compare_given
from spec_rl.pipeline.calling import call
from spec_rl.problem import Log, Policy, Problem, Result, Stages

CONFIDENCE = 0.95


def counted_model(problem: Problem, unconfounded: bool = True) -> Counted:
    return for_criterion(problem, count(problem.log, unconfounded))


def for_criterion(problem: Problem, counted: Counted) -> Counted:
    """Under the average criterion an ending that never happened must go: it would have a gain of its own."""
    if problem.criterion == "total" or (problem.log.last_state < 0).any():
        return counted
    model = counted.model.among(np.arange(len(counted.unknown)) < len(problem.log.states))
    return counted._replace(model=model, unknown=counted.unknown[:-1])


def evaluate(problem: Problem, algorithm: Algorithm, registry: Registry) -> Result:
    """The spec's policy, against the logged one; or else the logged one."""
    counted = counted_model(problem, unconfounded=problem.policy is not None)
    result = evaluate_counted(problem, counted, problem.policy or counted.logged_policy(), algorithm, registry)
    if problem.policy is None:
        return result
    return with_comparison(result, compare_given(problem, problem.policy, CONFIDENCE))


def evaluate_counted(
    problem: Problem, counted: Counted, policy: Policy, evaluator: Algorithm, registry: Registry
) -> Result:
    result = call(replace(problem, source=counted.model, policy=counted.tried(policy)[0]), evaluator, registry)
    values, q = counted.identified(policy, problem.discount, result.values, result.q)
    return for_log(replace(result, values=values, q=q), problem.log)


def with_comparison(result: Result, comparison: Comparison) -> Result:
    estimate, errors, evidence = comparison
    interval = errors.interval(estimate)
    notes = [] if interval or np.isnan(estimate.value) else [errors.why_none()]
    result = replace(result, start_interval=interval, off_policy=evidence, notes=notes)
    if evidence.basis != "held-out":
        return result
    if result.gain is None:
        return replace(result, start_value=estimate.value)
    return replace(result, gain=result.gain + estimate.value - evidence.model_estimate)


def for_log(result: Result, log: Log) -> Result:
    """Without the counted model's extra state, and without a bound, which would hold only for that model."""
    size = len(log.states)
    stages = result.stages and Stages(*(None if rows is None else rows[:, :size] for rows in result.stages))  # type: ignore[arg-type]
    choice = None if result.choice is None else result.choice[:size]
    return Result(
        result.values[:size],
        q=result.q,
        choice=choice,
        gain=result.gain,
        stages=stages,
        trace=result.trace,
        work=result.work,
    )
