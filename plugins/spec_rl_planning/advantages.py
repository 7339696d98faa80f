"""How much each pair gains over given values, with a limit on the rounding in that figure."""

import numpy as np

from spec_rl import Model
from spec_rl.numerics import EPSILON, Floats, Kernel, Rows, in_parallel, signed


def advantages(model: Model, reward: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Summing differences of values keeps the rounding near 0 where the values are flat, however long episodes are."""
    advantage, slack = np.empty(len(reward)), np.empty(len(reward))
    rows = Rows.of(model.with_reward(reward))
    in_parallel(_advantages, model.first_pair, 3 * len(model.successor), rows, values, advantage, slack)
    return advantage, slack


@Kernel
def _advantages(low: int, high: int, rows: Rows, values: Floats, advantage: Floats, slack: Floats) -> None:
    for state in range(low, high):
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            first, last = signed(rows.first_outcome[pair]), signed(rows.first_outcome[pair + 1])
            gain, size = rows.reward[pair], abs(rows.reward[pair])
            for outcome in range(first, last):
                rise = rows.probability[outcome] * (values[rows.successor[outcome]] - values[state])
                gain, size = gain + rise, size + abs(rise)
            advantage[pair], slack[pair] = gain, (2 * (last - first) + 6) * EPSILON * size
