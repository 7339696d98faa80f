"""A fixed policy: the chain that it makes, and what that chain adds up to."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spec_rl.numerics.graph import Graph
from spec_rl.numerics.linear import LinearSystem
from spec_rl.problem import Model, Policy
from spec_rl.problem.arrays import Flags, Floats, Ints, offsets, owners, per_run, sort_order, spread
from spec_rl.problem.model import expected, total_doubt
from spec_rl.problem.names import sole_action


def follow(model: Model, policy: Policy | None) -> Model:
    """The model under a policy, with one pair for each state. Where the policy takes nothing, the state is terminal."""
    if policy is None:
        return model
    used = policy.probability > 0
    taken, weight = model if used.all() else model.select(used), policy.probability[used]
    action = np.zeros(np.count_nonzero(~taken.terminal), np.int32)
    if (weight == 1).all() and not taken.has_choices:
        return replace(taken, actions=sole_action(), pair_action=action)
    first = np.append(taken.first_pair[:-1][~taken.terminal], len(weight))
    paid, lazy = taken.outcome_reward, taken.lazy_payouts
    if paid is None and lazy is None and taken.has_choices:
        paid = spread(taken.reward, taken.first_outcome)
    reward, doubt = expected(weight, taken.reward, first)
    inherited = None if taken.reward_error is None else per_run(np.add, weight * taken.reward_error, first)
    return replace(
        taken,
        actions=sole_action(),
        first_pair=offsets(~taken.terminal),
        pair_action=action,
        outcomes=taken.outcomes.mixed(weight, first),
        outcome_reward=paid,
        lazy_payouts=lazy and lazy.mixed(weight, first),
        reward=reward,
        reward_error=total_doubt(doubt, inherited),
        misplaced=None if taken.misplaced is None else per_run(np.add, weight * taken.misplaced, first),
    )


class Chain(NamedTuple):
    """Each state's successors and their weights, discount included. What a row lacks of 1 leaks away."""

    first: Ints
    successor: Ints
    weight: Floats

    @classmethod
    def of(cls, model: Model, discount: float) -> "Chain":
        """From a model with at most one pair for each state."""
        return cls(model.first_outcome[model.first_pair], model.successor, discount * model.probability)

    @property
    def graph(self) -> Graph:
        return Graph(self.first, self.successor)

    def ahead(self, values: Floats) -> Floats:
        """The weighted value one step on."""
        return per_run(np.add, self.weight * values[self.successor], self.first)

    def transposed(self, size: int | None = None) -> "Chain":
        """`size` is the number of successors, if the rows are of another kind."""
        order = sort_order(self.successor)
        size = len(self.first) - 1 if size is None else size
        source = owners(self.first)
        return Chain(offsets(np.bincount(self.successor, minlength=size)), source[order], self.weight[order])

    def without(self, states: Flags) -> "Chain":
        """The chain in which these states lead nowhere."""
        keep = spread(~states, self.first)
        return Chain(offsets(np.diff(self.first) * ~states), self.successor[keep], self.weight[keep])

    def trapped(self) -> Flags:
        """The states from which no weight ever leaks."""
        leaking = per_run(np.add, self.weight, self.first) < 1 - 1e-12
        return ~self.without(leaking).graph.reaches(leaking)

    def totals(self, gains: Floats) -> Floats:
        """The weighted sum of all the `gains` to come from each state, which is NaN where it never ends."""
        trapped = self.trapped()
        if not trapped.any():
            return LinearSystem(*self).solve(gains)
        paying = np.logical_or.reduce(gains.reshape(len(trapped), -1), axis=1)
        settled = self.without(trapped & ~self.graph.reaches(paying))
        endless = settled.graph.reaches(settled.trapped())
        sums = LinearSystem(*settled.without(endless)).solve(gains)
        sums[endless] = np.nan
        return sums
