"""What a way of choosing a policy earns on episodes that had no say in the choice.

Each fifth of the log in turn values the policy that the other four chose, and corrects their model where it flatters.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spec_rl.estimation.counted import for_criterion
from spec_rl.estimation.estimates import Estimate, Units
from spec_rl.estimation.valuation import Valuation
from spec_rl.exact import UnsolvableError
from spec_rl.numerics import Counted
from spec_rl.problem import Policy, Problem
from spec_rl.problem.arrays import Flags, Ints, first_largest, per_run, spread

FOLDS = 5
FEWEST_UNITS = 2 * FOLDS
SHARED_DATA = 1.35
"""The folds choose from much the same episodes, so their errors go together. This widening is found by simulation."""
MOST_STRETCH = 2
LUCK = 2
"""In standard errors."""


class Fold(NamedTuple):
    training: Counted
    validation: Ints
    """The held-out steps; and for a pair that has none, its training steps, which correct nothing."""
    unchecked: Flags
    """Those pairs."""


class Folds:
    def __init__(self, problem: Problem, counted: Counted, units: Units, logged: Estimate) -> None:
        self.problem, self.units, self.logged = problem, units, logged
        log, first = problem.log, counted.model.first_pair
        usual = np.zeros(len(counted.counts) + 1, bool)
        usual[first_largest(counted.counts, first)] = True
        fold = (np.random.default_rng(0).permutation(units.size) % FOLDS).astype(np.int8)[units.of_step]

        def split(held: Flags) -> Fold:
            held_counts = np.bincount(log.pair[held], minlength=len(counted.counts))
            trained = held_counts < counted.counts
            # A state that only held-out episodes visit keeps its usual action, since nothing could be chosen there.
            borrowed = usual[:-1] & spread(~per_run(np.logical_or, trained, first), first)
            training = for_criterion(problem, counted.transitions.count(~held | borrowed[log.pair]))
            validation = np.flatnonzero((held | (held_counts == 0)[log.pair]) & (trained | borrowed)[log.pair])
            return Fold(training, validation, held_counts[training.pairs] == 0)

        self.folds = [split(fold == number) for number in range(FOLDS)]

    def value(self, choose: Callable[[Counted], Policy]) -> Estimate | None:
        """`None` if some fold chooses no policy with a finite value."""
        try:
            chosen = tuple(choose(fold.training) for fold in self.folds)
            valuations = [Valuation(fold.training, policy, self.problem) for fold, policy in zip(self.folds, chosen)]
        except UnsolvableError:
            return None
        estimates = [self._estimate(*each) for each in zip(self.folds, valuations)]
        claimed = _mean(estimates)
        duration = _mean([self._estimate(fold, one.of_duration()) for fold, one in zip(self.folds, valuations)])
        # The model's errors add up over the steps that episodes really last, which its own luck misjudges too.
        longer = np.nan_to_num(duration.influence / (duration.value or 1))
        stretch = 1 / max(1 - longer.sum(), 1 / MOST_STRETCH)
        correction = stretch * claimed.influence.sum()
        # Luck can explain a lead over the logged policy, but not more than that.
        lead = np.nan_to_num(claimed.value + correction - self.logged.value)
        luck = np.mean([self._luck(*each) for each in zip(self.folds, valuations, estimates)])
        luck = np.clip(stretch * luck, min(lead, 0), max(lead, 0))
        agree = all(np.array_equal(one.leverage > 0, claimed.leverage > 0) for one in estimates)
        value = float(claimed.value + correction - luck)
        if np.isnan(value):
            return None
        return claimed._replace(
            value=value,
            influence=stretch * (claimed.influence + correction * longer),
            leverage=stretch * claimed.leverage,
            growth=stretch * longer,
            unproven=float(luck),
            widening=1.0 if agree else SHARED_DATA,
            chosen=chosen,
        )

    def _estimate(self, fold: Fold, valuation: Valuation) -> Estimate:
        return valuation.estimate(self.units, steps=fold.validation)

    def _luck(self, fold: Fold, valuation: Valuation, estimate: Estimate) -> float:
        """Of the lead that unchecked pairs have over the logged actions, as much as chance could explain."""
        counted, first = fold.training, fold.training.model.first_pair
        visits = (estimate.leverage * self.problem.log.pair_counts)[counted.pairs] * fold.unchecked
        if not visits.any():
            return 0.0
        lead = valuation.q - spread(per_run(np.add, counted.logged_policy().probability * valuation.q, first), first)
        most = LUCK * valuation.surprises.errors[counted.pairs]
        return float((visits * np.clip(lead, -most, most)).sum())


def _mean(estimates: list[Estimate]) -> Estimate:
    *figures, _ = zip(*estimates)
    return Estimate._make([*(sum(parts) / len(estimates) for parts in figures), ()])
