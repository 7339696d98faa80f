"""What an answer from a log assumes, tested where the log can test it."""

import math
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import plural, warning
from spec_rl.estimation.markov import markov_shifts
from spec_rl.estimation.valuation import Valuation
from spec_rl.numerics import count, seen_returns
from spec_rl.problem import Discounted, Log, Policy, Problem, Result, Undiscounted
from spec_rl.problem.arrays import positions
from spec_rl.problem.findings import Assumptions, Baseline, OffPolicy

MOST_BIAS = 0.75
"""In standard errors."""
MOST_SHIFT = 0.02
"""As a share of a figure that has no interval."""
FEWEST_REWARDS = 5
FEWEST_RETURNS = 100
CLEAR_GAP = 3.5
"""In standard errors."""


def tested(problem: Problem, result: Result, optimized: bool, from_returns: bool) -> Result:
    """Say how much is extrapolated, and withhold the intervals that the log itself contradicts.

    An answer `from_returns` leans on the Markov property only to complete the cut ones.
    """
    result, policy = _unless_too_rare(problem.log, result), problem.policy
    if math.isnan(headline := problem.optimality.headline(result)):
        return result
    if optimized and result.choice is not None and problem.choices.has_choices:
        policy = Policy.choosing(problem.choices, result.choice)
    if from_returns and policy is None and problem.horizon is not None:
        observed, beyond = _within_the_horizon(problem, problem.horizon, headline)
    else:
        observed, beyond = _extrapolation(problem, policy, headline)
    share = abs(beyond) / (abs(observed) + abs(beyond)) if beyond else 0.0

    low, high = result.start_interval or (math.nan, math.nan)
    tolerance = MOST_SHIFT * abs(headline) if math.isnan(low) else MOST_BIAS * (high - low) / 4
    only_cuts = from_returns and ((evidence := result.finding(OffPolicy)) is None or evidence.basis == "weighted")
    one_step = not problem.log.cut.any() and np.diff(problem.log.first_step).max() == 1
    if only_cuts and policy is None and not one_step:
        result = _unless_unlike_the_episodes(problem, result)
    if one_step or (only_cuts and abs(beyond) <= min(tolerance, MOST_SHIFT * abs(headline))):
        return result.with_findings(Assumptions(observed, share, None))
    shifts = list(markov_shifts(problem, policy, only_cuts))
    violations = [shift for shift in shifts if shift.significant and shift.size > tolerance]
    if not violations:
        return result.with_findings(Assumptions(observed, share, "passed" if shifts else "untested"))
    memory, size, _ = max(violations, key=lambda shift: shift.size)
    result = result.with_findings(Assumptions(observed, share, "failed"))
    message = (
        f"The state is not Markov: {memory} predicts what follows, and remembering it moves the"
        f" {problem.optimality.headline_word(False)} by {size:.3g}. An interval would leave"
        " that out, so none is given. Add a column to `state` that holds what it lacks."
    )
    if memory == "the previous state":
        message += " Or raise `history` in [log]."
    return _withheld(result, "not-markov", message)


def _extrapolation(problem: Problem, policy: Policy | None, start_value: float) -> tuple[float, float]:
    """The parts of the start value that come before the recording stopped, and after."""
    log = problem.log
    if not isinstance(problem.optimality, Discounted | Undiscounted):
        return math.nan, math.nan
    if not log.cut.any():
        return start_value, 0.0
    if policy is None:
        observed = float(seen_returns(log, problem.discount).mean())
        return observed, start_value - observed
    valuation = Valuation(count(log), policy, problem)
    counted, observed = (
        float((valuation.counted.model.start * np.nan_to_num(valuation.values)).sum()),
        valuation.observed(),
    )
    # The start value is not the counted one, so it is split in the same proportion, where that has a meaning.
    observed = start_value * observed / counted if 0 <= observed / (counted or math.nan) <= 1 else observed
    return observed, start_value - observed


def _within_the_horizon(problem: Problem, horizon: int, start_value: float) -> tuple[float, float]:
    """The same two parts, for mean returns under a horizon."""
    log = problem.log
    if not log.cut.any():
        return start_value, 0.0
    counted = replace(log, reward=log.reward * (positions(log.first_step) < horizon))
    observed = float(seen_returns(counted, problem.discount).mean())
    return (start_value, 0.0) if math.isclose(observed, start_value) else (observed, start_value - observed)


def _unless_unlike_the_episodes(problem: Problem, result: Result) -> Result:
    """The start value pools a state's visits in mid-episode with those at the start, which is sound if it is Markov."""
    log = problem.log
    if result.start_interval is None or log.cut.any() or not isinstance(problem.optimality, Discounted | Undiscounted):
        return result
    returns = seen_returns(log, problem.discount)
    mean, value = float(returns.mean()), problem.optimality.headline(result)
    low, high = result.start_interval
    if len(returns) < FEWEST_RETURNS or abs(value - mean) <= max(
        CLEAR_GAP * returns.std() / len(returns) ** 0.5, (high - low) / 2, 1e-9 * abs(mean)
    ):
        return result
    message = (
        f"The state is not Markov: the episodes' own mean return is {abs(value - mean):.3g} away from the start value,"
        " which also counts later visits to the starting states, so that gets no interval. Add a column to `state`"
        " that holds what it lacks."
    )
    return replace(result, start_interval=None).with_diagnostics(warning("not-markov", message, ("log",)))


def _unless_too_rare(log: Log, result: Result) -> Result:
    """A few amounts among many zeros say too little about how large the next one may be. A fixed amount does."""
    paying = np.count_nonzero(log.reward)
    if result.start_interval is None or not 0 < paying < min(FEWEST_REWARDS, len(log.reward) / 10):
        return result
    amounts = np.abs(log.reward[log.reward != 0])
    if (amounts == (1 if paying == 1 else amounts[0])).all():
        return result
    message = (
        f"The log holds only {plural(int(paying), 'reward')} other than 0, too few to show how large one can be, so no"
        " interval is given. Record more."
    )
    return _withheld(result, "no-interval", message)


def _withheld(result: Result, code: str, reason: str) -> Result:
    evidence, baseline = result.finding(OffPolicy), result.finding(Baseline)
    intervals = None if result.intervals is None else np.full_like(result.intervals, np.nan)
    result = replace(result, intervals=intervals, start_interval=None).with_diagnostics(warning(code, reason, ("log",)))
    return result.with_findings(
        evidence and replace(evidence, difference_interval=None), baseline and replace(baseline, loss_interval=None)
    )
