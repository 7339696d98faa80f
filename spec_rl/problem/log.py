"""Observed episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from spec_rl.diagnostics import Diagnostic
from spec_rl.problem.arrays import Flags, Floats, Ints, distinct, freeze, offsets
from spec_rl.problem.model import Choices
from spec_rl.problem.names import Names, sole_action


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Log:
    """Flat arrays of steps, one episode after another."""

    states: Names
    state: Ints
    reward: Floats
    first_step: Ints
    """Episode `e` owns the steps `first_step[e]:first_step[e + 1]`, which may be none."""
    last_state: Ints
    """Where each episode stopped: a terminal state, the state where it was cut, or -1 for an ending with no name."""
    terminal: Flags
    actions: Names = field(default_factory=sole_action)
    action: Ints | None = None
    propensity: Floats | None = None
    columns: Mapping[str, str | list[str]] | None = None
    """The column of a table that played each role."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """Warnings from `read_log`."""

    def __post_init__(self) -> None:
        freeze(self, state=np.int32, reward=float, first_step=np.int64, last_state=np.int32, terminal=bool)
        freeze(self, action=np.int32, propensity=float)

    def __repr__(self) -> str:
        return f"Log({len(self.last_state):,} episodes, {len(self.state):,} steps, {len(self.states):,} states)"

    @property
    def cut(self) -> Flags:
        """Which episodes stopped in a state that still has value."""
        cut: Flags = (self.last_state >= 0) & ~self.terminal[self.last_state]
        return cut

    @property
    def first_state(self) -> Ints:
        """Where each episode began."""
        first = self.last_state.copy()
        filled = np.diff(self.first_step) > 0
        first[filled] = self.state[self.first_step[:-1][filled]]
        return first

    @property
    def start(self) -> Floats:
        """The share of episodes that began in each state."""
        first = self.first_state
        share: Floats = np.bincount(first[first >= 0], minlength=len(self.states)) / np.count_nonzero(first >= 0)
        return share

    @property
    def next_state(self) -> Ints:
        """Where each step led, with -1 for an ending with no name."""
        successor = np.roll(self.state, -1)
        filled = np.diff(self.first_step) > 0
        successor[self.first_step[1:][filled] - 1] = self.last_state[filled]
        return successor

    @cached_property
    def choices(self) -> Choices:
        """The pairs that were seen. Without actions, a state with steps has one."""
        width, size = len(self.actions), len(self.states)
        seen = np.flatnonzero(self.visits) * width if self.action is None else self._pairs[0]
        first_pair = offsets(np.bincount(seen // width, minlength=size))
        return Choices(states=self.states, actions=self.actions, first_pair=first_pair, pair_action=seen % width)

    @property
    def pair(self) -> Ints:
        """Each step's pair in `choices`."""
        return self._pairs[1]

    @cached_property
    def visits(self) -> Ints:
        """The number of steps taken in each state."""
        visits = np.zeros(len(self.states), np.int64)
        np.add.at(visits, self.state, 1)
        return visits

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        keys = self.state if self.action is None else self.state * np.int64(len(self.actions)) + self.action
        return distinct(keys, len(self.states) * len(self.actions))

    def summary(self) -> dict[str, Any]:
        cut = int(self.cut.sum())
        episodes = len(self.last_state)
        counts = {"steps": len(self.state), "episodes": episodes, "terminated": episodes - cut, "truncated": cut}
        return {"columns": None if self.columns is None else dict(self.columns), **counts}

    def negated(self) -> Self:
        return replace(self, reward=-self.reward)
