"""Bounds on how far a block's best policy found is from the optimum, the cheapest first."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spec_rl.exact.advantages import Block, advantages
from spec_rl.exact.componentwise.iteration import NOISE, Evaluated, Iteration
from spec_rl.exact.precise import solve_precisely
from spec_rl.numerics import MACHINE_EPSILON, Floats, Ints, Kernel, per_run

LEAST_MARGIN = 1e-280
RAISING_SWEEPS = 12
FINE = 1e-7 * MACHINE_EPSILON


class Solved(NamedTuple):
    values: Floats
    choice: Ints
    errors: Floats
    """How far each value may be from the optimum, and from what the choice earns."""

    @property
    def bound(self) -> float:
        bound = float(self.errors.max())
        return bound if bound >= 0 else math.inf


def proofs(iteration: Iteration, best: Evaluated, aim: float) -> Iterator[Solved]:
    block, sizes = iteration.block, np.abs(best.values)
    if not block.rows.reward.any():
        yield Solved(best.values, best.choice, sizes)
    elif best.system.rounding == math.inf or iteration.has_choices:
        yield Solved(best.values, best.choice, np.full(len(sizes), math.inf))
    else:
        yield Solved(best.values, best.choice, _own_error(block, best))
    if iteration.has_choices and best.system.rounding < math.inf:
        yield from _by_sweeps(block, best)
        yield from _bracketed(iteration, best, NOISE * sizes + LEAST_MARGIN, aim)
    for margin in (FINE * sizes, np.full(len(sizes), 1e3 * FINE * sizes.max())):
        yield from _bracketed(iteration, best, margin + LEAST_MARGIN, 1e3 * aim)
    low, high = block.rows.reward.min(), block.rows.reward.max()
    if low > 0 or high < 0:
        yield from _nearby_model(iteration, best)
    if (low >= 0 or high < 0 or iteration.regular) and (precise := solve_precisely(block, best.choice, average=False)):
        yield Solved(*precise)


def _own_error(block: Block, policy: Evaluated) -> Floats:
    """Elimination's, which needs no residual."""
    reward = block.rows.reward.take(policy.choice)
    sizes = policy.system.totals(np.abs(reward)) if reward.min() < 0 < reward.max() else np.abs(policy.values)
    return (policy.system.rounding + 2 * len(sizes) * block.rounding) * sizes


def _by_sweeps(block: Block, best: Evaluated) -> Iterator[Solved]:
    """Values that no pair can keep up lie above the optimum. Where episodes loop little, sweeps soon find some."""
    ceiling, run = best.values.copy(), _raise.sized(2 * len(block.rows.successor) + 3 * len(block.leak))
    raised: list[int] = []
    while len(raised) < RAISING_SWEEPS and (len(raised) < 2 or raised[-1] < 0.97 * raised[-2]):
        # The first sweep's margins soak up what later ones bring round the loops.
        raised.append(run(block, ceiling, NOISE * 3.0 ** (1 - len(raised))))
        if not raised[-1]:
            yield Solved(best.values, best.choice, np.maximum(ceiling - best.values, _own_error(block, best)))
            return


@Kernel
def _raise(block: Block, ceiling: Floats, margin: float) -> int:
    rows, raised = block.rows, 0
    for state in range(len(ceiling)):
        top, size = -math.inf, abs(ceiling[state])
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            value, terms = rows.reward[pair], abs(rows.reward[pair])
            for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
                term = rows.probability[outcome] * ceiling[rows.successor[outcome]]
                value, terms = value + term, terms + abs(term)
            top = max(top, value + block.rounding * terms + LEAST_MARGIN)
        if top > ceiling[state]:
            raised, ceiling[state] = raised + 1, top + margin * (size + LEAST_MARGIN / MACHINE_EPSILON)
    return raised


def _bracketed(iteration: Iteration, best: Evaluated, margin: Floats, most: float) -> Iterator[Solved]:
    """The error of some values is itself a total: of each step's advantage over them. Solve for it with the advantages
    moved up, and down, by their slack. A correction that no pair can keep up lies above the optimum, and one that a
    policy can beat lies below it.
    """
    block, values = iteration.block, best.values
    advantage, slack = advantages(block, values, margin)
    high, low = block.paying(advantage + slack), block.paying(advantage - slack)
    middle, reach = _correction(best, advantage, slack)
    greediest = iteration.improved(best._replace(values=middle + reach), advantage + 2 * slack, margin / 2, most)
    gain, doubt = advantages(high, greediest.values)
    if not (gain + doubt < 0).all():
        return
    for policy in (best,) if greediest.choice is best.choice else (best, greediest):
        if policy is greediest:
            middle, reach = _correction(greediest, advantage, slack)
        gain, doubt = advantages(low, middle - reach)
        if (gain > doubt).take(policy.choice).all():
            refined = values + middle
            errors = np.maximum(greediest.values - middle, reach) + MACHINE_EPSILON * (np.abs(refined) + np.abs(middle))
            yield Solved(refined, policy.choice, errors)


def _correction(policy: Evaluated, advantage: Floats, slack: Floats) -> tuple[Floats, Floats]:
    return policy.system.totals(advantage.take(policy.choice)), 2 * policy.system.totals(slack.take(policy.choice))


def _nearby_model(iteration: Iteration, best: Evaluated) -> Iterator[Solved]:
    """For episodes too long to add a margin to each step. Values with a correction are exactly optimal for rows that
    are each off by a small share, and totals of one sign are then off by at most twice the sum of those shares.
    """
    block = iteration.block
    for _ in range(3):
        advantage, slack = advantages(block, best.values)
        corrected = best._replace(values=best.system.totals(advantage.take(best.choice)))
        corrected = iteration.improved(corrected, advantage)
        gain, doubt = advantages(block.paying(advantage), corrected.values)
        gain[corrected.choice] = np.abs(gain[corrected.choice])
        size = np.maximum(np.abs(block.rows.reward), (slack - doubt) / block.rounding)
        share = 4 * per_run(np.maximum, (gain + doubt + slack) / size, block.rows.first_pair).sum()
        best = corrected._replace(values=best.values + corrected.values)
        if share < 0.1:
            yield Solved(best.values, best.choice, (share + MACHINE_EPSILON) * np.abs(best.values))
