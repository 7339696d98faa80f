"""How far the stored model may be from the one that was written."""

import numpy as np

from spec_rl.numerics import Floats
from spec_rl.problem import Model


def doubt_per_step(model: Model, values: Floats) -> Floats:
    """The most that this may add to each pair's Q-value."""
    doubt = np.zeros(len(model.reward)) if model.reward_error is None else model.reward_error
    reach = span(values) + (0 if model.final_value is None else span(model.final_value))
    return doubt if model.misplaced is None else doubt + model.misplaced * reach


def span(values: Floats) -> float:
    """From the least to the greatest value, or to an ending's 0."""
    return float(np.fmax.reduce(values, None, initial=0.0) - np.fmin.reduce(values, None, initial=0.0))
