"""What the policy that made a log earned, with an interval."""

from dataclasses import replace

import numpy as np

from spec_rl.estimation.comparison import compare_counted
from spec_rl.estimation.counted import counted_model, evaluate_counted
from spec_rl.estimation.estimates import Units
from spec_rl.estimation.valuation import Valuation
from spec_rl.numerics import NO_SPREAD, Spread, count, proportion_intervals, seen_returns, skewed_intervals
from spec_rl.problem import Average, Problem, Result
from spec_rl.problem.arrays import positions


def is_whole(problem: Problem) -> bool:
    """Whether every episode was seen for as long as it counts."""
    log = problem.log
    short = np.diff(log.first_step) < (problem.horizon or np.inf)
    return not isinstance(problem.optimality, Average) and not (log.cut & short).any()


def mean_return(problem: Problem, confidence: float) -> Result:
    """The plain mean over whole episodes, which assumes nothing about the state."""
    log = problem.log
    if problem.horizon is not None:
        log = replace(log, reward=log.reward * (positions(log.first_step) < problem.horizon))
    returns = seen_returns(log, problem.discount)
    mean, size = returns.mean(keepdims=True), np.array([len(returns)])
    if np.isin(returns, (0, 1)).all():
        ends = proportion_intervals(mean, size, confidence)
    else:
        spread = Spread.of(returns - mean, np.zeros(len(returns), int), 1)
        unseen = spread.thin[:, None] * spread.typical / size
        ends = skewed_intervals(mean, spread.errors, spread.skew, size, unseen, confidence, curved=False)
    (low, high), result = ends[0].tolist(), Result(np.zeros(0), start_value=float(mean[0]))
    return result.with_note(NO_SPREAD) if np.isnan(low) else replace(result, start_interval=(low, high))


def logged_gain(problem: Problem, confidence: float) -> Result:
    """Under the average criterion, from the counted model."""
    counted, units = counted_model(problem, unconfounded=False), Units.markov(problem.log)
    result, valuation = (
        evaluate_counted(problem, counted, counted.logged_policy()),
        Valuation(count(problem.log), None, problem),
    )
    estimate, errors, _ = compare_counted(valuation, valuation.estimate(units), units, confidence)
    return replace(result, start_interval=errors.interval(estimate))
