"""Sums over the rest of an episode, on whole arrays: starting a compiler would cost more than they do."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from spec_rl.numerics.kernels import on_threads
from spec_rl.problem import Log
from spec_rl.problem.arrays import Floats, Ints, batches, owners, per_run, positions, sort_order

T = TypeVar("T")
BATCH_STEPS = 1 << 16


class Batch(NamedTuple):
    """Whole episodes, few enough for their arrays to stay in the processor's cache."""

    episodes: slice
    steps: slice
    first: Ints
    """Offsets, counted from the batch's first step."""

    def time(self) -> Ints:
        """How many steps of its episode came before each step."""
        return positions(self.first)

    def powers(self, discount: float) -> Floats:
        """The discount to the power of 0, 1, and so on to the longest episode's length."""
        return discount ** np.arange(np.diff(self.first).max() + 1.0)

    def totals(self, gain: Floats) -> Floats:
        """Each episode's sum."""
        return per_run(np.add, gain, self.first)

    def first_visits(self, state: Ints) -> tuple[Ints, Ints]:
        """The steps at which an episode is first in a state, and their episodes; both counted within the batch."""
        step = sort_order(state)
        keys, owner = state[step], owners(self.first)[step]
        first = np.ones(len(state), bool)
        first[1:] = (keys[1:] != keys[:-1]) | (owner[1:] != owner[:-1])
        kept = np.flatnonzero(first)
        return step[kept], owner[kept]

    def accumulate(self, gain: Floats, carry: Floats | float) -> Floats:
        """Solve `sum[t] = gain[t] + carry[t] * sum[t + 1]` within each episode, doubling the reach at each round."""
        sums, factor = gain.astype(float), np.full(len(gain), carry, float)
        factor[self.first[1:] - 1] = 0
        reach, longest = 1, int(np.diff(self.first).max())
        while reach < longest:
            sums[:-reach] += factor[:-reach] * sums[reach:]
            factor[:-reach] = factor[:-reach] * factor[reach:]
            reach *= 2
        return sums

    def accumulate_forward(self, gain: Floats, carry: Floats) -> Floats:
        """Solve `sum[t] = gain[t] + carry[t] * sum[t - 1]` within each episode."""
        return self._replace(first=self.first[-1] - self.first[::-1]).accumulate(gain[::-1], carry[::-1])[::-1]


def map_batches(log: Log, function: Callable[[Batch], T], steps: int = 0) -> list[T]:
    """Apply a function to every batch that has steps, on several threads, and list the results in order.

    Ask for larger batches with `steps` if each one will cost that much anyway.
    """
    first = log.first_step
    parts = [
        Batch(slice(low, high), slice(int(first[low]), int(first[high])), first[low : high + 1] - first[low])
        for low, high in batches(first, max(steps, BATCH_STEPS))
        if first[high] > first[low]
    ]
    return on_threads(function, parts)


def seen_returns(log: Log, discount: float) -> Floats:
    """Each episode's discounted rewards, as far as it was recorded."""
    seen = np.zeros(len(log.last_state))

    def add_up(batch: Batch) -> None:
        gains = log.reward[batch.steps]
        seen[batch.episodes] = batch.totals(gains * batch.powers(discount)[batch.time()] if discount < 1 else gains)

    map_batches(log, add_up)
    return seen
