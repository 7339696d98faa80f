"""The Bellman operator, on which every planner stands."""

import math
from typing import NamedTuple

import numpy as np

from spec_rl.numerics.kernels import Kernel, in_parallel, signed, unsigned
from spec_rl.problem import Model
from spec_rl.problem.arrays import EPSILON, Floats, Ints


class Rows(NamedTuple):
    """A model's arrays, as compiled loops take them."""

    first_pair: Ints
    first_outcome: Ints
    successor: Ints
    probability: Floats
    reward: Floats

    @classmethod
    def of(cls, model: Model) -> "Rows":
        indices = map(unsigned, (model.first_pair, model.first_outcome, model.successor))
        return cls(*indices, model.probability, model.reward)  # type: ignore[call-arg]


class Backup(NamedTuple):
    """One application of the operator. `low` and `high` are the least and greatest change in a value."""

    values: Floats
    q: Floats
    choice: Ints
    low: float
    high: float
    size: float
    """The size of the largest value, before or after."""
    switched: int
    """How many states left the pair that they held."""


def expectation(first: int, last: int, successor: Ints, probability: Floats, values: Floats) -> float:
    """The mean value of the outcomes `first:last`. Four sums keep a long row from waiting on each addition."""
    a = 0.0
    if last - first >= 8:
        b = c = d = 0.0
        while first + 4 <= last:
            a += probability[first] * values[successor[first]]
            b += probability[first + 1] * values[successor[first + 1]]
            c += probability[first + 2] * values[successor[first + 2]]
            d += probability[first + 3] * values[successor[first + 3]]
            first += 4
        a = (a + b) + (c + d)
    while first < last:
        a += probability[first] * values[successor[first]]
        first += 1
    return a


def look_ahead(rows: Rows, pair: int, discount: float, values: Floats) -> float:
    first, last = signed(rows.first_outcome[pair]), signed(rows.first_outcome[pair + 1])
    q: float = rows.reward[pair] + discount * expectation(first, last, rows.successor, rows.probability, values)
    return q


@Kernel
def _back_up(
    begin: int,
    end: int,
    rows: Rows,
    discount: float,
    values: Floats,
    lift: float,
    best: Floats,
    q: Floats,
    choice: Ints,
) -> tuple[float, float, float, int]:
    low, high, size, switched = math.inf, -math.inf, 0.0, 0
    for state in range(max(begin, 0), end):
        top, held = 0.0, choice[state]
        if held >= 0:
            chosen = held
            top = q[held] = look_ahead(rows, held, discount, values)
            for pair in range(signed(rows.first_pair[state]), signed(rows.first_pair[state + 1])):
                if pair != held:
                    value = q[pair] + lift
                    if not value < top:
                        value = look_ahead(rows, pair, discount, values)
                        chosen = pair if value > top else chosen
                        top = max(top, value)
                    q[pair] = value
            switched += chosen != held
            choice[state] = chosen
        change = top - values[state]
        low, high, size = min(low, change), max(high, change), max(size, max(abs(top), abs(values[state])))
        best[state] = top
    return low, high, size, switched


class Bellman:
    """The operator `T` of a model: each state's best reward plus discounted next value. Terminal states stay 0."""

    def __init__(self, model: Model, discount: float) -> None:
        self.model, self.discount, self.rows = model, float(discount), Rows.of(model)
        self._state_outcomes = model.first_outcome[model.first_pair]

    def first_pairs(self) -> Ints:
        choice = self.model.first_pair[:-1].copy()
        choice[self.model.terminal] = -1
        return choice

    def __call__(self, values: Floats, held: Ints | None = None) -> Backup:
        """Apply `T`. A tie goes to the pair that a state `held`, by default its first."""
        choice = self.first_pairs() if held is None else held.astype(np.int32)
        return self.update(values, np.zeros(len(self.model.reward)), choice, math.inf)

    def update(self, values: Floats, q: Floats, choice: Ints, lift: float) -> Backup:
        """Apply `T`, changing `q` and `choice` in place, given that no Q-value exceeds `q + lift`.

        A pair that cannot be best even so is skipped, and keeps that upper limit as its entry.
        """
        best, work = np.empty(len(values)), len(self.model.successor) + 4 * len(q)
        values = np.require(values, float, ["C", "W"])
        parts = in_parallel(
            _back_up, self._state_outcomes, work, self.rows, self.discount, values, lift, best, q, choice
        )
        lows, highs, sizes, switches = zip(*parts)
        return Backup(best, q, choice, min(lows), max(highs), max(sizes), sum(switches))

    @staticmethod
    def in_place(rows: Rows, values: Floats, q: Floats, choice: Ints) -> Backup:
        """A Gauss-Seidel backup, in which each state sees the new values of those before it. Nothing is discounted."""
        sweep = _back_up.sized(len(rows.successor) + 4 * len(q))
        return Backup(values, q, choice, *sweep(0, len(values), rows, 1.0, values, math.inf, values, q, choice))

    def rounding(self) -> float:
        """A limit on one backup's rounding error, as a share of the largest value's size.

        It covers a row's sum, probabilities that sum to 1 only to rounding, and the last few operations.
        """
        return (2 * int(np.diff(self.model.first_outcome).max(initial=0)) + 8) * EPSILON
