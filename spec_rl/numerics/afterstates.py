"""A row of outcomes that pairs share, as a state of its own: where one stands after acting and before chance does."""

import numpy as np

from spec_rl.problem import Model, Names, Outcomes
from spec_rl.problem.arrays import padded


def to_afterstates(outcomes: Outcomes, states: int) -> Outcomes:
    """Each pair leads for certain to its row, numbered after the states."""
    assert outcomes.row is not None
    return Outcomes(np.arange(len(outcomes.row) + 1, dtype=np.int32), states + outcomes.row, np.ones(len(outcomes.row)))


def with_afterstates(model: Model) -> Model:
    """The model in which every step takes two, with nothing shared. States and pairs keep their numbers."""
    rows, halfway = model.outcomes, to_afterstates(model.outcomes, len(model.states))
    states, pairs = (len(items) + len(rows.first) - 1 for items in (model.states, model.reward))
    return Model(
        states=Names.numbered(states),
        actions=model.actions,
        first_pair=np.append(model.first_pair[:-1], np.arange(len(model.reward), pairs + 1)),
        pair_action=padded(model.pair_action, pairs, 0),
        reward=padded(model.reward, pairs, 0),
        outcomes=Outcomes(
            np.append(halfway.first[:-1], len(model.reward) + rows.first),
            np.append(halfway.successor, rows.successor),
            np.append(halfway.probability, rows.probability),
        ),
        start=padded(model.start, states, 0),
        goals=padded(model.goals, states, False),
    )
