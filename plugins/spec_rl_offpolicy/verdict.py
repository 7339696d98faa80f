"""From an estimate to what can honestly be said: values, intervals, and the comparison with the logged policy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spec_rl import Diagnostic, OffPolicy, Result, listing, warning
from spec_rl.estimation import ErrorModel, Estimate, compare_given, effective_size
from spec_rl.numerics import MOST_UNKNOWN, Floats, mean_value, per_run, skewed_intervals
from spec_rl_offpolicy import weights
from spec_rl_offpolicy.estimators import Values
from spec_rl_offpolicy.evidence import Evidence

FEWEST_EFFECTIVE = 30
HOPELESS = 200
"""With this many episodes for each effective one, and too few of those, an estimate is not worth showing."""


def verdict(evidence: Evidence, found: Values, confidence: float, has_a_model: bool) -> Result:
    """An estimator that `has_a_model` falls back on it where the weights fail."""
    log, target, episodes = evidence.log, evidence.target, len(evidence.log.last_state)
    start, gaps = np.append(log.start, 0), evidence.gaps()
    gap = np.nan_to_num(target.chain.totals(gaps), nan=1) + np.isnan(target.values)
    untried, start_gap = target.untried_share(), float((start * gap).sum())
    supported = start_gap <= MOST_UNKNOWN and untried < 1
    doubts = list(_untried_actions(evidence, untried, start_gap, supported))

    effective = min(float(np.nan_to_num(effective_size(evidence.final_weight)[0])), episodes)
    mean_ratio, sound = weights.contradicted(evidence), min(effective, weights.expected_effective_size(evidence))
    errors = ErrorModel(
        target.surprises, sound if mean_ratio is None else 0, confidence, bool(log.cut.any()), FEWEST_EFFECTIVE
    )
    model_values, _ = evidence.counted.identified(evidence.policy, evidence.discount, target.values, None)
    if mean_ratio is not None:
        doubts.append(_wrong_propensities(mean_ratio))
    if supported and has_a_model and not errors.suffices:
        counted = compare_given(evidence.problem, evidence.policy, confidence)
        if counted.errors.suffices and not np.isnan(counted.estimate.value):
            fault = "are wrong" if mean_ratio else "are too uneven to rely on"
            interval = counted.errors.interval(counted.estimate)
            result = Result(model_values[:-1], start_interval=interval, findings=[counted.evidence], diagnostics=doubts)
            return result.with_note(f"The weights {fault}, so these are the counted model's figures.")

    hopeless = mean_ratio is not None or (sound < FEWEST_EFFECTIVE and sound * HOPELESS < episodes)
    known = (gap[:-1] <= MOST_UNKNOWN) & (target.untried[:-1] < 1) & np.isfinite(found.values) & (not hopeless)
    values = np.where(log.terminal, 0, np.where(known, found.values, np.nan))
    start_value = found.start_value if supported and not hopeless and np.isfinite(found.start_value) else np.nan
    estimate = evidence.estimate(start_value, found.influence, target, evidence.weight, evidence.final_weight)
    logged = _logged(evidence)
    difference = estimate.minus(logged)
    model_estimate = mean_value(start, model_values)
    result = Result(
        values,
        start_value=start_value,
        start_interval=errors.interval(estimate),
        findings=[
            OffPolicy(
                min(effective, sound) if sound < FEWEST_EFFECTIVE <= effective else effective,
                untried,
                model_estimate,
                logged.value,
                difference.value,
                errors.interval(difference),
            )
        ],
        diagnostics=doubts,
    )
    if not supported and not doubts:
        message = "The log never shows the policy coming to an end, so its value is unknown. Use a discount below 1."
        doubts.append(warning("unknown-values", message, ("policy",)))
    if supported and result.start_interval is None and mean_ratio is None:
        doubts.append(_no_interval(errors, hopeless, has_a_model))
    return _with_state_intervals(result, evidence, found, errors)


def _with_state_intervals(result: Result, evidence: Evidence, found: Values, errors: ErrorModel) -> Result:
    log, spread = evidence.log, found.spread
    enough = (found.effective >= FEWEST_EFFECTIVE) & errors.suffices & ~log.cut.any()
    leverage = errors.surprises.thin * evidence.policy.probability / log.pair_counts
    unseen = per_run(np.maximum, leverage, log.choices.first_pair)[:, None] * errors.surprises.typical
    samples = np.where(enough, found.effective, 0).astype(int)
    intervals: Floats = skewed_intervals(
        result.values, np.sqrt(spread.second), spread.skew, samples, unseen, errors.confidence, curved=False
    )
    result, blank = replace(result, intervals=intervals), ~enough & ~log.terminal & ~np.isnan(result.values)
    if not (result.start_interval and blank.any()):
        return result
    if log.cut.any():
        return result.with_note("With cut episodes, only the start value and the difference get intervals.")
    return result.with_note(f"{listing(log.states.take(blank))}: too few effective episodes for an interval.")


def _logged(evidence: Evidence) -> Estimate:
    """The logging policy's own mean return."""
    reward = evidence.rewards(evidence.logged)
    returns = evidence.per_step(lambda batch: batch.accumulate(reward[batch.steps], evidence.discount))
    earned = evidence.per_episode(returns, evidence.logged)
    return evidence.estimate(float(earned.mean()), (earned - earned.mean()) / len(earned), evidence.logged, 1.0, 1.0)


def _untried_actions(evidence: Evidence, share: float, gap: float, supported: bool) -> Iterator[Diagnostic]:
    if share > 0 and not (supported and gap <= 0.001):
        states = listing(evidence.log.states.take(evidence.target.untried[:-1] > 0))
        effect = (
            "That part is taken to be like the rest" if supported else f"Above {MOST_UNKNOWN:.0%}, its value is unknown"
        )
        message = (
            f"The policy has a {min(max(gap, share * (share == 1)), 1):.1%} chance of coming to a decision that the log"
            f" never tried, in {states}. {effect}. Keep the policy to logged actions, or log the others."
        )
        yield warning("untried-actions", message, ("policy",))


def _wrong_propensities(mean_ratio: float) -> Diagnostic:
    message = (
        f"The propensities contradict the logged actions: the weights average {mean_ratio:.3g}, where true ones give 1."
        " No weighted estimate is given. Correct the column or, if the choice depended only on the state, set"
        ' `propensity = "estimate"`.'
    )
    return warning("wrong-propensities", message, ("log",))


def _no_interval(errors: ErrorModel, hopeless: bool, has_a_model: bool) -> Diagnostic:
    if errors.suffices:
        return warning("no-interval", errors.why_none(), ("log",))
    unknown = " The weights are so uneven that the value is unknown too." if hopeless else ""
    remedy = "or evaluate a policy closer to the logged one" + ("" if has_a_model else ", or use doubly-robust")
    return warning("few-effective-episodes", f"{errors.why_none()}{unknown} Log more episodes, {remedy}.", ("policy",))
