"""From Q-values to a policy that works."""

import math
from collections.abc import Iterable

import numpy as np

from spec_rl.numerics.afterstates import with_afterstates
from spec_rl.numerics.bellman import Rows
from spec_rl.numerics.graph import Graph, endings
from spec_rl.numerics.kernels import Kernel
from spec_rl.problem import Choices, Model
from spec_rl.problem.arrays import MACHINE_EPSILON, Flags, Floats, Ints, first_largest, padded, spread


def greedy(choices: Choices, q: Floats) -> Ints:
    """Each state's first pair with the highest known Q-value, or -1."""
    return first_largest(q, choices.first_pair)


def route(model: Model, targets: Flags, allowed: Flags | None = None) -> Ints:
    """For each state, an allowed pair that leads toward the targets; -1 on a target, or where there is none."""
    if model.outcomes.row is not None:
        halved = with_afterstates(model)
        allowed = None if allowed is None else padded(allowed, len(halved.reward), True)
        return route(halved, padded(targets, len(halved.states), False), allowed)[: len(targets)]
    return descend(Rows.of(model), Graph.of(model, allowed).reversed().distances(targets), allowed)


def descend(rows: Rows, distance: Ints, allowed: Flags | None = None) -> Ints:
    """Of each state's allowed pairs that may step closer, the one that ends up closest on average."""
    choice = np.full(len(distance), -1, np.int32)
    allowed = np.ones(len(rows.reward), bool) if allowed is None else allowed
    _descend.sized(2 * len(rows.successor))(rows, allowed, distance, choice)
    return choice


@Kernel
def _descend(rows: Rows, allowed: Flags, distance: Ints, choice: Ints) -> None:
    for state in range(len(distance)):
        shortest = math.inf
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            if allowed[pair] and distance[state] > 0:
                mean, closer = 0.0, False
                for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
                    away = distance[rows.successor[outcome]]
                    closer |= 0 <= away < distance[state]
                    mean += rows.probability[outcome] * (away if away >= 0 else len(distance))
                if closer and mean < shortest:
                    shortest, choice[state] = mean, pair


def toward_the_end(model: Model, q: Floats, choice: Ints, floors: Iterable[Floats] = ()) -> Ints:
    """Break the ties of a greedy `choice` toward an ending, so that it loops for ever only where that is best.

    Ties are those within rounding. States that still never end may use any pair above each of `floors` in turn.
    """
    ends = endings(model)
    if not ends.any() or not model.has_choices:
        return choice
    best = np.append(q, 0.0)[choice]
    allowed = q >= spread(best - 8 * MACHINE_EPSILON * np.abs(best), model.first_pair)
    floors = iter(floors)
    while True:
        routed = route(model, ends, allowed)
        choice, ends = np.where(routed >= 0, routed, choice), ends | (routed >= 0)
        if ends.all() or (floor := next(floors, None)) is None:
            return choice
        allowed = q >= spread(floor, model.first_pair)
