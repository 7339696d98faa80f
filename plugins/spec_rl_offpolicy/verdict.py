"""From an estimate to what can honestly be said: values, intervals, and the comparison with the logged policy."""

from collections.abc import Iterator

import numpy as np

from spec_rl import Diagnostic, OffPolicy, Result, listing, warning
from spec_rl.numerics import MOST_UNKNOWN, Floats, mean_value, student_intervals
from spec_rl_offpolicy.estimators import Errors, Estimate, effective_size
from spec_rl_offpolicy.evidence import Evidence

FEWEST_EFFECTIVE = 200
"""Below this effective sample size, intervals cover less often than they claim."""


def verdict(evidence: Evidence, estimate: Estimate, confidence: float) -> Result:
    log, target, episodes = evidence.log, evidence.target, len(evidence.log.last_state)
    start = np.append(log.start, 0)
    effective = float(effective_size(evidence.final_weight, np.zeros(episodes, int), 1)[0])
    gap = np.nan_to_num(target.chain.totals(evidence.gaps()), nan=1) + np.isnan(target.values)
    occupancy = target.occupancy(start) * ~np.append(log.terminal, True)
    untried = float((occupancy * target.untried).sum() / occupancy.sum())

    known = (gap[:-1] <= MOST_UNKNOWN) & (target.untried[:-1] < 1)
    values = np.where(log.terminal, 0, np.where(known, estimate.values, np.nan))
    supported = (start * gap).sum() <= MOST_UNKNOWN and untried < 1 and np.isfinite(estimate.start_value)
    start_value = estimate.start_value if supported else np.nan
    # A state's own error leaves out that of the values which complete cut episodes, so then it gets no interval.
    errors = np.where((estimate.effective >= FEWEST_EFFECTIVE) & ~log.cut.any(), estimate.errors.size, np.nan)

    def interval(mean: float, influence: Floats) -> tuple[float, float] | None:
        if not supported or effective < FEWEST_EFFECTIVE:
            return None
        low, high = student_intervals(np.array([mean]), *Errors.of(influence, np.zeros(episodes, int), 1), confidence)[
            0
        ]
        return None if np.isnan(low) else (float(low), float(high))

    influence = estimate.influence + evidence.completion_influence(target, evidence.final_weight)
    logged_value, logged_influence = _logged(evidence)
    model_values, _ = evidence.counted.identified(evidence.policy, evidence.discount, target.values, None)
    comparison = OffPolicy(
        effective_sample_size=effective,
        untried_share=untried,
        model_estimate=mean_value(start, model_values),
        logged_value=logged_value,
        difference=start_value - logged_value,
        difference_interval=interval(start_value - logged_value, influence - logged_influence),
    )
    return Result(
        np.where(np.isfinite(values), values, np.nan),
        start_value=start_value,
        start_interval=interval(start_value, influence),
        intervals=student_intervals(values, errors, estimate.errors.samples, confidence),
        off_policy=comparison,
        diagnostics=list(_doubts(evidence, comparison, supported)),
    )


def _logged(evidence: Evidence) -> tuple[float, Floats]:
    """The logging policy's own mean return, and each episode's influence on it."""
    reward = evidence.rewards(evidence.logged)
    returns = evidence.per_step(lambda batch: batch.accumulate(reward[batch.steps], evidence.discount))
    earned = evidence.per_episode(returns, evidence.logged)
    influence = (earned - earned.mean()) / len(earned) + evidence.completion_influence(evidence.logged, 1.0)
    return float(earned.mean()), influence


def _doubts(evidence: Evidence, comparison: OffPolicy, supported: bool) -> Iterator[Diagnostic]:
    if comparison.untried_share > (0.001 if supported else 0):
        states = listing(evidence.log.states.take(evidence.target.untried[:-1] > 0))
        effect = "The estimate has no data on them" if supported else "Its value is therefore unknown"
        message = (
            f"The log never tried {comparison.untried_share:.1%} of the policy's decisions, in {states}. {effect}."
            " Keep the policy to logged actions, or log the others."
        )
        yield warning("untried-actions", message, ("policy",))
    if supported and comparison.effective_sample_size < FEWEST_EFFECTIVE:
        message = (
            f"The effective sample size is {comparison.effective_sample_size:.3g}. Below {FEWEST_EFFECTIVE} an interval"
            " would mislead, so none is given. Log more episodes, or evaluate a policy closer to the logged one."
        )
        yield warning("few-effective-episodes", message, ("policy",))
