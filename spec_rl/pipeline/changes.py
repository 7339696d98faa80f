"""What differs between two results whose states and actions are matched by name."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Choices, Names
from spec_rl.problem.arrays import Flags, Ints


class Change(NamedTuple):
    state: str
    old: str
    new: str


class Changes(NamedTuple):
    """The states whose old action is no longer among the best. A tie is not a change."""

    indices: Ints
    """In the new result."""
    states: Names
    old: Names
    new: Names

    def described(self, which: Flags | slice = slice(None), most: int | None = None) -> list[Change]:
        return list(map(Change, *(names.take(which)[:most] for names in (self.states, self.old, self.new))))


class Match:
    """Where the old result's states and pairs are in the new one, or -1."""

    def __init__(self, old: Choices, new: Choices) -> None:
        self.states = np.arange(len(old.states)) if old.states.same_as(new.states) else new.states.find_all(old.states)
        actions = new.actions.find_all(old.actions)
        self._old, self._new, self._actions = old, new, actions

    @cached_property
    def every_pair(self) -> Ints:
        return self._new.find_pairs(self.states[self._old.pair_state], self._actions[self._old.pair_action])

    def pairs(self, choice: Ints) -> Ints:
        """For a pair of each old state, the same in the new choices."""
        return self._new.find_pairs(self.states, np.append(self._actions[self._old.pair_action], -1)[choice])


def changed_decisions(old: Solution, new: Solution) -> Changes | None:
    if old.choice is None or new.choice is None:
        return None
    match = Match(old.choices, new.choices)
    pairs, there = match.pairs(old.choice), np.append(new.choice, -1)[match.states]
    still_best = pairs == there if new.best is None else np.append(new.best, False)[pairs]
    before = np.flatnonzero((old.choice >= 0) & (there >= 0) & ~still_best)
    actions = (
        one.choices.actions.take(one.choices.pair_action[pair[before]])
        for one, pair in ((old, old.choice), (new, there))
    )
    return Changes(match.states[before], new.states.take(match.states[before]), *actions)
