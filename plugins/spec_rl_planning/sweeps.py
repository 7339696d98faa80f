"""Sweeps under a fixed policy, whose rows are first gathered so that they can be read straight through."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from spec_rl.numerics import Floats, Ints, Kernel, Rows, expectation, in_parallel, signed

WIDEST_PADDED = 4
"""Rows up to this long are padded to one width, for which the loop is compiled with no inner branch."""


class Gathered(NamedTuple):
    first: Ints
    successor: Ints
    weight: Floats
    reward: Floats
    pair: Ints


class PolicySweeps:
    def __init__(self, rows: Rows, discount: float) -> None:
        self.rows, self.discount = rows, discount
        states, lengths = len(rows.first_pair) - 1, np.diff(rows.first_outcome)
        longest = int(lengths.max(initial=1))
        self.width = max(longest, 1) if longest <= WIDEST_PADDED else 0
        room = states * longest if self.width else min(states * longest, len(rows.successor))
        first = np.arange(states + 1, dtype=np.uint32) * np.uint32(self.width)
        self.policy = Gathered(
            first, np.empty(room, np.uint32), np.empty(room), np.empty(states), np.full(states, -2, np.int32)
        )

    def follow(self, choice: Ints) -> None:
        if not self.width:
            _measure.sized(len(choice))(self.rows, choice, self.policy)
        in_parallel(_gather, self.policy.first, self.work, self.rows, self.discount, choice, self.policy)

    @property
    def work(self) -> int:
        return int(self.policy.first[-1]) + 2 * len(self.policy.reward)

    def sweep(self, values: Floats, into: Floats) -> tuple[float, float]:
        """One step of evaluation, and the least and greatest change. With `into` being `values` it is Gauss-Seidel."""
        loop = _sweeper(self.width)
        if into is values:
            return loop.sized(self.work)(0, len(values), self.policy, values, into)
        lows, highs = zip(*in_parallel(loop, self.policy.first, self.work, self.policy, values, into))
        return min(lows), max(highs)


@Kernel
def _measure(rows: Rows, choice: Ints, policy: Gathered) -> None:
    """Lay out the rows, and mark those that move as in need of gathering."""
    begin = 0
    for state in range(len(choice)):
        if policy.first[state] != begin:
            policy.first[state], policy.pair[state] = begin, -2
        if choice[state] >= 0:
            begin += signed(rows.first_outcome[choice[state] + 1]) - signed(rows.first_outcome[choice[state]])
    policy.first[len(choice)] = begin


@Kernel
def _gather(low: int, high: int, rows: Rows, discount: float, choice: Ints, policy: Gathered) -> None:
    for state in range(max(low, 0), high):
        pair, slot = choice[state], signed(policy.first[state])
        if pair != policy.pair[state]:
            policy.pair[state], policy.reward[state] = pair, 0.0
            if pair >= 0:
                policy.reward[state] = rows.reward[pair]
                for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
                    policy.successor[slot], policy.weight[slot] = (
                        rows.successor[outcome],
                        discount * rows.probability[outcome],
                    )
                    slot += 1
            for padding in range(slot, signed(policy.first[state + 1])):
                policy.successor[padding], policy.weight[padding] = state, 0.0


@cache
def _sweeper(width: int) -> Kernel[[int, int, Gathered, Floats, Floats], tuple[float, float]]:
    def sweep(begin: int, end: int, policy: Gathered, values: Floats, into: Floats) -> tuple[float, float]:
        low, high = math.inf, -math.inf
        for state in range(max(begin, 0), end):
            if width:
                value = policy.reward[state]
                for slot in range(width):
                    value += policy.weight[state * width + slot] * values[policy.successor[state * width + slot]]
            else:
                first, last = signed(policy.first[state]), signed(policy.first[state + 1])
                value = policy.reward[state] + expectation(first, last, policy.successor, policy.weight, values)
            change = value - values[state]
            into[state] = value
            low, high = min(low, change), max(high, change)
        return low, high

    return Kernel(sweep)
