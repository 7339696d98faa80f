"""A policy on the model counted from a log."""

from functools import cached_property

import numpy as np

from spec_rl import Log, Policy
from spec_rl.numerics import Bellman, Chain, Counted, Floats, follow, owners, per_run, total


class CountedPolicy:
    """Values on the counted model, among the actions that were tried, with the unknown standing at 0."""

    def __init__(self, counted: Counted, policy: Policy, discount: float) -> None:
        self.counted, self.discount = counted, discount
        self.tried, self.untried = counted.tried(policy)
        model = follow(counted.model, self.tried)
        self.chain = Chain.of(model, discount)
        self.values = self.chain.totals(per_run(np.add, model.reward, model.first_pair))

    @cached_property
    def q(self) -> Floats:
        return Bellman(self.counted.model, self.discount)(np.nan_to_num(self.values)).q

    def occupancy(self, start: Floats) -> Floats:
        """The discounted visits to each state. Those to a loop that never ends count once."""
        return self.chain.without(self.chain.trapped()).transposed().totals(start)

    def influence(self, log: Log, start: Floats) -> Floats:
        """How far each episode's luck moved the sum of `start * values`."""
        model, values = self.counted.model, np.nan_to_num(self.values)
        leverage = self.occupancy(start)[model.pair_state] * self.tried.probability / self.counted.counts
        surprise = log.reward + self.discount * values[log.next_state] - self.q[log.pair]
        return total(leverage[log.pair] * surprise, owners(log.first_step), len(log.last_state))
