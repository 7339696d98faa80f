from typing import NamedTuple

import numpy as np

from spec_rl import Environment, Replay, Step
from spec_rl.numerics import Floats, Ints, signed

MOST_OUTCOMES = 32
MOST_IN_ALL = 1 << 22


class Experience(NamedTuple):
    """A learned model: each pair's latest outcomes, of which one is enough where there is no chance."""

    first_pair: Ints
    seen: Ints
    """How often each pair was taken."""
    outcomes: Floats
    """By pair and slot: the reward and the next state, side by side."""
    certain: Ints
    states: Ints
    """Those that were visited, in order."""
    tried: Ints
    """Each state's pairs that were taken, at the front of its range of pairs."""
    counts: Ints
    """Of `tried` for each state; and last, of `states`."""
    random: Ints

    @classmethod
    def empty(cls, env: Environment | Replay) -> "Experience":
        pairs, states = int(env.first_pair[-1]), len(env.first_pair) - 1
        room = 1 if env.model.is_deterministic else min(max(MOST_IN_ALL // pairs, 1), MOST_OUTCOMES)
        outcomes = np.empty((pairs, 1 << (room.bit_length() - 1), 2)), np.zeros(pairs, np.uint8)
        lists = np.empty(states, np.uint32), np.empty(pairs, np.uint32), np.zeros(states + 1, np.int64)
        random = np.random.default_rng(env.seed).integers(2**32, size=1)
        return cls(env.first_pair, np.zeros(pairs, np.int64), *outcomes, *lists, random)

    def add(self, step: Step) -> None:
        state, pair, visited = step.state, step.pair, len(self.counts) - 1
        if not self.seen[pair]:
            if not self.counts[state]:
                self.states[self.counts[visited]] = state
                self.counts[visited] += 1
            self.tried[self.first_pair[state] + self.counts[state]] = pair
            self.counts[state] += 1
        slot = self.seen[pair] & (self.outcomes.shape[1] - 1)
        self.outcomes[pair, slot, 0], self.outcomes[pair, slot, 1] = step.reward, float(step.next_state)
        self.seen[pair], self.certain[pair] = self.seen[pair] + 1, step.deterministic

    def recall(self) -> Step:
        """A state that was visited, an action that was taken there, and what followed."""
        state = signed(self.states[self.below(self.counts[len(self.counts) - 1])])
        pair = signed(self.tried[self.first_pair[state] + self.below(self.counts[state])])
        slot = self.below(min(self.seen[pair], self.outcomes.shape[1]))
        reward, next_state = self.outcomes[pair, slot, 0], max(int(self.outcomes[pair, slot, 1]), 0)
        return Step(state, pair, reward, next_state, -1, False, self.certain[pair] > 0, 0, 1.0)

    def below(self, count: int) -> int:
        """At random, from the top bits of a linear congruential generator."""
        self.random[0] = (self.random[0] * 1664525 + 1013904223) & (2**32 - 1)
        drawn: int = max(self.random[0] * count >> 32, 0)
        return drawn
