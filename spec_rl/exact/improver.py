"""Backups that skip the pairs that cannot be best (Hastings, 1976)."""

import math
from typing import NamedTuple

import numpy as np

from spec_rl.exact.twins import with_twins_shared
from spec_rl.numerics import Backup, Bellman, Floats, Ints, Kernel, Rows, in_parallel, look_ahead, read_only, signed


class Contenders(NamedTuple):
    """What is known of the pairs between backups. Only a pair whose ceiling reaches its state's value is computed."""

    ceiling: Floats
    choice: Ints
    pair: Ints
    state: Ints


class Improver:
    def __init__(self, bellman: Bellman) -> None:
        model, pairs = with_twins_shared(bellman.model), len(bellman.model.reward)
        self.bellman = bellman if model is bellman.model else Bellman(model, bellman.discount)
        self.last = np.zeros(len(bellman.model.states))
        self.known = Contenders(bellman.model.reward.copy(), np.empty(0, np.int32), *np.empty((2, pairs), np.uint32))

    def first(self) -> Backup:
        """From values of 0 only the rewards count, so no outcome is read."""
        rows = self.bellman.rows
        nowhere = read_only(np.zeros_like(rows.first_outcome))
        backup = Bellman.in_place(
            rows._replace(first_outcome=nowhere),
            self.last.copy(),
            self.known.ceiling,
            np.empty(len(self.last), np.int32),
        )
        self.known = self.known._replace(choice=backup.choice)
        return backup

    def next(self, values: Floats, current: Floats) -> Backup:
        """The backup of `values`, given the Q-values of the pairs that the states hold."""
        bellman, rows, known, best = self.bellman, self.bellman.rows, self.known, current.copy()
        # No Q-value can have risen by more than the highest rise in a value.
        lift = bellman.discount * float((values - self.last).max())
        self.last[:] = values
        work, extended = len(rows.successor) + len(rows.reward), bellman.extended(values)
        lows, highs, sizes = zip(
            *in_parallel(_revise, bellman.model.first_pair, work, rows, bellman.discount, extended, lift, best, known)
        )
        return Backup(best, known.ceiling, known.choice, min(lows), max(highs), max(sizes))


@Kernel
def _revise(
    begin: int, end: int, rows: Rows, discount: float, values: Floats, lift: float, best: Floats, known: Contenders
) -> tuple[float, float, float]:
    """Raise `best` from the policy's own Q-values to the highest. Contenders are listed first, so that reading them
    from memory overlaps."""
    first = last = signed(rows.first_pair[begin])
    for state in range(max(begin, 0), end):
        current, top = known.choice[state], best[state]
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            known.ceiling[pair] = ceiling = top if signed(pair) == current else known.ceiling[pair] + lift
            known.pair[last], known.state[last] = pair, state
            last += ceiling > top
    for listed in range(first, last):
        known.ceiling[known.pair[listed]] = look_ahead(rows, known.pair[listed], discount, values)
    for listed in range(first, last):
        contender, owner = known.pair[listed], known.state[listed]
        if known.ceiling[contender] > best[owner]:
            best[owner], known.choice[owner] = known.ceiling[contender], contender
    low, high, size = math.inf, -math.inf, 0.0
    for state in range(max(begin, 0), end):
        low, high = min(low, best[state] - values[state]), max(high, best[state] - values[state])
        size = max(size, abs(best[state]))
    return low, high, size
