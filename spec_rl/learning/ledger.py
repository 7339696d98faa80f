"""A line for each episode that an agent plays; or, past 10,000, for each bucket of them."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spec_rl.exact import UnsolvableError, optimize
from spec_rl.numerics.intervals import student_quantile
from spec_rl.problem import Model, Problem
from spec_rl.problem.arrays import Floats, Ints
from spec_rl.problem.findings import Curve
from spec_rl.problem.findings.finding import CONFIDENCE

ROWS = 10_000
EPISODES, REWARD, STEPS, RMS_ERROR, START_VALUE = range(5)
"""The first three are sums over a bucket, and the others are as they stood at its end."""


class Ledger(NamedTuple):
    rows: Floats
    position: Ints
    """The row in hand, and the episodes to a row; which is 0 if nothing is kept."""
    first_pair: Ints
    exact: Floats
    start: Floats

    @property
    def filled(self) -> Floats:
        return self.rows[self.rows[:, EPISODES] > 0]


def first_ledger(problem: Problem, model: Model, episodes: int | None, wanted: bool) -> Ledger:
    """`model` is the one that is played: with a policy to evaluate, it follows that."""
    bucket, exact = 0, np.full(len(model.states) * wanted, np.nan)
    if wanted:
        # Each row costs a pass over the table, so a large one does not start with a row for every episode.
        bucket = math.ceil(episodes / ROWS) if episodes else 1 + len(model.reward) // ROWS
        with suppress(UnsolvableError):
            exact[:] = optimize(replace(problem, source=model, policy=None, trace=False)).values
    return Ledger(np.zeros((ROWS * wanted, 5)), np.array([0, bucket]), model.first_pair, exact, model.start)


def enter(ledger: Ledger, q: Floats, reward: float, steps: int) -> None:
    rows, position = ledger.rows, ledger.position
    if position[0] == len(rows):  # full, so each two rows become one
        for row in range(len(rows)):
            for column in range(START_VALUE + 1):
                kept = 2 * row < len(rows)
                earlier = rows[2 * row, column] if kept and column <= STEPS else 0.0
                rows[row, column] = earlier + rows[2 * row + 1, column] if kept else 0.0
        position[0], position[1] = len(rows) // 2, 2 * position[1]
    row = position[0]
    rows[row, EPISODES] += 1
    rows[row, REWARD] += reward
    rows[row, STEPS] += steps
    if rows[row, EPISODES] == position[1]:
        appraise(ledger, q)
        position[0] += 1


def appraise(ledger: Ledger, q: Floats) -> None:
    """Compare the estimates with the exact values, over the states that act and have one."""
    squares, states, start_value = 0.0, 0, 0.0
    for state in range(len(ledger.exact) if len(q) else 0):
        value = -math.inf
        for pair in range(ledger.first_pair[state], ledger.first_pair[state + 1]):
            value = max(value, q[pair])
        if value > -math.inf:
            start_value += ledger.start[state] * value
            miss = value - ledger.exact[state]
            if miss == miss:
                squares, states = squares + miss * miss, states + 1
    ledger.rows[ledger.position[0], RMS_ERROR] = math.sqrt(squares / states) if states else math.nan
    ledger.rows[ledger.position[0], START_VALUE] = start_value if len(q) else math.nan


class Runs:
    """Ledgers of the same episodes, averaged as they come (Welford, 1962)."""

    def __init__(self, first: Floats) -> None:
        self.count, self._episodes = 1, first[:, EPISODES].astype(np.int64)
        self._mean = self._per_episode(first)
        self._squares = np.zeros(self._mean.shape)

    def add(self, rows: Floats) -> None:
        figures, self.count = self._per_episode(rows), self.count + 1
        surprise = figures - self._mean
        self._mean += surprise / self.count
        self._squares += surprise * (figures - self._mean)

    def curve(self) -> Curve:
        mean, margins = self._mean, None
        if self.count > 1:
            quantile = student_quantile(CONFIDENCE, np.array([self.count - 1]))
            margin = quantile * np.sqrt(self._squares / (self.count - 1) / self.count)
            margins = dict(zip(("reward", "steps", "rms_error", "start_value"), margin.T[REWARD:]))
        steps = np.cumsum(mean[:, STEPS] * self._episodes)
        return Curve(
            steps, mean[:, REWARD], self._episodes, mean[:, START_VALUE], mean[:, RMS_ERROR], self.count, margins
        )

    def _per_episode(self, rows: Floats) -> Floats:
        figures = rows.copy()
        figures[:, REWARD : STEPS + 1] /= self._episodes[:, None]
        return figures
