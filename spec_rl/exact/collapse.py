"""Free loops at discount 1. Within one, every state is worth the same, so it can be treated as a single state."""

from dataclasses import replace

import numpy as np

from spec_rl.numerics import Bellman, Floats, Ints, distinct, end_components, first_flagged, offsets, route, rows_of
from spec_rl.problem import Model, Outcomes


class Collapsed:
    """The model with each free loop as one state, which gains the choice of staying for ever, worth 0."""

    def __init__(self, original: Model) -> None:
        self.original = self.model = original
        free = original.reward == 0
        if not free.any():
            return
        label, self._inside = end_components(original, free)
        if not self._inside.any():
            return
        size = len(label)
        leader = np.full(size, size)
        np.minimum.at(leader, label[label >= 0], np.flatnonzero(label >= 0))
        leaders, self._group = distinct(np.where(label >= 0, leader[label], np.arange(size)), size)
        loops, kept = np.flatnonzero(label[leaders] >= 0), np.flatnonzero(~self._inside)

        # A loop's own pairs make way for one that leads to an extra terminal state, and goes by the name of its first.
        stays = first_flagged(self._inside, original.first_pair)[leaders[loops]]
        owner = np.append(self._group[original.pair_state[kept]], loops)
        self._pairs = np.append(kept, stays)[np.argsort(owner, kind="stable")]
        rows, first_outcome = rows_of(original.first_outcome, self._pairs)
        staying = np.repeat(self._inside[self._pairs], np.diff(first_outcome))
        self.model = replace(
            original,
            states=original.states.take(np.append(leaders, 0)),
            first_pair=offsets(np.bincount(owner, minlength=len(leaders) + 1)),
            pair_action=original.pair_action[self._pairs],
            reward=original.reward[self._pairs],
            outcomes=Outcomes(
                first_outcome,
                np.where(staying, len(leaders), self._group[original.successor[rows]]),
                original.probability[rows],
            ),
            outcome_reward=None,
            start=np.zeros(len(leaders) + 1),
            goals=np.zeros(len(leaders) + 1, bool),
        )

    def expand(self, values: Floats, q: Floats, choice: Ints) -> tuple[Floats, Floats, Ints]:
        """The answer for the original model. Inside a loop, the policy walks to the state that leaves it."""
        original = self.original
        if self.model is original:
            return values, q, choice
        taken = self._pairs[choice[choice >= 0]]
        taken = taken[~self._inside[taken]]
        expanded = first_flagged(self._inside, original.first_pair)
        expanded[original.pair_state[taken]] = taken
        leaving = np.zeros(len(expanded), bool)
        leaving[original.pair_state[taken]] = True
        routed = route(original, leaving, self._inside)
        values = values[self._group]
        return values, Bellman(original, 1)(values).q, np.where(routed >= 0, routed, expanded)
