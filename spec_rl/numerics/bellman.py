"""The Bellman operator, on which every planner stands."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spec_rl.numerics.afterstates import to_afterstates
from spec_rl.numerics.kernels import Kernel, in_parallel, signed, unsigned
from spec_rl.problem import Model, Outcomes
from spec_rl.problem.arrays import MACHINE_EPSILON, Floats, Ints, padded


class Rows(NamedTuple):
    """A model's arrays, as compiled loops take them."""

    first_pair: Ints
    first_outcome: Ints
    successor: Ints
    probability: Floats
    reward: Floats

    @classmethod
    def of(cls, model: Model, outcomes: Outcomes | None = None) -> "Rows":
        """By default, with a row of outcomes for each pair."""
        outcomes = outcomes or model.outcomes.unshared
        first_pair, first_outcome, successor = map(unsigned, (model.first_pair, outcomes.first, outcomes.successor))
        return cls(first_pair, first_outcome, successor, outcomes.probability, model.reward)


class Backup(NamedTuple):
    """One application of the operator. `low` and `high` are the least and greatest change in a value."""

    values: Floats
    q: Floats
    choice: Ints
    low: float
    high: float
    size: float
    """The size of the largest value, before or after."""


def expectation(first: int, last: int, successor: Ints, probability: Floats, values: Floats) -> float:
    """The mean value of the outcomes `first:last`."""
    mean = 0.0
    for outcome in range(first, last):
        mean += probability[outcome] * values[successor[outcome]]
    return mean


def look_ahead(rows: Rows, pair: int, discount: float, values: Floats) -> float:
    """A pair's reward plus the discounted value that follows it."""
    first, last = rows.first_outcome[pair], rows.first_outcome[pair + 1]
    q: float = rows.reward[pair] + discount * expectation(first, last, rows.successor, rows.probability, values)
    return q


@Kernel
def _back_up(
    begin: int, end: int, rows: Rows, discount: float, values: Floats, best: Floats, q: Floats, choice: Ints
) -> tuple[float, float, float]:
    low, high, size = math.inf, -math.inf, 0.0
    for state in range(max(begin, 0), end):
        top, chosen = -math.inf, -1
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            q[pair] = value = look_ahead(rows, pair, discount, values)
            chosen = signed(pair) if value > top else chosen
            top = max(top, value)
        top, old = top if chosen >= 0 else 0.0, values[state]
        low, high, size = min(low, top - old), max(high, top - old), max(size, max(abs(top), abs(old)))
        best[state], choice[state] = top, chosen
    return low, high, size


@Kernel
def _average(begin: int, end: int, rows: Rows, values: Floats) -> None:
    for row in range(max(begin, 0), end):
        first, last = rows.first_outcome[row], rows.first_outcome[row + 1]
        values[len(rows.first_pair) - 1 + row] = expectation(first, last, rows.successor, rows.probability, values)


class Bellman:
    """The operator `T` of a model: each state's best reward plus discounted next value. Terminal states stay 0."""

    def __init__(self, model: Model, discount: float) -> None:
        self.model, self.discount, self.shared = model, float(discount), model.outcomes.row is not None
        self.rows = Rows.of(model, to_afterstates(model.outcomes, len(model.states)) if self.shared else None)
        """Their successors are entries of the `extended` values."""
        self.work = len(self.rows.successor) + 4 * len(model.reward)

    def extended(self, values: Floats) -> Floats:
        """The values, and after them the mean value of each row that pairs share."""
        if not self.shared:
            return values
        outcomes = self.model.outcomes
        both = padded(values, len(values) + len(outcomes.first) - 1, 0)
        in_parallel(_average, outcomes.first, len(outcomes.successor) + self.work, Rows.of(self.model, outcomes), both)
        return both

    def __call__(self, values: Floats) -> Backup:
        """Apply `T`. Of pairs that tie, a state takes its first."""
        values, q = np.require(values, float, ["C", "W"]), np.empty(len(self.model.reward))
        best, choice = np.empty(len(values)), np.empty(len(values), np.int32)
        parts = in_parallel(
            _back_up, self.model.first_pair, self.work, self.rows, self.discount, self.extended(values), best, q, choice
        )
        lows, highs, sizes = zip(*parts)
        return Backup(best, q, choice, min(lows), max(highs), max(sizes))

    @staticmethod
    def in_place(rows: Rows, values: Floats, q: Floats, choice: Ints) -> Backup:
        """A Gauss-Seidel backup, in which each state sees the new values of those before it. Nothing is discounted."""
        sweep = _back_up.sized(len(rows.successor) + 4 * len(q))
        return Backup(values, q, choice, *sweep(0, len(values), rows, 1.0, values, values, q, choice))

    @cached_property
    def longest_row(self) -> int:
        return int(np.diff(self.model.outcomes.first).max(initial=1))

    def rounding(self) -> float:
        """A limit on one backup's rounding error, as a share of the largest value's size.

        It covers a row's sum, probabilities that sum to 1 only to rounding, and the last few operations.
        """
        return (2 * self.longest_row + 8) * MACHINE_EPSILON
