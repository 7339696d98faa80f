"""A policy against the one that made the log, both on the counted model."""

from typing import NamedTuple

import numpy as np

from spec_rl.estimation.estimates import ErrorModel, Estimate, Units, effective_size
from spec_rl.estimation.valuation import Valuation
from spec_rl.numerics.counting import count
from spec_rl.problem import Policy, Problem
from spec_rl.problem.findings import OffPolicy


class Comparison(NamedTuple):
    estimate: Estimate
    errors: ErrorModel
    evidence: OffPolicy


def logged_estimate(problem: Problem, units: Units) -> Estimate:
    return Valuation(count(problem.log), None, problem).estimate(units)


def compare_counted(
    valuation: Valuation, logged: Estimate, units: Units, confidence: float, held_out: Estimate | None = None
) -> Comparison:
    """The policy's value is the counted one, unless the log chose it: then it is the one `held_out`."""
    log, weight = valuation.log, valuation.counted.transitions.weight
    counted = valuation.estimate(units)
    estimate = (held_out or counted).identified()
    share = 1.0 if weight is None else weight * (log.pair_counts / np.bincount(log.pair, weight))[log.pair]
    effective = float(effective_size(units.totals(counted.leverage[log.pair] * share))[0])
    errors = ErrorModel(valuation.surprises, effective, confidence, curved=bool(log.cut.any()))
    difference = estimate.minus(logged.identified())
    evidence = OffPolicy(
        effective_sample_size=effective,
        untried_share=valuation.untried_share(),
        model_estimate=counted.identified().value,
        logged_value=logged.identified().value,
        difference=difference.value,
        difference_interval=errors.interval(difference),
        basis="held-out" if held_out else "counted",
    )
    return Comparison(estimate, errors, evidence)


def compare_given(problem: Problem, policy: Policy, confidence: float) -> Comparison:
    """For a policy that the log did not choose."""
    units, valuation = Units.markov(problem.log), Valuation(count(problem.log, unconfounded=True), policy, problem)
    return compare_counted(valuation, logged_estimate(problem, units), units, confidence)
