"""Sweeps in place, nearest to the best states first: the fastest method when value has to travel far."""

import math
from collections.abc import Callable

import numpy as np

from spec_rl.exact.record import Record
from spec_rl.exact.sweeps import PolicySweeps
from spec_rl.numerics import (
    MACHINE_EPSILON,
    Backup,
    Bellman,
    Flags,
    Floats,
    Graph,
    Ints,
    Kernel,
    Rows,
    magnitude,
    read_only,
    sort_order,
)

SWEEPS_PER_ROUND = 12
FIRST_SWEEPS = 1_500


def gauss_seidel(
    bellman: Bellman, values: Floats, targets: Flags, shortfall: Callable[[Backup], float], record: Record
) -> Floats:
    """Raise pessimistic values until the `shortfall` is at most 1, or a direct solve would have been cheaper."""
    graph = Graph.of(bellman.model)
    distance = graph.reversed().distances(targets)
    order = sort_order(np.where(distance < 0, len(distance), distance))
    values, done = _sweep_in_order(bellman, values, order, FIRST_SWEEPS, shortfall, record)
    if done:
        return values
    # Where the process cannot turn back, its components give an order in which each is swept after all that it needs.
    component = graph.components()[order]
    order = order[sort_order(component)]
    return _sweep_in_order(bellman, values, order, 15 * int(len(values) ** 0.5), shortfall, record)[0]


def _sweep_in_order(
    bellman: Bellman, values: Floats, order: Ints, budget: int, shortfall: Callable[[Backup], float], record: Record
) -> tuple[Floats, bool]:
    rows, position = _reordered(bellman, order)
    sweeps, q = PolicySweeps(rows, 1.0), np.zeros(len(rows.reward))
    choice = np.empty(len(order), np.int32)
    values, next_test, length = values[order], math.inf, SWEEPS_PER_ROUND
    while budget > 0:
        backup = Bellman.in_place(rows, values, q, choice)
        record.add("backup")
        change = max(backup.high, -backup.low)
        if change <= next_test:
            missing = shortfall(bellman(values[position]))
            if missing <= 1 or change <= 4 * MACHINE_EPSILON * backup.size:
                return values[position], True
            next_test = change / min(missing, 1e3)
        steady = np.count_nonzero(choice != sweeps.policy.pair) < len(choice) / 200
        length = min(length + SWEEPS_PER_ROUND // 2, 4 * SWEEPS_PER_ROUND) if steady else SWEEPS_PER_ROUND
        sweeps.follow(choice)
        for _ in range(length - 2):
            sweeps.sweep(values, values)
        _extrapolate(sweeps, values)
        record.add("sweep", length)
        budget -= length
    return values[position], False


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


def _reordered(bellman: Bellman, order: Ints) -> tuple[Rows, Ints]:
    """The model's rows in a new order, with the discount folded in; and each state's new position."""
    position = np.empty(len(order), np.uint32)
    position[order] = np.arange(len(order))
    moved = Rows._make(np.empty_like(array) for array in bellman.rows)
    _reorder.sized(2 * len(moved.successor))(bellman.rows, bellman.discount, order, position, moved)
    return Rows(*map(read_only, moved)), position


@Kernel
def _reorder(rows: Rows, discount: float, order: Ints, position: Ints, moved: Rows) -> None:
    """A pair that may stay put is repeated until it moves, which solves that loop in one step."""
    pairs = outcomes = 0
    moved.first_pair[0] = moved.first_outcome[0] = 0
    for place in range(len(order)):
        state = order[place]
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            leaves = 1.0
            for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
                leaves -= discount * rows.probability[outcome] * (rows.successor[outcome] == state)
            repeats = 1 / max(leaves, MACHINE_EPSILON)
            for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
                moved.successor[outcomes] = position[rows.successor[outcome]]
                moved.probability[outcomes] = discount * rows.probability[outcome] * repeats
                outcomes += rows.successor[outcome] != state
            moved.reward[pairs] = rows.reward[pair] * repeats
            pairs += 1
            moved.first_outcome[pairs] = outcomes
        moved.first_pair[place + 1] = pairs
