"""A known Markov decision process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from spec_rl.problem.arrays import (
    MACHINE_EPSILON,
    Array,
    Flags,
    Floats,
    Ints,
    freeze,
    offsets,
    owners,
    per_run,
    rows_of,
    spread,
)
from spec_rl.problem.clips import Clip
from spec_rl.problem.gaps import Gaps
from spec_rl.problem.names import Names
from spec_rl.problem.outcomes import Outcomes
from spec_rl.problem.payouts import LazyPayouts, Payouts

CANCELLATION = 3
"""A mean that is this much smaller than its terms may have lost more than a bound allows for by itself."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Choices:
    """The available (state, action) pairs, sorted by state. Q-values and policies have one entry for each pair."""

    states: Names
    actions: Names
    first_pair: Ints
    """State `s` owns the pairs `first_pair[s]:first_pair[s + 1]`."""
    pair_action: Ints

    def __post_init__(self) -> None:
        freeze(self, first_pair=np.int32, pair_action=np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding drops the cached arrays, and freezes the others again.
        return _rebuild, (type(self), {name: getattr(self, name) for name in self.__dataclass_fields__})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.states):,} states, {len(self.pair_action):,} pairs)"

    @cached_property
    def pair_state(self) -> Ints:
        return owners(self.first_pair)

    @property
    def has_choices(self) -> bool:
        return bool((np.diff(self.first_pair) > 1).any())

    def pairs_of(self, state: int) -> range:
        return range(self.first_pair[state], self.first_pair[state + 1])

    def action_of(self, pair: int) -> str:
        return self.actions[int(self.pair_action[pair])]

    def find_pairs(self, state: Ints, action: Ints) -> Ints:
        """The pair of each (state, action), or -1."""
        keys = self.pair_state * np.int64(len(self.actions)) + self.pair_action
        order = np.append(np.argsort(keys, kind="stable"), -1)
        wanted = state * np.int64(len(self.actions)) + action
        found = order[np.searchsorted(keys[order[:-1]], wanted)]
        return np.where((np.append(keys, -1)[found] == wanted) & (state >= 0) & (action >= 0), found, -1)


def _rebuild(kind: type[Choices], fields: dict[str, Any]) -> Choices:
    return kind(**fields)


