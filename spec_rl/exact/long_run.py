"""A chain in the long run: each state's reward per step, and its value relative to that."""

import numpy as np

from spec_rl.exact.evaluation import Evaluator, System, chain_of
from spec_rl.numerics import MACHINE_EPSILON, Floats, Ints, Rows, magnitude, sort_order, spread, total
from spec_rl.problem.arrays import first_largest

FORGETTING = 1e-100
"""A leak that keeps every total finite, even for a policy that could wander for ever."""
RARE_ANCHOR = 1_000
"""A state is a poor anchor if it is visited this many times less than an even share."""


class LongRun:
    """Each closed class has an anchor. The gain is the reward from one visit there to the next, over the time taken."""

    def __init__(self, rows: Rows, choice: Ints, evaluator: Evaluator, popularity: Floats) -> None:
        """`popularity` is a guess at which states are visited most. Totals up to a rare one would lose their digits."""
        self._rows, self.choice, self.popularity = rows, choice, popularity
        self.label = chain_of(rows, choice).graph.closed_classes()
        recurrent = np.flatnonzero(self.label >= 0)
        recurrent = recurrent[sort_order(self.label[recurrent])]
        first = np.flatnonzero(np.diff(self.label[recurrent], prepend=-1, append=-1))
        for _ in range(3):
            self._anchor_at(recurrent[first_largest(self.popularity[recurrent], first)], evaluator)
            if ((self._cycle >= 1) & (self._cycle <= RARE_ANCHOR * np.diff(first))).all():
                break
            self.popularity = np.nan_to_num(np.abs(self._system.visits((self.label >= 0).astype(float))))

    def gain_and_bias(self, reward: Floats) -> tuple[Floats, Floats]:
        gains = self._mean(reward)
        # Leaving the other states can take so long that it would magnify mere rounding, so that is taken out first.
        top, noise = gains.max(), 16 * MACHINE_EPSILON * magnitude(gains)
        gain = top + self._carried(np.where(top - gains > noise, gains - top, 0))
        excess = reward - gain
        bias = self._until_anchored(np.where(np.abs(excess) > noise, excess, 0))
        # Values in separate classes are comparable once each has a long-run mean of 0.
        return gain, bias if len(self.anchors) == 1 else bias - self._carried(self._mean(bias))

    def occupancy(self, start: Floats) -> tuple[Floats, Floats]:
        """Each state's mean visits, which are infinite in a closed class that is reached; and its long-run share."""
        visits, onward = np.maximum(self._system.visits(start), 0), self._onward
        rate, recurrent = visits[self.anchors] / self._cycle, self.label >= 0
        share = total(spread(rate, onward.first) * onward.weight, onward.successor, len(start))
        if share.any():  # a class's share is its visits from one anchor to the next, times the rate of those trips
            share = np.maximum(self._system.visits(share), 0) * recurrent
        share[self.anchors] = rate
        reached = total(rate, self.label[self.anchors], self.label.max() + 1)[self.label] > 0
        return np.where(recurrent & reached, np.inf, visits), share

    def _anchor_at(self, anchors: Ints, evaluator: Evaluator) -> None:
        self.anchors, self._is_anchor = anchors, np.zeros(len(self.label), bool)
        self._is_anchor[anchors] = True
        onward = chain_of(self._rows, self.choice[anchors])
        self._onward = onward._replace(first=onward.first.view(np.int32))
        cut = chain_of(self._rows, np.where(self._is_anchor, -1, self.choice))
        system = evaluator(cut, np.where(self._is_anchor, 1, FORGETTING))
        assert system is not None
        self._system: System = system
        self._cycle = 1 + self._onward.ahead(self._until_anchored(np.ones(len(self.label))))

    def _until_anchored(self, reward: Floats) -> Floats:
        return self._system.totals(np.where(self._is_anchor, 0, reward))

    def _mean(self, reward: Floats) -> Floats:
        """For each anchor."""
        mean: Floats = (reward[self.anchors] + self._onward.ahead(self._until_anchored(reward))) / self._cycle
        return mean

    def _carried(self, figures: Floats) -> Floats:
        """Each state's mean of the figure of the anchor that it ends up at."""
        at_anchors = np.zeros(len(self.label))
        at_anchors[self.anchors] = figures
        if not figures.any():
            return at_anchors
        by_class = np.zeros(self.label.max() + 1)
        by_class[self.label[self.anchors]] = figures
        return np.where(self.label >= 0, by_class[self.label], self._system.totals(at_anchors))
