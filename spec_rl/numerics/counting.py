"""From a log to the model that it shows, and what that model cannot know."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, listing, warning
from spec_rl.numerics.bellman import Bellman
from spec_rl.numerics.chain import Chain, follow
from spec_rl.numerics.intervals import Spread
from spec_rl.numerics.kernels import in_blocks
from spec_rl.problem import Log, Model, Names, Outcomes, Policy
from spec_rl.problem.arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    distinct,
    magnitude,
    offsets,
    per_run,
    ratio,
    spread,
    total,
)

MOST_UNKNOWN = 0.01
"""A value is given only while at most this share of its future lies where the log has no data."""
LOOK_AHEAD = 100


class Counted(NamedTuple):
    """The counted model has the log's pairs and states, and one last state for endings with no name."""

    model: Model
    counts: Ints
    """How often each pair was seen."""
    unknown: Flags
    """States that are not terminal and have no steps. The model has to treat them as terminal."""
    pairs: Ints
    """The log's pair for each of the model's, which lacks some if only some steps were counted."""
    transitions: "Transitions"
    steps: Flags | slice

    def logged_policy(self) -> Policy:
        return Policy.in_proportion(self.model, self.counts)

    def tried(self, policy: Policy) -> tuple[Policy, Floats]:
        """The policy among the pairs that the log tried, and each state's share that it never did."""
        first = self.model.first_pair
        share = per_run(np.add, policy.probability, first)
        untried = np.where(self.model.terminal, self.unknown, np.where(share > 1 - 1e-9, 0, 1 - share))
        stages = policy.stages
        if stages is not None:  # the counted model's own ending takes no action
            stages = np.pad(stages, ((0, 0), (0, len(share) - stages.shape[1])), constant_values=-1)
        return Policy(ratio(policy.probability, spread(share, first), 0), stages, policy.mix), untried

    def surprises(self, values: Floats, discount: float) -> Spread:
        """Of each counted step's reward and next value, about their mean; for each of the log's pairs."""
        transitions, log, model = self.transitions, self.transitions.log, self.model
        ahead = transitions.as_counted(discount * values[transitions.successor])
        mean = np.zeros(len(log.pair_counts))
        mean[self.pairs] = model.reward + self.chance_of(values, discount)
        excess = ahead - mean[transitions.pair]
        rounding = 1e-12 * (magnitude(ahead) + magnitude(mean))

        def spread_of(block: slice) -> Spread:
            counted = self.steps if isinstance(self.steps, slice) else self.steps[block]
            kind = transitions.of_step[block][counted].astype(np.intp)
            surprise = log.reward[block][counted] + excess[kind]
            return Spread.of(surprise * (np.abs(surprise) > rounding), transitions.pair[kind], len(mean))

        return Spread.pooled(in_blocks(spread_of, len(log.state), len(mean)))

    def chance_of(self, amounts: Floats | Flags, discount: float) -> Floats:
        """For each pair, the discounted mean of a figure over its successors."""
        return Bellman(self.model.with_reward(np.zeros(len(self.counts))), discount)(amounts.astype(float)).q

    def avoiding_the_unknown(self, discount: float) -> Flags:
        """Every pair, except those that lead into the unknown from a state that can keep clear of it."""
        if not self.unknown.any():
            return np.ones(len(self.counts), bool)
        avoid = Bellman(self.model.with_reward(-self.chance_of(self.unknown, discount)), discount)
        backup = avoid(np.zeros(len(self.unknown)))
        for _ in range(LOOK_AHEAD):
            backup = avoid(backup.values)
        clear: Flags = (backup.q >= -MOST_UNKNOWN) | spread(backup.values < -MOST_UNKNOWN, self.model.first_pair)
        return clear

    def floor(self, discount: float) -> float:
        """A pessimistic value for a state with no data, to use while choosing."""
        steps = 1 / (1 - discount) if discount < 1 else len(self.unknown)
        return min(float(self.model.reward.min(initial=0)), 0.0) * steps - magnitude(self.model.reward)

    def identified(
        self, policy: Policy, discount: float, values: Floats, q: Floats | None
    ) -> tuple[Floats, Floats | None]:
        """Correct values that counted the unknown as 0: NaN where it matters, else as if it were like the rest."""
        tried, untried = self.tried(policy)
        if not untried.any():
            return values, q
        chain = Chain.of(follow(self.model, tried), discount)
        lost, doubt = np.nan_to_num(chain.totals(np.stack([untried == 1, untried], axis=1)), nan=1).T
        if q is not None:
            q = without_unknown(q, self.chance_of(lost, discount), self.chance_of(doubt, discount))
        return without_unknown(values, lost, doubt), q


