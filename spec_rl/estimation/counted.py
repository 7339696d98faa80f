"""Valuing a policy on the model counted from a log."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spec_rl import exact
from spec_rl.estimation.comparison import Comparison, compare_given
from spec_rl.numerics import Counted, count
from spec_rl.problem import Average, Log, Policy, Problem, Result, Stages
from spec_rl.problem.findings.finding import CONFIDENCE

Solver = Callable[[Problem], Result]


def counted_model(problem: Problem, unconfounded: bool = True) -> Counted:
    return for_criterion(problem, count(problem.log, unconfounded))


def for_criterion(problem: Problem, counted: Counted) -> Counted:
    """Under the average criterion an ending that never happened must go: it would have a gain of its own."""
    if not isinstance(problem.optimality, Average) or (problem.log.last_state < 0).any():
        return counted
    model = counted.model.among(np.arange(len(counted.unknown)) < len(problem.log.states))
    return counted._replace(model=model, unknown=counted.unknown[:-1])


def evaluate(problem: Problem, solver: Solver) -> Result:
    """The spec's policy, against the logged one; or else the logged one."""
    counted = counted_model(problem, unconfounded=problem.policy is not None)
    result = evaluate_counted(problem, counted, problem.policy or counted.logged_policy(), solver)
    if problem.policy is None:
        return result
    return with_comparison(result, compare_given(problem, problem.policy, CONFIDENCE))


def evaluate_counted(problem: Problem, counted: Counted, policy: Policy, solver: Solver = exact.evaluate) -> Result:
    result = solver(replace(problem, source=counted.model, policy=counted.tried(policy)[0]))
    values, q = counted.identified(policy, problem.discount, result.values, result.q)
    return for_log(replace(result, values=values, q=q), problem.log)


def earned_by(problem: Problem, policy: Policy) -> Result | None:
    try:
        return evaluate_counted(replace(problem, trace=False), counted_model(problem), policy)
    except exact.UnsolvableError:
        return None


def with_comparison(result: Result, comparison: Comparison) -> Result:
    estimate, errors, evidence = comparison
    result = replace(result, start_interval=errors.interval(estimate)).with_findings(evidence)
    if result.start_interval is None and not np.isnan(estimate.value):
        result = result.with_note(errors.why_none())
    if evidence.basis != "held-out":
        return result
    if result.gain is None:
        return replace(result, start_value=estimate.value)
    return replace(result, gain=result.gain + estimate.value - evidence.model_estimate)


def for_log(result: Result, log: Log) -> Result:
    """Without the counted model's extra state, and without a bound, which would hold only for that model."""
    size = len(log.states)
    stages = result.stages and Stages._make(None if rows is None else rows[:, :size] for rows in result.stages)
    choice = None if result.choice is None else result.choice[:size]
    kept = {name: getattr(result, name) for name in ("q", "gain", "work", "trace", "findings")}
    return Result(result.values[:size], choice=choice, stages=stages, **kept)
