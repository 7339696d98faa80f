"""Modified policy iteration (Puterman and Shin, 1978): the fastest method while the process mixes quickly."""

import math
from collections.abc import Callable

import numpy as np

from spec_rl.exact.improver import Improver
from spec_rl.exact.record import Record
from spec_rl.exact.sweeps import PolicySweeps
from spec_rl.exact.tolerance import SMALL_STATES
from spec_rl.numerics import MACHINE_EPSILON, Backup, Bellman, Floats, Rows

SLOW = 0.97
"""A sweep that shrinks the span of the changes by less than this is slow."""
WINDOW = 6
MOST_BACKUPS = 100
SHORT_ROW = 4
"""Rows this short on average are quicker to compute than to rule out."""


def modified_policy_iteration(
    bellman: Bellman, shortfall: Callable[[Backup], float], record: Record
) -> tuple[Floats, Backup]:
    """Values and their backup, once the `shortfall` is at most 1 or progress has become slow."""
    model, size = bellman.model, len(bellman.model.states)
    sweeps = PolicySweeps(Rows.of(model, model.outcomes), bellman.discount)
    improver = Improver(bellman) if len(bellman.rows.successor) > SHORT_ROW * len(model.reward) else None
    values = np.zeros(size)
    backup = improver.first() if improver else bellman(values)
    worth = (
        bellman.work / sweeps.work if bellman.shared else len(model.reward) / size
    )  # the sweeps that one backup costs
    for _ in range(MOST_BACKUPS):
        span, missing = backup.high - backup.low, shortfall(backup)
        if missing <= 1 or span <= 8 * MACHINE_EPSILON * backup.size:
            break
        settled = np.array_equal(backup.choice, sweeps.policy.pair)
        sweeps.follow(backup.choice, model.outcomes.rows(backup.choice))
        aim = max(span * max(0.5 / missing, 0 if settled else min(0.7, 1 / worth)), 4 * MACHINE_EPSILON * backup.size)
        ahead, values, slow = _evaluate(sweeps, backup.values, values, aim, 2 * worth, record)
        backup = improver.next(values, ahead) if improver else bellman(values)
        record.add("backup")
        if slow:
            break
    return values, backup


def _evaluate(
    sweeps: PolicySweeps, values: Floats, spare: Floats, aim: float, patience: float, record: Record
) -> tuple[Floats, Floats, bool]:
    """Sweep until the changes span `aim`, or shrink slowly: the last values, those before, and whether slowly."""
    if sweeps.solve(values, SMALL_STATES):
        sweeps.sweep(values, spare)
        return spare, spare, False
    spans = [math.inf] * WINDOW
    while True:
        low, high = sweeps.sweep(values, spare)
        values, spare = spare, values
        spans.append(high - low)
        slow = len(spans) > WINDOW + patience and not spans[-1] <= spans[-1 - WINDOW] * SLOW**WINDOW
        if slow or spans[-1] <= aim:
            record.add("sweep", len(spans) - WINDOW)
            return values, spare, slow
