"""From a log to the model that it shows, and what that model cannot know."""

from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, listing, warning
from spec_rl.numerics.bellman import Bellman
from spec_rl.numerics.chain import Chain, follow
from spec_rl.problem import Log, Model, Names, Policy
from spec_rl.problem.arrays import Flags, Floats, Ints, distinct, magnitude, offsets, per_run, ratio, spread, total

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

    def logged_policy(self) -> Policy:
        first = self.model.first_pair
        return Policy(self.counts / spread(per_run(np.add, self.counts, first), first))

    def tried(self, policy: Policy) -> tuple[Policy, Floats]:
        """The policy among the pairs that the log tried, and each state's share that it never did."""
        first = self.model.first_pair
        share = per_run(np.add, policy.probability, first)
        untried = np.where(self.model.terminal, self.unknown, np.where(share > 1 - 1e-9, 0, 1 - share))
        return Policy(ratio(policy.probability, spread(share, first), 0), policy.stages), untried

    def chance_of(self, amounts: Floats, discount: float) -> Floats:
        """For each pair, the discounted mean of a figure over its successors."""
        return Bellman(self.model.with_reward(np.zeros(len(self.counts))), discount)(amounts.astype(float)).q

    def sighted(self, discount: float) -> Flags:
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


def count(log: Log, steps: Flags | slice = slice(None)) -> Counted:
    """Probabilities are observed shares, and rewards observed means; over all the steps, or only some."""
    choices, size = log.choices, len(log.states) + 1
    successor = log.next_state[steps]
    successor[successor < 0] = size - 1
    seen, outcome = distinct(log.pair[steps] * np.int64(size) + successor, len(choices.pair_action) * size)
    outcomes = np.bincount(seen // size, minlength=len(choices.pair_action))
    first_pair, first_outcome = offsets(outcomes > 0)[choices.first_pair], offsets(outcomes[outcomes > 0])
    times, paid = np.bincount(outcome), total(log.reward[steps], outcome, len(seen))
    counts = per_run(np.add, times, first_outcome)
    model = Model(
        states=Names([*log.states, "(end)"]),
        actions=choices.actions,
        first_pair=np.append(first_pair, first_pair[-1]),
        pair_action=choices.pair_action[outcomes > 0],
        reward=per_run(np.add, paid, first_outcome) / counts,
        first_outcome=first_outcome,
        successor=seen % size,
        probability=times / spread(counts, first_outcome),
        outcome_reward=paid / times,
        start=np.append(log.start, 0),
        goals=np.zeros(size, bool),
    )
    return Counted(model, counts, model.terminal & ~np.append(log.terminal, True))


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
