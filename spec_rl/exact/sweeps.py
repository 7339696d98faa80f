"""Sweeps under a fixed policy, whose rows are first gathered so that they can be read straight through."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from spec_rl.numerics import Flags, Floats, Ints, Kernel, LinearSystem, Rows, expectation, in_parallel, rows_of, signed

WIDEST_UNROLLED = 4
"""For rows up to this long, the loop is compiled with no inner branch."""
SHORTEST_THREADED = 300_000


class Gathered(NamedTuple):
    first: Ints
    successor: Ints
    weight: Floats
    reward: Floats
    pair: Ints


class PolicySweeps:
    """Rows of like length are padded to one width, so that a state that switches rewrites only its own."""

    def __init__(self, rows: Rows, discount: float) -> None:
        """`rows` has its outcomes as they are stored: once, if pairs share them."""
        self.rows, self.discount = rows, discount
        states, longest = len(rows.first_pair) - 1, int(np.diff(rows.first_outcome).max(initial=1))
        self.padded = longest <= max(WIDEST_UNROLLED, 1.2 * len(rows.successor) / (len(rows.first_outcome) - 1))
        self.loop = _sweeper(longest if longest <= WIDEST_UNROLLED else 0)
        room = (
            states * longest
            if self.padded
            else min(states * longest, len(rows.successor))
            if len(rows.first_outcome) > len(rows.reward)
            else states * longest
        )
        first = np.arange(states + 1, dtype=np.uint32) * np.uint32(longest * self.padded)
        self.policy = Gathered(
            first, np.empty(room, np.uint32), np.empty(room), np.empty(states), np.full(states, -2, np.int32)
        )

    def follow(self, choice: Ints, row: Ints) -> None:
        if not self.padded:
            _measure.sized(len(choice))(self.rows, row, self.policy)
        in_parallel(_gather, self.policy.first, self.work, self.rows, self.discount, choice, row, self.policy)

    @property
    def work(self) -> int:
        return int(self.policy.first[-1]) + 2 * len(self.policy.reward)

    def sweep(self, values: Floats, into: Floats) -> tuple[float, float]:
        """One step of evaluation, and the least and greatest change. With `into` being `values` it is Gauss-Seidel."""
        if into is values or self.work < SHORTEST_THREADED:
            return self.loop.sized(self.work)(0, len(values), self.policy, values, into)
        lows, highs = zip(*in_parallel(self.loop, self.policy.first, self.work, self.policy, values, into))
        return min(lows), max(highs)

    def solve(self, values: Floats, most: int) -> bool:
        """If the policy leads to only a few states, put their exact values in `values`; the rest follow in a sweep."""
        policy, marked = self.policy, np.zeros(len(values), bool)
        if _mark_successors.sized(self.work)(policy, marked, most) > most:
            return False
        core = np.flatnonzero(marked)
        slots, first = rows_of(policy.first.view(np.int32), core)
        position = np.empty(len(values), np.int32)
        position[core] = np.arange(len(core))
        system = LinearSystem(first, position[policy.successor[slots]], policy.weight[slots])
        values[core] = system.solve(policy.reward[core])
        return True


@Kernel
def _mark_successors(policy: Gathered, marked: Flags, most: int) -> int:
    found = 0
    for slot in range(policy.first[len(marked)]):
        if not marked[policy.successor[slot]]:
            marked[policy.successor[slot]] = True
            found += 1
            if found > most:
                break
    return found


@Kernel
def _measure(rows: Rows, row: Ints, policy: Gathered) -> None:
    """Lay out the rows, and mark those that move as in need of gathering."""
    begin = 0
    for state in range(len(row)):
        if policy.first[state] != begin:
            policy.first[state], policy.pair[state] = begin, -2
        if row[state] >= 0:
            begin += signed(rows.first_outcome[row[state] + 1]) - signed(rows.first_outcome[row[state]])
    policy.first[len(row)] = begin


@Kernel
def _gather(low: int, high: int, rows: Rows, discount: float, choice: Ints, row: Ints, policy: Gathered) -> None:
    for state in range(max(low, 0), high):
        pair, slot = choice[state], signed(policy.first[state])
        if pair != policy.pair[state]:
            policy.pair[state], policy.reward[state] = pair, 0.0
            if pair >= 0:
                policy.reward[state] = rows.reward[pair]
                for outcome in range(rows.first_outcome[row[state]], rows.first_outcome[row[state] + 1]):
                    policy.successor[slot], policy.weight[slot] = (
                        rows.successor[outcome],
                        discount * rows.probability[outcome],
                    )
                    slot += 1
            for padding in range(slot, signed(policy.first[state + 1])):
                policy.successor[padding], policy.weight[padding] = 0, 0.0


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
                first, last = policy.first[state], policy.first[state + 1]
                value = policy.reward[state] + expectation(first, last, policy.successor, policy.weight, values)
            change = value - values[state]
            into[state] = value
            low, high = min(low, change), max(high, change)
        return low, high

    return Kernel(sweep)
