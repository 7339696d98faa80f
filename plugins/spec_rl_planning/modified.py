"""Modified policy iteration (Puterman and Shin, 1978): the fastest method while the process mixes quickly."""

from collections.abc import Callable

import numpy as np

from spec_rl.numerics import EPSILON, Backup, Bellman, Floats
from spec_rl_planning.record import Record
from spec_rl_planning.sweeps import PolicySweeps

SLOW = 0.97
"""A sweep that shrinks the span of the changes by less than this is slow."""
WINDOW = 6
MOST_BACKUPS = 200


def modified_policy_iteration(
    bellman: Bellman, shortfall: Callable[[Backup], float], record: Record
) -> tuple[Floats, Backup]:
    """Values and their backup, once the `shortfall` is at most 1 or progress has become slow."""
    model, discount = bellman.model, bellman.discount
    sweeps, q, choice = PolicySweeps(bellman.rows, discount), model.reward.copy(), bellman.first_pairs()
    values, lift = np.zeros(len(model.states)), 0.0
    # The sweeps that one backup costs: where it is many, a policy is worth evaluating further.
    worth = len(model.successor) / max(len(model.successor) * len(values) / max(len(q), 1), 1)
    for _ in range(MOST_BACKUPS):
        backup = bellman.update(values, q, choice, lift)
        record.add("backup")
        span = backup.high - backup.low
        if (missing := shortfall(backup)) <= 1 or span <= 8 * EPSILON * backup.size:
            break
        sweeps.follow(choice)
        settled = backup.switched == 0
        aim = span * max(0.5 / missing, 0 if settled else 0.1 if worth < 20 else 0.001)
        evaluated, slow = _evaluate(sweeps, backup.values.copy(), max(aim, 4 * EPSILON * backup.size), worth, record)
        if slow:
            return evaluated, bellman(evaluated)
        # No Q-value can have risen by more than the highest rise in a value.
        values, lift = evaluated, discount * float((evaluated - values).max())
    return values, backup


def _evaluate(sweeps: PolicySweeps, values: Floats, aim: float, worth: float, record: Record) -> tuple[Floats, bool]:
    spare, spans = np.empty_like(values), [np.inf] * WINDOW
    while True:
        low, high = sweeps.sweep(values, spare)
        values, spare = spare, values
        spans.append(high - low)
        slow = len(spans) > WINDOW + worth and not spans[-1] < spans[-1 - WINDOW] * SLOW**WINDOW
        if slow or spans[-1] <= aim:
            record.add("sweep", len(spans) - WINDOW)
            return values, spans[-1] > aim