class Transitions:
    """A log's steps, grouped by pair and successor. A `weight` makes some steps count for more than others."""

    def __init__(self, log: Log, weight: Floats | None = None) -> None:
        self.log, self.weight, size = log, weight, len(log.states) + 1
        successor = log.next_state
        successor[successor < 0] = size - 1
        keys, kinds = log.pair * np.int64(size) + successor, len(log.choices.pair_action) * size
        keys[log.imputed_steps()] += kinds  # apart, since their successors only stand in
        seen, self.of_step = distinct(keys, kinds * (1 if log.imputed is None else 2))
        self.imputed = seen >= kinds
        self.pair, self.successor = np.divmod(seen % kinds, size)
        self.donor = ~self.imputed & ~np.append(log.terminal, True)[self.successor]

    def per_pair(self, amounts: Floats | Ints) -> Floats:
        return total(amounts, self.pair, len(self.log.choices.pair_action))

    def count(self, steps: Flags | slice = slice(None)) -> Counted:
        """Probabilities are observed shares, and rewards observed means; over all the steps, or only some."""
        log, choices, kind = self.log, self.log.choices, self.of_step[steps]
        weight = None if self.weight is None else self.weight[steps]
        seen = np.bincount(kind, minlength=len(self.pair))
        times = seen.astype(float) if weight is None else total(weight, kind, len(seen))
        paid = total(log.reward[steps] * (1 if weight is None else weight), kind, len(seen))
        if self.imputed.any():
            times, paid = self._given_to_donors(times, times), self._given_to_donors(paid, times)
        kept = np.flatnonzero(times)
        kept = kept[np.argsort(self.pair[kept], kind="stable")]
        times, paid, counts = times[kept], paid[kept], self.per_pair(seen).astype(np.int64)
        pairs = np.flatnonzero(counts)
        first_pair, first_outcome = (
            offsets(counts > 0)[choices.first_pair],
            offsets(np.bincount(self.pair[kept])[pairs]),
        )
        mass = per_run(np.add, times, first_outcome)
        model = Model(
            states=self._states,
            actions=choices.actions,
            first_pair=np.append(first_pair, first_pair[-1]),
            pair_action=choices.pair_action[pairs],
            reward=per_run(np.add, paid, first_outcome) / mass,
            outcomes=Outcomes(first_outcome, self.successor[kept], times / spread(mass, first_outcome)),
            outcome_reward=paid / times,
            start=np.append(log.start, 0),
            goals=np.zeros(len(self._states), bool),
        )
        return Counted(model, counts[pairs], model.terminal & ~np.append(log.terminal, True), pairs, self, steps)

    def as_counted(self, ahead: Floats, with_errors: bool = False) -> Floats:
        """A figure of each transition's successor, where an imputed one has the mean of its donors'.

        `with_errors`, a donor also bears its share of that mean's error, as it does in the counts.
        """
        if not self.imputed.any():
            return ahead
        donated, wanted = (self.per_pair(self._times * flags)[self.pair] for flags in (self.donor, self.imputed))
        mean = ratio(self.per_pair(self._times * self.donor * ahead)[self.pair], donated, 0)
        borne = with_errors * self.donor * ratio(wanted, donated, 0) * (ahead - mean)
        return np.where(self.imputed & (donated > 0), mean, ahead + borne)

    def _given_to_donors(self, amounts: Floats, times: Floats) -> Floats:
        donated = self.per_pair(times * self.donor)[self.pair]
        moved = amounts * (self.imputed & (donated > 0))
        shared: Floats = amounts - moved + self.per_pair(moved)[self.pair] * ratio(times * self.donor, donated, 0)
        return shared

    @cached_property
    def _times(self) -> Array:
        return np.bincount(self.of_step, self.weight)

    @cached_property
    def _states(self) -> Names:
        return Names([*self.log.states, "(end)"])


def count(log: Log, unconfounded: bool = False) -> Counted:
    """The model that a log shows.

    Where a pair's propensity varies, something outside the state steered the action, and may have steered the
    outcome too. An `unconfounded` model undoes that, by weighting each step by the inverse of its propensity.
    """
    if not unconfounded or log.propensity is None:
        return Transitions(log).count()
    usual = np.empty(len(log.pair_counts))
    usual[log.pair] = log.propensity
    return Transitions(log, 1 / log.propensity if (log.propensity != usual[log.pair]).any() else None).count()


def without_unknown(values: Floats, lost: Floats, doubt: Floats) -> Floats:
    """Rescale values that miss the share `lost` of their future; NaN where `doubt` is too large to do so."""
    return np.where(doubt <= MOST_UNKNOWN, ratio(values, 1 - lost), np.nan)


def mean_value(start: Floats, values: Floats) -> float:
    """The mean over starting states, which is NaN if too many of them are unknown."""
    mean = float(np.einsum("i,i", start, values))
    if mean == mean:
        return mean
    known = ~np.isnan(values)
    share = start[known].sum()
    return float((start[known] * values[known]).sum() / share) if share >= 1 - MOST_UNKNOWN else np.nan


def unknown_values(states: Names, values: Floats) -> list[Diagnostic]:
    """A warning that names the states with no value."""
    unknown = np.isnan(values)
    if not unknown.any():
        return []
    message = (
        f"The episodes do not determine the value of {listing(states.take(unknown))}: too much of what follows was"
        " never observed. Record more, or merge rare states."
    )
    return [warning("unknown-values", message, ("log",))]