class Staged(NamedTuple):
    """A model that changes with the stage, unrolled: it has a state for each stage and state, stage by stage."""

    model: "Model"
    horizon: int
    stage: Ints
    state: Ints
    pair: Ints
    """For each of the unrolled states and pairs, what it stands for."""

    def by_stage(self, figures: Array, missing: float) -> Array:
        """A figure of each unrolled state, with a row for each decision."""
        table = np.full((self.horizon + 1, self.state.max() + 1), missing, figures.dtype)
        table[self.stage, self.state] = figures
        return table[:-1]

    def pair_keys(self, pairs: int) -> Ints:
        """For each unrolled pair, `stage * pairs + pair`."""
        return self.stage[self.model.pair_state] * np.int64(pairs) + self.pair

    def pairs_by_stage(self, choice: Ints) -> Ints:
        return self.by_stage(np.where(choice < 0, -1, self.pair[choice]).astype(np.int32), -1)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Model(Choices):
    """Each pair's expected reward and outcomes. A state with no pairs is terminal."""

    reward: Floats
    outcomes: Outcomes
    start: Floats
    """The probability of starting in each state."""
    goals: Flags
    """Where a simulated episode stops, although the state keeps its edges and its value."""
    outcome_reward: Floats | None = None
    """What a simulation pays for each outcome, where that is not the pair's expected reward."""
    lazy_payouts: LazyPayouts | None = None
    """In place of `outcome_reward`, where one outcome may stand for draws that pay differently."""
    final_value: Floats | None = None
    """What each state is worth when a horizon runs out."""
    drawing: tuple[str, ...] | None = None
    """The rows of a grid's map."""
    default_start: bool = False
    """Whether no start was stated, so that `start` is even over the states that are not terminal."""
    reward_error: Floats | None = None
    """How far each expected reward may be from the one that was written, where that is more than its last digit."""
    misplaced: Floats | None = None
    """How much of each pair's probability may belong to other successors, as a folded tail's does."""
    gaps: Gaps | None = None
    """Where the model is not defined, which limits the horizon."""
    staged: Staged | None = None
    """The whole model, if it changes with the stage. The other fields then show each pair only as it first is."""

    discretised: bool = False
    """Whether its points stand in for real variables or continuous draws, which no error bound covers."""
    clips: tuple[Clip, ...] = ()
    """Where a range may be what limits a state's variable, and not the problem."""

    def __post_init__(self) -> None:
        super().__post_init__()
        freeze(self, reward=float, start=float, goals=bool, outcome_reward=float, final_value=float)
        freeze(self, reward_error=float, misplaced=float)

    @property
    def first_outcome(self) -> Ints:
        """Pair `p` owns the outcomes `first_outcome[p]:first_outcome[p + 1]`. Reading them copies out shared rows."""
        return self.outcomes.unshared.first

    @property
    def successor(self) -> Ints:
        return self.outcomes.unshared.successor

    @property
    def probability(self) -> Floats:
        return self.outcomes.unshared.probability

    @classmethod
    def from_pairs(
        cls,
        pair_state: Any,
        pair_action: Any,
        transitions: Any,
        reward: Any,
        *,
        terminal: Sequence[int] | Ints = (),
        start: int | Sequence[float] | Floats | None = None,
    ) -> "Model":
        """Build from one row for each pair; `transitions` is a sparse or dense matrix of pairs by states.

        `start` is a state, or a probability for each. The arrays are shared where possible, so do not change them.
        """
        from spec_rl.problem.pairs import checked_fields

        return cls(**checked_fields(pair_state, pair_action, transitions, reward, terminal, start))

    @property
    def terminal(self) -> Flags:
        ends: Flags = self.first_pair[1:] == self.first_pair[:-1]
        return ends

    @property
    def unrolled(self) -> "Model":
        """With a state for each stage, if it changes with the stage."""
        return self.staged.model if self.staged else self

    def paid_by_outcome(self) -> Floats:
        """Each outcome's own reward, or else its pair's."""
        return spread(self.reward, self.first_outcome) if self.outcome_reward is None else self.outcome_reward

    @cached_property
    def payouts(self) -> Payouts:
        """What to draw from, for anything that samples."""
        if self.lazy_payouts is not None:
            return self.lazy_payouts.build(np.arange(len(self.reward)))
        if self.outcome_reward is not None:
            return Payouts(self.outcomes.unshared, np.zeros(len(self.reward)), self.outcome_reward)
        return Payouts(self.outcomes, self.reward, np.zeros(len(self.outcomes.successor)))

    @cached_property
    def is_deterministic(self) -> bool:
        """Whether each pair has one successor and one reward."""
        return len(self.outcomes.successor) == len(self.outcomes.first) - 1 and bool(self.payouts.certain.all())

    @property
    def is_approximate(self) -> bool:
        """Whether it may differ from the model that was written by more than its figures' last digits."""
        return self.reward_error is not None or self.misplaced is not None

    def select(self, keep: Flags) -> Self:
        """The model with only some pairs. A state that keeps none becomes terminal."""
        pairs = np.flatnonzero(keep)
        return self.with_pairs(pairs, offsets(keep)[self.first_pair])

    def with_pairs(self, pairs: Ints, first_pair: Ints, outcomes: Outcomes | None = None) -> Self:
        """The model with these pairs, shared out among the states by `first_pair`. Their `outcomes` may be at hand."""
        paid = self.outcome_reward
        return replace(
            self,
            first_pair=first_pair,
            pair_action=self.pair_action[pairs],
            reward=self.reward[pairs],
            outcomes=outcomes or self.outcomes.of_pairs(pairs),
            outcome_reward=None if paid is None else paid[rows_of(self.first_outcome, pairs)[0]],
            lazy_payouts=self.lazy_payouts and self.lazy_payouts.of_pairs(pairs),
            reward_error=None if self.reward_error is None else self.reward_error[pairs],
            misplaced=None if self.misplaced is None else self.misplaced[pairs],
        )

    def among(self, states: Flags) -> Self:
        """The model of some states, which must lead only to each other."""
        part, number = self.select(spread(states, self.first_pair)), np.cumsum(states, dtype=np.int32) - 1
        return replace(
            part,
            states=self.states.take(states),
            first_pair=offsets(np.diff(part.first_pair)[states]),
            outcomes=part.outcomes.renumbered(number),
            lazy_payouts=part.lazy_payouts and part.lazy_payouts.renumbered(number),
            gaps=self.gaps and self.gaps._replace(distance=self.gaps.distance[states]),
            start=self.start[states],
            goals=self.goals[states],
            final_value=None if self.final_value is None else self.final_value[states],
        )

    def with_reward(self, reward: Floats) -> Self:
        return replace(self, reward=reward, outcome_reward=None, lazy_payouts=None, reward_error=None)

    def negated(self) -> Self:
        fields = {name: getattr(self, name) for name in ("reward", "outcome_reward", "final_value")}
        turned = {name: -array for name, array in fields.items() if array is not None}
        staged = self.staged and self.staged._replace(model=self.staged.model.negated())
        return replace(self, **turned, staged=staged, lazy_payouts=self.lazy_payouts and self.lazy_payouts.negated())


def expected(weight: Floats, reward: Floats, first: Ints) -> tuple[Floats, Floats | None]:
    """Each run's mean reward, and the doubt in it."""
    terms = weight * reward
    mean = per_run(np.add, terms, first)
    return settled(mean, per_run(np.add, np.abs(terms, out=terms), first), np.diff(first))


def settled(mean: Floats, gross: Floats, terms: Ints) -> tuple[Floats, Floats | None]:
    """Means of so many `terms`, whose sizes add up to `gross`; and the doubt in those where the terms cancel.

    A fair bet is exactly 0, since at discount 1 a rounding error would gain for ever.
    """
    cancels = np.abs(mean) < gross / CANCELLATION
    if not cancels.any():
        return mean, None
    rounding = MACHINE_EPSILON * gross
    return np.where(np.abs(mean) <= 4 * rounding, 0, mean), np.where(cancels, (terms + 8) * rounding, 0)


def total_doubt(*doubts: Floats | None) -> Floats | None:
    """Their sum, or `None` if there is no doubt at all."""
    given = [doubt for doubt in doubts if doubt is not None and doubt.any()]
    return sum(given[1:], given[0]) if given else None


def evenly(flags: Flags) -> Floats:
    """An equal probability for each flagged state."""
    return flags / max(int(np.count_nonzero(flags)), 1)
