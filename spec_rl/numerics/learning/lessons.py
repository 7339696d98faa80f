"""Passes over recorded steps: a log, or a replay."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from spec_rl.numerics.kernels import Kernel
from spec_rl.numerics.learning.table import Plan, Rule, Step, Table, refresh
from spec_rl.numerics.progress import report_progress
from spec_rl.numerics.sampling import Noise
from spec_rl.problem import Choices, Log
from spec_rl.problem.arrays import Flags, Floats, Ints, group_rows, magnitude, sort_order, spread, total

MOST_PASSES = 200_000
MOST_UPDATES = 2_000_000_000


class Lessons(NamedTuple):
    """Recorded steps, in the order in which to learn from them."""

    pair: Ints
    reward: Floats
    successor: Ints
    next_pair: Ints
    last: Flags
    """Whether the step is its episode's last."""
    certain: Flags
    weight: Floats
    coin: Ints

    @classmethod
    def of(cls, log: Log, rule: Rule, seed: int, pair: Ints) -> "Lessons":
        """A log's steps, with the given pair for each."""
        steps, noise = len(pair), Noise(seed)
        successor = log.next_state
        successor[successor < 0] = len(log.states)
        last = np.zeros(steps, bool)
        last[log.first_step[1:] - 1] = True
        next_pair = np.where(last, -1, np.roll(pair, -1))
        if rule.looks_ahead:
            # Where an episode was cut, borrow the action from another visit to that state.
            visits, cut = sort_order(log.state), np.flatnonzero(last)
            low, high = (np.searchsorted(log.state[visits], successor[cut], side) for side in ("left", "right"))
            borrowed = low + noise.take(len(cut))[: len(cut)] % np.maximum(high - low, 1)
            next_pair[cut] = np.where(high > low, pair[visits[np.minimum(borrowed, steps - 1)]], -1)
        pair, successor, next_pair, coin = (
            column.astype(np.int64) for column in (pair, successor, next_pair, noise.take(steps)[:steps] & 1)
        )
        return cls(pair, log.reward.copy(), successor, next_pair, last, np.zeros(steps, bool), np.ones(steps), coin)

    def take(self, rows: Ints | Flags) -> "Lessons":
        return Lessons(*(column[rows] for column in self))

    def backward(self) -> "Lessons":
        """Each episode from its last step to its first."""
        first = np.append(0, np.flatnonzero(self.last) + 1)
        return self.take(spread(first[:-1] + first[1:] - 1, first) - np.arange(len(self.pair)))

    def merged(self, choices: Choices, rule: Rule) -> "Lessons":
        """Like steps as one with their mean reward, given once to each of the rule's tables."""
        pairs = len(choices.pair_action)
        columns = [(self.pair, pairs), (self.successor, len(choices.states))]
        group, example = group_rows(*columns, *([(self.next_pair + 1, pairs + 1)] if rule.looks_ahead else []))
        weight = total(self.weight, group, len(example))
        alike = self.take(example)._replace(reward=total(self.reward, group, len(example)) / weight, weight=weight)
        repeated = alike.take(np.tile(np.arange(len(example)), rule.tables))
        return repeated._replace(coin=np.repeat(np.arange(rule.tables), len(example)))


class Rehearsed(NamedTuple):
    passes: int
    change: float
    """The most that a Q-value moved in the last pass, or 0 if they have settled."""
    diverges: bool


def rehearse(
    choices: Choices, table: Table, rule: Rule, plan: Plan, lessons: Lessons, passes: int | None, batch: bool
) -> Rehearsed:
    """Learn from the lessons `passes` times, or until Q settles.

    In a `batch` pass each entry becomes the mean of its targets, which all bootstrap from the pass before. That
    converges geometrically; a falling rate would take for ever to forget its first targets.
    """
    if rule.waits:
        lessons = lessons.backward()
    elif batch:
        lessons = lessons.merged(choices, rule)
    if batch:
        table, plan = table._replace(held=table.copies.copy()), plan._replace(memory=1.0)
    loop, state = _lesson_loop(rule), choices.pair_state[lessons.pair]
    most = passes or max(min(MOST_PASSES, MOST_UPDATES // len(state)), 100)
    halfway = change = math.inf
    for done in range(1, most + 1):
        before = table.copies.copy()
        if batch:
            table.held[:], table.seen[:] = before, 0
        loop.sized(30 * len(state))(table, plan, lessons, state, batch)
        change = magnitude(table.copies - before)
        halfway = change if done == most // 2 else halfway
        report_progress(f"pass {done:,}, Q moves by {change:.2g}")
        settled = change <= 1e-9 * max(1 - plan.discount, 1e-3) * (plan.rate or 1) * magnitude(table.value)
        if settled and (passes is None or done == most or change == 0):
            return Rehearsed(done, 0.0, False)
    return Rehearsed(most, change, passes is None and plan.discount == 1 and change > 0.99 * halfway)


@cache
def _lesson_loop(rule: Rule) -> Kernel[[Table, Plan, Lessons, Ints, bool], None]:
    update: Callable[[Table, Plan, Step], float] = rule.update
    waits = rule.waits

    def study(table: Table, plan: Plan, lessons: Lessons, state: Ints, batch: bool) -> None:
        later, fresh = math.nan, 0
        for row in range(len(state)):
            later = math.nan if lessons.last[row] else later
            moved = (lessons.pair[row], lessons.reward[row], lessons.successor[row], lessons.next_pair[row])
            later = update(
                table, plan, Step(*moved, later, lessons.certain[row], lessons.weight[row], lessons.coin[row])
            )
            if row + 1 == len(state) or not (batch or (waits and not lessons.last[row + 1])):
                for stale in range(fresh, row + 1):
                    refresh(table, state[stale])
                fresh = row + 1

    return Kernel(study)
