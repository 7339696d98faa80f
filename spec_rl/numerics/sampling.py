"""Drawing from a model. Random numbers are drawn ahead as 32-bit integers, so compiled and plain loops agree."""

from typing import NamedTuple

import numpy as np

from spec_rl.numerics.kernels import Kernel, in_parallel, signed, unsigned
from spec_rl.problem import Model
from spec_rl.problem.arrays import Flags, Floats, Ints, spread

ONE = 2**32
"""A probability of 1, on the scale of the random numbers."""


class Noise:
    """A seeded stream of random numbers."""

    def __init__(self, seed: int) -> None:
        self._source = np.random.SFC64(seed)

    def take(self, count: int) -> Ints:
        return self._source.random_raw((count + 1) // 2).view(np.uint32)


def thresholds(probability: Floats, first: Ints) -> Ints:
    """For `draw`: where each row's share of its run begins."""
    begins = np.empty(len(probability), np.uint32)
    in_parallel(_accumulate, first, len(probability), unsigned(first), probability, begins)
    return begins


@Kernel
def _accumulate(low: int, high: int, first: Ints, probability: Floats, begins: Ints) -> None:
    for run in range(low, high):
        before = 0.0
        for row in range(first[run], first[run + 1]):
            begins[row] = min(int(before * ONE + 0.5), ONE - 1)
            before += probability[row]


def draw(begins: Ints, first: int, count: int, random: int) -> int:
    """One of the `count` rows from `first` on, by its probability. The search has no branch to mispredict."""
    while count > 1:
        half = count >> 1
        first += half * (random >= begins[first + half])
        count -= half
    return first


class World(NamedTuple):
    """A model's arrays, as simulating loops take them."""

    first_pair: Ints
    first_outcome: Ints
    begins: Ints
    successor: Ints
    reward: Floats
    stops: Flags
    start_state: Ints
    start_begins: Ints

    @classmethod
    def of(cls, model: Model, anywhere: bool) -> "World":
        """`anywhere` starts episodes evenly in every state that is not terminal, and not at the model's start."""
        weight = (np.ones(len(model.start)) if anywhere else model.start) * ~model.terminal
        starts = np.flatnonzero(weight)
        before = (np.cumsum(weight[starts]) - weight[starts]) / weight.sum() if len(starts) else weight[:0]
        paid = (
            spread(model.reward, model.first_outcome) if model.outcome_reward is None else model.outcome_reward.view()
        )
        paid.flags.writeable = False
        return cls(
            unsigned(model.first_pair),
            unsigned(model.first_outcome),
            thresholds(model.probability, model.first_outcome),
            unsigned(model.successor),
            paid,
            model.terminal | model.goals,
            starts.astype(np.uint32),
            np.minimum(before * ONE + 0.5, ONE - 1).astype(np.uint32),
        )


def sample_start(world: World, random: int) -> int:
    state: int = signed(world.start_state[draw(world.start_begins, 0, len(world.start_state), random)])
    return state


def sample_outcome(world: World, pair: int, random: int) -> int:
    first = signed(world.first_outcome[pair])
    return draw(world.begins, first, signed(world.first_outcome[pair + 1]) - first, random)
