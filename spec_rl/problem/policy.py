"""What to do in each state."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Flags, Floats, Ints, distinct, first_largest, freeze, per_run, present, spread, total
from spec_rl.problem.model import Choices


class Chances(NamedTuple):
    """Pairs with their probabilities, in the order of stage and pair. With no horizon, every stage is 0."""

    stage: Ints
    pair: Ints
    probability: Floats

    @classmethod
    def joined(cls, parts: Iterable["Chances"]) -> "Chances":
        """One after another, and so in no order."""
        return cls._make(map(np.concatenate, zip(*parts)))

    def take(self, rows: Flags | slice) -> "Chances":
        return Chances(self.stage[rows], self.pair[rows], self.probability[rows])

    def at(self, stage: int) -> "Chances":
        return self.take(slice(*np.searchsorted(self.stage, [stage, stage + 1])))


@dataclass(frozen=True, eq=False)
class Policy:
    """The probability of each pair. On a log, a state's sum falls short by the share that was never tried."""

    probability: Floats
    stages: Ints | None = None
    """Under a horizon, the pair that each state takes at each decision, where that changes over time."""
    mix: Chances | None = None
    """Where such a policy randomises. `stages` then has the likeliest pair."""

    def __post_init__(self) -> None:
        freeze(self, probability=float, stages=np.int32)

    @classmethod
    def uniform(cls, choices: Choices) -> "Policy":
        return cls(1 / spread(np.diff(choices.first_pair), choices.first_pair))

    @classmethod
    def in_proportion(cls, choices: Choices, counts: Ints | Floats) -> "Policy":
        return cls(counts / spread(per_run(np.add, counts, choices.first_pair), choices.first_pair))

    @classmethod
    def choosing(cls, choices: Choices, choice: Ints, stages: Ints | None = None) -> "Policy":
        """Always take `choice[state]`, a pair; -1 takes none."""
        probability = np.zeros(len(choices.pair_action))
        probability[choice[choice >= 0]] = 1
        return cls(probability, stages)

    @classmethod
    def by_stage(cls, choices: Choices, horizon: int, stage: Ints, pair: Ints, weight: Floats) -> "Policy":
        """At each stage, a state takes its listed pairs in proportion to their weights."""
        pairs, used = len(choices.pair_action), weight > 0
        keys, same = distinct(stage[used] * np.int64(pairs) + pair[used], horizon * pairs)
        weight, (stage, pair) = total(weight[used], same, len(keys)), np.divmod(keys, pairs)
        cell = stage * len(choices.states) + choices.pair_state[pair]
        first = np.flatnonzero(np.diff(cell, prepend=-1, append=-1))
        chances = Chances(stage, pair, weight / spread(per_run(np.add, weight, first), first))
        stages, likeliest = np.full((horizon, len(choices.states)), -1, np.int32), first_largest(weight, first)
        stages.ravel()[cell[likeliest]] = pair[likeliest]
        opening, mixed = chances.at(0), spread(np.diff(first) > 1, first)
        return cls(
            total(opening.probability, opening.pair, pairs), stages, chances.take(mixed) if mixed.any() else None
        )

    @property
    def taken(self) -> Flags:
        """The pairs that it may take at some stage."""
        if self.stages is None:
            return self.probability > 0
        taken = present(self.stages.ravel(), len(self.probability) + 1)[:-1]
        if self.mix:
            taken[self.mix.pair] = True
        return taken

    def same_as(self, other: "Policy") -> bool:
        return all(map(np.array_equal, self.listed(), other.listed()))

    def at(self, stage: int) -> Floats:
        """Each pair's probability at one decision."""
        if self.stages is None:
            return self.probability
        probability = np.zeros(len(self.probability) + 1)
        probability[self.stages[stage]] = 1
        if self.mix:
            mixed = self.mix.at(stage)
            probability[mixed.pair] = mixed.probability
        return probability[:-1]

    def chances(self, stage: Ints, state: Ints, pair: Ints) -> Floats:
        """The probability of each of these decisions, in a policy with `stages`."""
        assert self.stages is not None
        chances: Floats = (self.stages[stage, state] == pair).astype(float)
        if self.mix is None:
            return chances
        pairs = np.int64(len(self.probability))
        mixed, wanted = self.mix.stage * pairs + self.mix.pair, stage * pairs + pair
        found = np.searchsorted(mixed[:-1], wanted)
        return np.where(mixed[found] == wanted, self.mix.probability[found], chances)

    def listed(self) -> Chances:
        """Every decision that it may make."""
        if self.stages is None:
            pair = np.flatnonzero(self.probability)
            return Chances(np.zeros(len(pair), int), pair, self.probability[pair])
        pairs, (stage, state) = len(self.probability), np.nonzero(self.stages >= 0)
        keys = stage * pairs + self.stages[stage, state]
        keys = np.union1d(keys, self.mix.stage * pairs + self.mix.pair) if self.mix else keys
        listed = Chances(*np.divmod(keys, pairs), np.ones(len(keys)))
        if self.mix:
            listed.probability[np.searchsorted(keys, self.mix.stage * pairs + self.mix.pair)] = self.mix.probability
        return listed

    def randomised(self, choices: Choices) -> Chances:
        """The decisions that it leaves to chance."""
        if self.stages is not None:
            return self.mix or Chances(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
        listed = self.listed()
        state = choices.pair_state[listed.pair]
        return listed.take(np.bincount(state)[state] > 1)

    def only(self, pairs: Ints) -> "Policy":
        """The same policy, on the model that has only these pairs."""
        if self.stages is None:
            return Policy(self.probability[pairs])
        number = np.full(len(self.probability) + 1, -1)
        number[pairs] = np.arange(len(pairs))
        mix = self.mix and self.mix._replace(pair=number[self.mix.pair])
        return Policy(self.probability[pairs], number[self.stages], mix)
