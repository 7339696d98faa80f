"""Recorded steps, and the loop that shows them to an agent."""

from typing import NamedTuple

import numpy as np

from spec_rl.learning.agent import Agent, Step
from spec_rl.numerics.sampling import Noise
from spec_rl.problem import Log, Model
from spec_rl.problem.arrays import Flags, Floats, Ints, group_rows, sort_order, total


class Recording(NamedTuple):
    """A column for each field of `Step` that varies."""

    state: Ints
    pair: Ints
    reward: Floats
    next_state: Ints
    next_pair: Ints
    terminated: Flags
    deterministic: Flags
    weight: Floats
    last: Flags
    """Whether the step is its episode's last."""

    @classmethod
    def of(cls, log: Log, model: Model, pair: Ints, seed: int, model_is_known: bool) -> "Recording":
        """A log's steps, each with its pair in a model that has the log's states. A pair of -1 leaves the step out."""
        pair, next_state = pair.astype(np.int64), log.next_state.astype(np.int64)
        next_state[next_state < 0] = len(log.states)
        last = np.zeros(len(pair), bool)
        last[log.first_step[1:] - 1] = True
        # Where an episode was cut, the next action is borrowed from another visit to that state.
        next_pair, visits, ends = np.roll(pair, -1), sort_order(log.state), np.flatnonzero(last)
        low, high = (np.searchsorted(log.state[visits], next_state[ends], side) for side in ("left", "right"))
        borrowed = low + Noise(seed).take(len(ends))[: len(ends)] % np.maximum(high - low, 1)
        next_pair[ends] = np.where(high > low, pair[visits[np.minimum(borrowed, len(pair) - 1)]], -1)
        deterministic = model.payouts.certain[pair] if model_is_known else np.zeros(len(pair), bool)
        state, ended, weight = log.state.astype(np.int64), model.terminal[next_state], np.ones(len(pair))
        return cls(state, pair, log.reward, next_state, next_pair, ended, deterministic, weight, last).take(pair >= 0)

    def take(self, rows: Ints | Flags) -> "Recording":
        return Recording._make(column[rows] for column in self)

    def as_batch(self) -> "Recording":
        """With weights that sum to 1 for each pair."""
        return self._replace(weight=self.weight / np.bincount(self.pair, self.weight)[self.pair])

    def merged(self, looks_ahead: bool) -> "Recording":
        """Like steps as one, with their mean reward. The episodes are lost."""
        columns = [self.pair, self.next_state, *[self.next_pair + 1] * looks_ahead]
        group, example = group_rows(*((column, int(column.max()) + 1) for column in columns))
        weight, paid = (total(amounts, group, len(example)) for amounts in (self.weight, self.weight * self.reward))
        return self.take(example)._replace(reward=paid / weight, weight=weight)


def show(agent: Agent, steps: Recording, episode: Ints) -> None:
    for row in range(len(steps.pair)):
        moved = (steps.state[row], steps.pair[row], steps.reward[row], steps.next_state[row], steps.next_pair[row])
        step = Step(*moved, steps.terminated[row], steps.deterministic[row], 0, steps.weight[row])
        agent.update(step)
        agent.improve(step.state)
        if steps.last[row]:
            agent.end_episode(step)
            episode[0] += 1
