"""Sweeps in place, nearest to the exits first: the fastest method for a wide block across which value must travel."""

import math

import numpy as np

from spec_rl.exact.advantages import Block, advantage_of
from spec_rl.exact.componentwise.proofs import Solved
from spec_rl.exact.record import Record
from spec_rl.exact.sweeps import PolicySweeps
from spec_rl.exact.tolerance import Tolerance, smallest
from spec_rl.numerics import MACHINE_EPSILON, Bellman, Floats, Ints, Kernel, in_parallel, magnitude, signed

SWEEPS_PER_ROUND = 12
UNKNOWN_REACH = 1_000
"""With no bound to go by, a change is taken to go on this many times."""


def gauss_seidel(block: Block, values: Floats, patience: range, tolerance: Tolerance, record: Record) -> Solved:
    """Raise pessimistic values until they are close enough, or `patience` runs out, or clearly would."""
    rows = block.rows
    sweeps, q, choice = PolicySweeps(rows, 1.0), np.zeros(len(rows.reward)), np.empty(len(values), np.int32)
    length, done, last_change, reach = SWEEPS_PER_ROUND, 0, math.inf, 1.0
    while True:
        backup = Bellman.in_place(rows, values, q, choice)
        record.add("backup")
        change, steady = (
            max(backup.high, -backup.low),
            np.count_nonzero(choice != sweeps.policy.pair) < len(choice) / 200,
        )
        aim = tolerance.aim(smallest(values, choice), 1000 * block.rounding * backup.size)
        foreseen = change * min(change / last_change, 1) ** (patience.stop / length)
        over = done > patience.stop or (done > patience.start and steady and foreseen * UNKNOWN_REACH > aim)
        if over or change * reach <= aim or change <= 4 * MACHINE_EPSILON * backup.size:
            solved = _bracketed(block, values, choice)
            doubt = solved.bound if solved.bound < math.inf else UNKNOWN_REACH * change
            if over or doubt <= aim or change <= 4 * MACHINE_EPSILON * backup.size:
                return solved
            reach = doubt / change
        length = min(length + SWEEPS_PER_ROUND // 2, 4 * SWEEPS_PER_ROUND) if steady else SWEEPS_PER_ROUND
        sweeps.follow(choice, choice)
        for _ in range(length - 2):
            sweeps.sweep(values, values)
        _extrapolate(sweeps, values)
        record.add("sweep", length)
        done, last_change = done + length, change


def _extrapolate(sweeps: PolicySweeps, values: Floats) -> None:
    """Two more sweeps. If every change shrank by at least some ratio, all later ones will, so add their sum now."""
    first = values.copy()
    sweeps.sweep(values, values)
    second = values.copy()
    sweeps.sweep(values, values)
    earlier, later = second - first, values - second
    moving = earlier > 1000 * MACHINE_EPSILON * magnitude(values)
    if moving.any() and 0 < (shrink := float((later[moving] / earlier[moving]).min())) < 1:
        values += later * (shrink / (1 - shrink))


def _bracketed(block: Block, values: Floats, choice: Ints) -> Solved:
    """Values that no pair can beat lie above the optimum, and those that a policy can keep up lie below it.

    If every pair leaks, adding `c` to the values takes `c * leak` from its advantage (MacQueen, 1966). If every pair
    costs, dividing them by `1 + c` takes `c * cost`; and likewise if every pair pays.
    """
    reward, choice = block.rows.reward, choice.copy()
    if block.leak.min() > 0:
        low, high = _ratios(block, values, block.leak, choice)
        shift = min(max(low, 0), high)
        values = values + shift
        return Solved(values, choice, max(high - shift, shift - low) + MACHINE_EPSILON * np.abs(values))
    share = math.inf
    if reward.max() < 0 or reward.min() > 0:
        share = max(map(abs, _ratios(block, values, np.abs(reward), choice)))
    errors = np.abs(values) * (share / (1 - share)) if share < 1 else np.full(len(values), math.inf)
    return Solved(values, choice, errors)


def _ratios(block: Block, values: Floats, unit: Floats, choice: Ints) -> tuple[float, float]:
    """The least and the greatest of the states' best advantages, each in its pair's unit; and those pairs."""
    work = len(block.rows.successor) + 3 * len(unit)
    lows, highs = zip(*in_parallel(_best_ratios, block.rows.first_pair, work, block, values, unit, choice))
    return min(lows), max(highs)


@Kernel
def _best_ratios(begin: int, end: int, block: Block, values: Floats, unit: Floats, choice: Ints) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for state in range(max(begin, 0), end):
        best = -math.inf
        for pair in range(block.rows.first_pair[state], block.rows.first_pair[state + 1]):
            gain, slack = advantage_of(block, state, pair, values)
            scale = 1 / unit[pair]
            choice[state] = signed(pair) if (gain - slack) * scale > best else choice[state]
            best, high = max(best, (gain - slack) * scale), max(high, (gain + slack) * scale)
        low = min(low, best)
    return low, high
