"""Observed episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from spec_rl.diagnostics import Diagnostic
from spec_rl.problem.arrays import Flags, Floats, Ints, distinct, freeze, offsets, owners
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
    amounts: Floats | None = None
    """A column for each formula of a measure."""
    imputed: Flags | None = None
    """The cut episodes whose last step went on to a state that was not recorded. Their `last_state` is a donor's."""
    last_step: str | None = None
    """How the last rows of cut episodes were read, where that was a question: "survived" or "unknown"."""
    columns: Mapping[str, str | list[str]] | None = None
    """The column of a table that played each role."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """Warnings from `read_log`."""
    unread: tuple[Diagnostic, ...] = ()
    """Errors for the columns that were left unread, and that only matter when choosing a policy."""

    def __post_init__(self) -> None:
        freeze(self, state=np.int32, reward=float, first_step=np.int64, last_state=np.int32, terminal=bool)
        freeze(self, action=np.int32, propensity=float, imputed=bool)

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
    def pair_counts(self) -> Ints:
        """The number of steps that took each pair."""
        return np.bincount(self.pair)

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        keys = self.state if self.action is None else self.state * np.int64(len(self.actions)) + self.action
        return distinct(keys, len(self.states) * len(self.actions))

    def steps(self, kept: Flags | Ints) -> dict[str, Any]:
        """Some of the steps, as the fields of a log."""
        fields = {name: getattr(self, name) for name in ("state", "reward", "action", "propensity", "amounts")}
        return {name: array[kept] for name, array in fields.items() if array is not None}

    def only(self, steps: Flags | slice) -> Self:
        """The log of some steps. An episode is cut wherever the next one is left out."""
        kept, episode = np.arange(len(self.state))[steps], owners(self.first_step)[steps]
        breaks = np.flatnonzero((np.diff(kept) > 1) | (np.diff(episode) > 0)) + 1
        first = np.concatenate([[0], breaks, [len(kept)]])
        last = kept[first[1:] - 1]
        imputed = None if self.imputed is None else np.isin(last, self.imputed_steps())
        return replace(self, **self.steps(kept), first_step=first, last_state=self.next_state[last], imputed=imputed)

    def imputed_steps(self) -> Ints:
        """The last step of each `imputed` episode."""
        return np.empty(0, np.int64) if self.imputed is None else self.first_step[1:][self.imputed] - 1

    def donors(self) -> Ints:
        """The steps that show where the imputed ones may have led: those of the same pairs that went on."""
        imputed, wanted = self.imputed_steps(), np.zeros(len(self.choices.pair_action), bool)
        wanted[self.pair[imputed]] = True
        went_on = wanted[self.pair] & ~np.append(self.terminal, True)[self.next_state]
        went_on[imputed] = False
        return np.flatnonzero(went_on)

    def negated(self) -> Self:
        return replace(self, reward=-self.reward)
