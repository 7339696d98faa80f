"""End components as single states. Where moving within one is free, all its states are worth the same."""

from dataclasses import replace

import numpy as np

from spec_rl.numerics import Flags, Floats, Ints, distinct, first_flagged, offsets, route, spread
from spec_rl.problem import Model


class Collapsed:
    """The model with each component as one state, which gains the choice of staying in it for ever."""

    def __init__(self, original: Model, label: Ints, inside: Flags, worth: Floats | float = 0.0) -> None:
        """`worth` is that of staying, for each of the original states."""
        self.original, self.inside, size = original, inside, len(label)
        leader = np.full(size, size)
        np.minimum.at(leader, label[label >= 0], np.flatnonzero(label >= 0))
        leaders, self.group = distinct(np.where(label >= 0, leader[label], np.arange(size)), size)
        loops, kept = np.flatnonzero(inside), np.flatnonzero(~inside)

        # A component's own pairs make way for one that leads to an extra terminal state, under its first one's name.
        pairs = np.append(kept, loops[np.unique(self.group[original.pair_state[loops]], return_index=True)[1]])
        owner = self.group[original.pair_state[pairs]]
        self.pairs = pairs[np.argsort(owner, kind="stable")]
        """The original pair for each of the model's."""
        self.stays = inside[self.pairs]
        bare = replace(original, outcome_reward=None)
        model = bare.with_pairs(self.pairs, offsets(np.bincount(owner, minlength=len(leaders) + 1)))
        outcomes = model.outcomes.unshared
        successor = np.where(spread(self.stays, outcomes.first), len(leaders), self.group[outcomes.successor])
        self.model = replace(
            model,
            states=original.states.take(np.append(leaders, 0)),
            reward=np.where(self.stays, np.broadcast_to(worth, size)[original.pair_state[self.pairs]], model.reward),
            outcomes=replace(outcomes, successor=successor),
            start=np.zeros(len(leaders) + 1),
            goals=np.zeros(len(leaders) + 1, bool),
        )

    def original_choice(self, choice: Ints) -> Ints:
        """Inside a component, the policy walks to the state that leaves it."""
        original, taken = self.original, self.pairs[choice[choice >= 0]]
        taken = taken[~self.inside[taken]]
        expanded, leaving = first_flagged(self.inside, original.first_pair), np.zeros(len(self.group), bool)
        expanded[original.pair_state[taken]], leaving[original.pair_state[taken]] = taken, True
        routed = route(original, leaving, self.inside)
        return np.where(routed >= 0, routed, expanded)
