"""How much each pair gains over given values, with a limit on the rounding in that figure."""

from typing import NamedTuple

import numpy as np

from spec_rl.numerics import Floats, Kernel, Rows, in_parallel, read_only


class Block(NamedTuple):
    """States, numbered among themselves. Discount and exits are a `leak`, and what the exits are worth is reward."""

    rows: Rows
    leak: Floats
    rounding: float
    """A limit on the error of a sum over one row, as a share of its terms' sizes."""

    def paying(self, reward: Floats) -> "Block":
        return self._replace(rows=self.rows._replace(reward=read_only(reward)))


def advantages(block: Block, values: Floats, margin: Floats | None = None) -> tuple[Floats, Floats]:
    """Summing differences of values keeps the rounding near 0 where the values are flat, however long episodes are.

    The second figure is the slack: that rounding, plus the state's `margin`.
    """
    advantage, slack, rows = np.empty(len(block.leak)), np.empty(len(block.leak)), block.rows
    margin = np.zeros(len(values)) if margin is None else margin
    in_parallel(
        _advantages, rows.first_pair, len(rows.successor) + 2 * len(slack), block, values, margin, advantage, slack
    )
    return advantage, slack


def advantage_of(block: Block, state: int, pair: int, values: Floats) -> tuple[float, float]:
    rows, lost = block.rows, block.leak[pair] * values[state]
    gain, size = rows.reward[pair] - lost, abs(rows.reward[pair]) + abs(lost)
    for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
        rise = rows.probability[outcome] * (values[rows.successor[outcome]] - values[state])
        gain, size = gain + rise, size + abs(rise)
    return gain, block.rounding * size


@Kernel
def _advantages(
    low: int, high: int, block: Block, values: Floats, margin: Floats, advantage: Floats, slack: Floats
) -> None:
    for state in range(max(low, 0), high):
        for pair in range(block.rows.first_pair[state], block.rows.first_pair[state + 1]):
            advantage[pair], rounding = advantage_of(block, state, pair, values)
            slack[pair] = rounding + margin[state]
