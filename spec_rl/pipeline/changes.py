"""What differs between two results whose states and actions are matched by name."""

from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from spec_rl.numerics import Bellman
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Choices, Model, Names
from spec_rl.problem.arrays import Flags, Floats, Ints, per_run, total
from spec_rl.problem.naming import mixed_actions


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
    stages: Ints | None = None
    """Of each, where all stages are compared."""

    def take(self, which: Flags | Ints) -> "Changes":
        names = (one.take(which) for one in (self.states, self.old, self.new))
        return Changes._make([self.indices[which], *names, None if self.stages is None else self.stages[which]])

    def described(self) -> list[Change]:
        return list(map(Change, self.states, self.old, self.new))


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
    if old.mix or new.mix:
        return _changed_mixes(old, new, match, 0)
    pairs, there = match.pairs(old.choice), np.append(new.choice, -1)[match.states]
    still_best = pairs == there if new.best is None else np.append(new.best, False)[pairs]
    before = np.flatnonzero((old.choice >= 0) & (there >= 0) & ~still_best)
    was, now = (
        one.choices.actions.take(one.choices.pair_action[pair[before]])
        for one, pair in ((old, old.choice), (new, there))
    )
    return Changes(match.states[before], new.states.take(match.states[before]), was, now)


def changes_by_stage(old: Solution, new: Solution, source: Choices) -> Changes | None:
    """At the first stages, which both have. `source` is the new one's, and tells ties if it is a model."""
    if not (old.stages and new.stages) or old.stages.choice is None or new.stages.choice is None:
        return None
    match, shared = Match(old.choices, new.choices), min(len(old.stages.choice), len(new.stages.choice))
    if old.has_a_binding_bound or new.has_a_binding_bound:
        parts = [_changed_mixes(old, new, match, stage) for stage in range(shared)]
        indices, *names, _ = zip(*parts)
        stages = np.repeat(np.arange(len(parts)), list(map(len, indices)))
        return Changes._make([np.concatenate(indices), *(Names(chain(*texts)) for texts in names), stages])
    stage, state = np.nonzero((old.stages.choice[:shared] >= 0) & (match.states >= 0))
    before, after = old.stages.choice[stage, state], new.stages.choice[stage, match.states[state]]
    rows = np.flatnonzero((after >= 0) & (match.every_pair[before] != after))
    if isinstance(source, Model):
        rows = rows[~_still_best(source, new, stage[rows], match.every_pair[before[rows]])]
    was, now = (
        one.choices.actions.take(one.choices.pair_action[pairs[rows]]) for one, pairs in ((old, before), (new, after))
    )
    return Changes(match.states[state[rows]], old.states.take(state[rows]), was, now, stage[rows])


def _still_best(model: Model, result: Solution, stage: Ints, pair: Ints) -> Flags:
    """Whether each pair earns its state's value at its stage. The stages are in order."""
    assert result.stages is not None
    values, q = result.stages.values, np.full(len(pair), np.nan)
    final = np.zeros(len(model.states)) if model.final_value is None else model.final_value
    later, bellman = np.vstack([values[1:], final]), Bellman(model.unrolled, result.optimality.discount)
    if staged := model.staged:
        ahead = np.where(
            staged.model.terminal & (staged.stage < staged.horizon), 0, later[staged.stage - 1, staged.state]
        )
        keys = staged.pair_keys(len(model.reward))
        by_key = dict(zip(keys.tolist(), bellman(ahead).q.tolist()))
        q = np.array([by_key.get(key, np.nan) for key in (stage * len(model.reward) + pair).tolist()])
    else:
        for begin, end in pairwise(np.flatnonzero(np.diff(stage, prepend=-1, append=-1))):
            q[begin:end] = bellman(later[stage[begin]]).q[pair[begin:end]]
    tied: Flags = (pair >= 0) & (np.abs(q - values[stage, model.pair_state[pair]]) <= 4 * result.claimed_bound)
    return tied


def _changed_mixes(old: Solution, new: Solution, match: Match, stage: int) -> Changes:
    """Under constraints the chances matter too."""
    before, after = (_chances(one, stage) for one in (old, new))
    carried = total(before[match.every_pair >= 0], match.every_pair[match.every_pair >= 0], len(after))
    moved = per_run(np.logical_or, np.abs(carried - after) > 1e-4, new.choices.first_pair)
    acted = per_run(np.logical_or, before > 0, old.choices.first_pair)
    states = np.flatnonzero(acted & np.append(moved, False)[match.states])
    was, now = (
        Names([mixed_actions(one.choices, chances, state) for state in its.tolist()])
        for one, chances, its in ((old, before, states), (new, after, match.states[states]))
    )
    return Changes(match.states[states], new.states.take(match.states[states]), was, now)


def _chances(result: Solution, stage: int) -> Floats:
    policy = result.as_policy(result.choices)
    assert policy is not None
    return policy.at(stage)
