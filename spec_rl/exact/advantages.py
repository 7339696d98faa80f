"""How much each pair gains over given values, with a limit on the rounding in that figure."""

import math

import numpy as np

from spec_rl.numerics import MACHINE_EPSILON, Floats, Kernel, Rows, in_parallel, magnitude, signed
from spec_rl.problem import Model

GRAIN = 2.0**-48
"""The step by which a ceiling rises, as a share of the largest value."""
MOST_SWEEPS = 20_000


def advantages(model: Model, reward: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Summing differences of values keeps the rounding near 0 where the values are flat, however long episodes are."""
    advantage, slack = np.empty(len(reward)), np.empty(len(reward))
    rows = Rows.of(model.with_reward(reward))
    in_parallel(_advantages, model.first_pair, 3 * len(model.successor), rows, values, advantage, slack)
    return advantage, slack


def raised_ceiling(model: Model, values: Floats) -> Floats | None:
    """Raise values until no pair gains on them, which puts them above the optimum if all rewards have one sign.

    This works where tied actions can dawdle for longer than any linear solve could count: there it becomes level.
    """
    if model.reward.min() < 0 < model.reward.max() or not 0 < magnitude(values) < math.inf:
        return None
    grain = GRAIN * 2.0 ** math.ceil(math.log2(magnitude(values)))
    ceiling, rows = np.ceil(values / grain) * grain, Rows.of(model)
    for sweep in range(MOST_SWEEPS):
        if not _raise.sized(3 * len(model.successor))(rows, ceiling, grain, sweep % 2 == 1):
            return ceiling
    return None


def advantage_of(rows: Rows, state: int, pair: int, values: Floats) -> tuple[float, float]:
    first, last = rows.first_outcome[pair], rows.first_outcome[pair + 1]
    gain, size = rows.reward[pair], abs(rows.reward[pair])
    for outcome in range(first, last):
        rise = rows.probability[outcome] * (values[rows.successor[outcome]] - values[state])
        gain, size = gain + rise, size + abs(rise)
    return gain, (2 * (signed(last) - signed(first)) + 6) * MACHINE_EPSILON * size


@Kernel
def _advantages(low: int, high: int, rows: Rows, values: Floats, advantage: Floats, slack: Floats) -> None:
    for state in range(low, high):
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            advantage[pair], slack[pair] = advantage_of(rows, state, pair, values)


@Kernel
def _raise(rows: Rows, ceiling: Floats, grain: float, backward: bool) -> int:
    raised = 0
    for place in range(len(ceiling)):
        state = len(ceiling) - 1 - place if backward else place
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            gain, slack = advantage_of(rows, state, pair, ceiling)
            if gain + slack > 0:
                ceiling[state] += grain * max(math.floor(gain / grain + 0.5), 1)
                raised += 1
    return raised
