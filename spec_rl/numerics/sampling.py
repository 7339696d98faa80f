"""Drawing from a model. Random numbers are drawn ahead as 32-bit integers, so compiled and plain loops agree."""

from typing import Any, NamedTuple

import numpy as np

from spec_rl.numerics.kernels import Kernel, in_parallel, signed, unsigned
from spec_rl.problem import Model
from spec_rl.problem.arrays import Flags, Floats, Ints, read_only, spread
from spec_rl.problem.payouts import Payouts

ONE = 2**32
"""A probability of 1, on the scale of the random numbers."""


class Noise:
    """A seeded stream of random numbers."""

    def __init__(self, seed: int) -> None:
        self._source = np.random.SFC64(seed)

    def take(self, count: int) -> Ints:
        return self._source.random_raw((count + 1) // 2).view(np.uint32)


def alias_table(probability: Floats, first: Ints) -> Ints:
    """Walker's table for `draw`. Each row has a slot of three entries: a threshold, itself, and a row of its run."""
    slots = np.empty(3 * len(probability), np.uint32)
    in_parallel(_pair_up, first, 10 * len(probability), unsigned(first), probability, slots)
    return slots


@Kernel
def _pair_up(low: int, high: int, first: Ints, probability: Floats, slots: Ints) -> None:
    """Rows with less than an even share fill their slots from those with more, which are used up one after another."""
    for run in range(low, high):
        begin, end = signed(first[run]), signed(first[run + 1])
        for row in range(begin, end):
            slots[3 * row], slots[3 * row + 1], slots[3 * row + 2] = 0, row, row
        donor, left = begin - 1, 0.0
        for row in range(begin, end):
            needy, share = row, probability[row] * (end - begin)
            while share < 1:
                if donor < begin or left < 1:
                    donor += 1
                    while donor < end and probability[donor] * (end - begin) < 1:
                        donor += 1
                    if donor >= end:  # only rounding is left over
                        break
                    left = probability[donor] * (end - begin)
                slots[3 * needy], slots[3 * needy + 2] = int(share * ONE), donor
                left -= 1 - share
                needy, share = donor, left


def draw(slots: Ints, first: int, count: int, random: int) -> int:
    """One of the `count` rows from `first` on, by its probability, with no loop and no branch."""
    scaled = signed(random) * count
    slot = 3 * (first + max(scaled >> 32, 0))
    row: int = slots[slot + 1 + (scaled & (ONE - 1) >= slots[slot])]
    return signed(row)


class World(NamedTuple):
    """A model's arrays, as simulating loops take them."""

    first_pair: Ints
    begin: Ints
    end: Ints
    """Pair `p` has the outcomes `begin[p]:end[p]`, which others may share."""
    slots: Ints
    successor: Ints
    sure: Floats
    extra: Floats
    stops: Flags
    start_state: Ints
    start_slots: Ints

    @classmethod
    def of(cls, model: Model, anywhere: bool, payouts: Payouts | None = None) -> "World":
        """`anywhere` starts episodes evenly in every state that is not terminal, and not at the model's start."""
        weight = (np.ones(len(model.start)) if anywhere else model.start) * ~model.terminal
        starts = np.flatnonzero(weight)
        shares, whole = weight[starts] / weight.sum(), np.array([0, len(starts)], np.int32)
        outcomes, sure, extra = payouts or model.payouts
        if outcomes.row is None:  # one place to look is quicker than two
            sure, extra = sure[:0], spread(sure, outcomes.first) + extra
        begin, end = map(read_only, outcomes.spans())
        return cls(
            unsigned(model.first_pair),
            unsigned(begin),
            unsigned(end),
            alias_table(outcomes.probability, outcomes.first),
            unsigned(outcomes.successor),
            read_only(sure),
            read_only(extra),
            model.terminal | model.goals,
            starts.astype(np.uint32),
            alias_table(read_only(shares), read_only(whole)),
        )


def sample_start(world: World, random: int) -> int:
    state: int = signed(world.start_state[draw(world.start_slots, 0, len(world.start_state), random)])
    return state


def sample_outcome(world: World, pair: int, random: int) -> int:
    first = signed(world.begin[pair])
    return draw(world.slots, first, signed(world.end[pair]) - first, random)


def paid(world: World, pair: Any, outcome: Any) -> Any:
    """The reward of one step, or of arrays of them."""
    return world.sure[pair] + world.extra[outcome] if len(world.sure) else world.extra[outcome]
