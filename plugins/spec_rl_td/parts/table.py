import math
from typing import NamedTuple

import numpy as np

from spec_rl import Step
from spec_rl.numerics import Floats, Ints, signed

SCRAMBLE = 2654435761


class QTable(NamedTuple):
    """A Q-value for each pair, with each state's highest at hand."""

    first_pair: Ints
    q: Floats
    written: Floats
    """Where updates go: `q` itself or, in a batch, a copy that replaces it after each pass."""
    max: Floats
    """0 for a terminal state."""
    offered: Ints
    """Two lists for each state, interleaved along its pairs: all of them, and the greedy ones."""
    offers: Ints
    """The lengths of those two lists."""

    @classmethod
    def filled(cls, first_pair: Ints, initial: float, batch: bool) -> "QTable":
        counts, q = np.diff(first_pair), np.full(first_pair[-1], float(initial))
        offered, offers = np.repeat(np.arange(len(q), dtype=np.uint32), 2), np.repeat(counts.astype(np.uint32), 2)
        highest = np.where(counts > 0, float(initial), 0.0)
        return cls(first_pair.view(np.uint32), q, q.copy() if batch else q, highest, offered, offers)

    @property
    def is_batch(self) -> bool:
        return self.written is not self.q

    def add(self, pair: int, change: float) -> None:
        self.written[pair] += change

    def refresh(self, state: int) -> None:
        """Bring a state's highest value and its greedy pairs up to date."""
        first, last = self.first_pair[state], self.first_pair[state + 1]
        top, slot = -math.inf, signed(first)
        for pair in range(first, last):
            top = max(top, self.q[pair])
        for pair in range(first, last):
            self.offered[2 * slot + 1] = pair
            slot += self.q[pair] == top
        self.max[state], self.offers[2 * state + 1] = top, slot - signed(first)

    def after(self, step: Step) -> float:
        """Q(S′, A′); or the best in S′, if no action follows."""
        value: float = self.q[step.next_pair] if step.next_pair >= 0 else self.max[step.next_state]
        return value

    def mean(self, state: int) -> float:
        summed = 0.0
        for pair in range(self.first_pair[state], self.first_pair[state + 1]):
            summed += self.q[pair]
        return summed / max(signed(self.offers[2 * state]), 1)

    def epsilon_greedy(self, state: int, epsilon: float, random: float) -> int:
        """Ties are broken at random.

        Both cases are one lookup, since a branch would mispredict. Scrambling gives a second random number.
        """
        greedy, scrambled = random >= epsilon, int(random * 2**32) * SCRAMBLE & (2**32 - 1)
        position = scrambled * signed(self.offers[2 * state + greedy]) >> 32
        return signed(self.offered[2 * (signed(self.first_pair[state]) + max(position, 0)) + greedy])
