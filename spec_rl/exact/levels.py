"""A proof at discount 1 for models in which tied actions can dawdle for longer than any margin could cover."""

import numpy as np

from spec_rl.exact.collapse import Collapsed
from spec_rl.exact.componentwise import Hint, solve_componentwise
from spec_rl.exact.record import Record
from spec_rl.exact.tolerance import Answer, Tolerance
from spec_rl.numerics import Bellman, end_components, magnitude
from spec_rl.problem import Model, Policy

GRAIN = 2e-5
"""The height of a level, as a share of the tolerance."""


def proven_by_levels(model: Model, answer: Answer, tolerance: Tolerance, record: Record) -> Answer:
    """Dawdling happens among states of nearly one value. Let the process jump freely among those, and each such level
    is one state: a model that is quick to prove, and whose optimum can only be higher.
    """
    size = magnitude(answer.values)
    if model.reward.min() < 0 < model.reward.max() or not 0 < size < np.inf:
        return answer
    level = np.unique(np.ceil(answer.values / (GRAIN * tolerance.aim(size))), return_inverse=True)[1]
    levels = Collapsed(model, np.where(model.terminal, -1, level), np.zeros(len(model.reward), bool))
    looping, inside = end_components(levels.model, levels.model.reward >= 0)
    if levels.model.reward[inside].any():
        return answer
    # In a regular model only policies that end count, so staying in a loop need not tempt.
    merged = Collapsed(levels.model, looping, inside, -2 * size)
    group, values = merged.group[levels.group], np.zeros(len(merged.model.states))
    values[group] = answer.values
    hint, half = Hint(choice=Bellman(merged.model, 1)(values).choice, regular=True), tolerance._replace(share=0.4)
    ceiling = solve_componentwise(merged.model, 1, half, record, hint)
    followed = model.select(Policy.choosing(model, answer.choice).probability > 0)
    floor = solve_componentwise(followed, 1, half, record, Hint(choice=followed.first_pair[:-1], regular=True))
    errors = np.maximum(
        (ceiling.values + ceiling.errors)[group] - answer.values, answer.values - floor.values + floor.errors
    )
    return answer._replace(bound=float(errors.max()), errors=errors)
