"""The last resort for a small block: policy iteration with as many digits as its rarest paths need.

Where episodes take 1e30 steps, a choice that doubles a value may not show in any of its first thirty digits.
"""

from collections.abc import Iterator
from decimal import Context, Decimal, localcontext
from itertools import islice
from typing import NamedTuple

import numpy as np

from spec_rl.exact.advantages import Block
from spec_rl.numerics import Floats, Ints, magnitude, per_run

MOST_WORK = 3_000_000
"""In steps on numbers of a few hundred digits, which is some seconds."""


class GivenUpError(Exception):
    pass


class Row(NamedTuple):
    reward: Decimal
    leak: Decimal
    chances: dict[int, Decimal]


class Precise(NamedTuple):
    figures: Floats
    choice: Ints
    errors: Floats


def solve_precisely(block: Block, choice: Ints, average: bool) -> Precise | None:
    """The best totals or gains, from a policy that ends. For totals, no free loop may be worth staying in.

    The only error left is that of the block's own figures, each row of which may move the answer by a tiny share.
    """
    rows, size = block.rows, len(choice)
    first = rows.first_outcome[rows.first_pair].astype(int)
    # No path is rarer than the product of each state's least chance, so no mean time is longer than its inverse.
    rarity = -np.log10(per_run(np.minimum, rows.probability, first, 1)).sum() - np.log10(
        block.leak.min(where=block.leak > 0, initial=1)
    )
    digits = int(rarity) + 10
    budget = MOST_WORK / (1 + (digits / 100) ** 2)
    if 20 * len(rows.successor) > budget:
        return None
    scale = magnitude(rows.reward)
    with localcontext(Context(prec=3 * digits + 100)):
        # The gain is the limit of the discounted value, times the leak.
        impatience = Decimal(10) ** -(2 * digits + 40) * average
        lead = Decimal(scale) * Decimal(10) ** -(2 * digits + 30)
        try:
            values, choice = _optimum(block, impatience, choice, lead, iter(range(int(budget))))
        except (GivenUpError, StopIteration):
            return None
        left = lead * 10**digits
        found = (value * impatience if average else value for value in values)
        figures = np.array([float(figure) if abs(figure) > left else 0.0 for figure in found])
    sizes = np.abs(figures)
    if rows.reward.min() < 0 < rows.reward.max():
        if (gross := solve_precisely(block.paying(np.abs(rows.reward)), choice, average)) is None:
            return None
        sizes = gross.figures + gross.errors
    return Precise(figures, choice, np.full(size, 2 * float(left)) + 4 * size * block.rounding * sizes)


def _optimum(
    block: Block, impatience: Decimal, choice: Ints, lead: Decimal, steps: Iterator[int]
) -> tuple[list[Decimal], Ints]:
    pairs, first_pair = (
        [_row(block, pair, impatience) for pair in range(len(block.leak))],
        block.rows.first_pair.tolist(),
    )
    ending = Row(Decimal(0), Decimal(1), {})
    for _ in islice(steps, 0, None, 2 * len(block.rows.successor) + 1):
        values, better = (
            _totals([pairs[pair] if pair >= 0 else ending for pair in choice.tolist()], steps),
            choice.copy(),
        )
        for state, value in enumerate(values):
            to_beat = value + lead
            for pair in range(first_pair[state], first_pair[state + 1]):
                if (q := _ahead(pairs[pair], values)) > to_beat:
                    to_beat, better[state] = q, pair
        if (better == choice).all():
            return values, choice
        choice = better
    raise GivenUpError


def _row(block: Block, pair: int, impatience: Decimal) -> Row:
    rows, chances = block.rows, dict[int, Decimal]()
    for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
        successor = int(rows.successor[outcome])
        chances[successor] = chances.get(successor, 0) + Decimal(rows.probability[outcome])
    return _normalised(Decimal(rows.reward[pair]), Decimal(block.leak[pair]) + impatience, chances)


def _normalised(reward: Decimal, leak: Decimal, chances: dict[int, Decimal]) -> Row:
    if not (whole := leak + sum(chances.values())):
        raise GivenUpError
    return Row(reward / whole, leak / whole, {state: chance / whole for state, chance in chances.items()})


def _ahead(row: Row, values: list[Decimal]) -> Decimal:
    return row.reward + sum(chance * values[state] for state, chance in row.chances.items())


def _totals(chain: list[Row], steps: Iterator[int]) -> list[Decimal]:
    """By eliminating the states in turn."""
    for state, (reward, leak, chances) in enumerate(chain):
        chances = dict(chances)
        while (earlier := min(chances, default=state)) < state:
            share, through = chances.pop(earlier), chain[earlier]
            reward, leak = reward + share * through.reward, leak + share * through.leak
            for later, chance in [*through.chances.items(), (state, Decimal(0))]:
                chances[later] = chances.get(later, 0) + share * chance
                next(steps)
        chances.pop(state, None)
        chain[state] = _normalised(reward, leak, chances)
    values = [Decimal(0)] * len(chain)
    for state in reversed(range(len(chain))):
        values[state] = _ahead(chain[state], values)
    return values
