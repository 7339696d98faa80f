"""What a sample is paid. Planning needs only the mean, so the rest may be left until something samples."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Flags, Floats, Ints, rows_of, spread
from spec_rl.problem.outcomes import Outcomes


class Payouts(NamedTuple):
    """Outcomes that each have one reward: the pair's `sure` part, plus the entry's `extra`."""

    outcomes: Outcomes
    sure: Floats
    extra: Floats

    @property
    def certain(self) -> Flags:
        """The pairs with one successor and one reward."""
        begin, end = self.outcomes.spans()
        single: Flags = end - begin == 1
        return single


class LazyPayouts(NamedTuple):
    """A way to build the payouts of any pairs. It follows a model's changes, and can be pickled."""

    build: Callable[[Ints], Payouts]

    def of_pairs(self, pairs: Ints) -> "LazyPayouts":
        return LazyPayouts(partial(_of_pairs, self, pairs))

    def negated(self) -> "LazyPayouts":
        return LazyPayouts(partial(_negated, self))

    def renumbered(self, number: Ints) -> "LazyPayouts":
        return LazyPayouts(partial(_renumbered, self, number))

    def mixed(self, weight: Floats, first: Ints) -> "LazyPayouts":
        return LazyPayouts(partial(_mixed, self, weight, first))


def _of_pairs(source: LazyPayouts, kept: Ints, pairs: Ints) -> Payouts:
    return source.build(kept[pairs])


def _negated(source: LazyPayouts, pairs: Ints) -> Payouts:
    outcomes, sure, extra = source.build(pairs)
    return Payouts(outcomes, -sure, -extra)


def _renumbered(source: LazyPayouts, number: Ints, pairs: Ints) -> Payouts:
    outcomes, sure, extra = source.build(pairs)
    return Payouts(outcomes.renumbered(number), sure, extra)


def _mixed(source: LazyPayouts, weight: Floats, first: Ints, pairs: Ints) -> Payouts:
    members, runs = rows_of(first, pairs)
    outcomes, sure, extra = source.build(members)
    mixed = outcomes.mixed(weight[members], runs)
    if outcomes.row is not None:
        extra = extra[rows_of(outcomes.first, outcomes.row)[0]]
    return Payouts(mixed, np.zeros(len(pairs)), spread(sure, outcomes.unshared.first) + extra)
