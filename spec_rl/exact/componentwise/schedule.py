"""Splitting a model into runs of states with no cycle, and blocks with some."""

import math
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from spec_rl.exact.componentwise.cyclic import Cyclic, Hint
from spec_rl.exact.componentwise.iteration import IrregularError
from spec_rl.exact.componentwise.table import Table, solve_acyclic
from spec_rl.exact.record import Record
from spec_rl.exact.tolerance import Answer, Tolerance
from spec_rl.numerics import Bellman, Graph, Ints, Rows, offsets
from spec_rl.numerics.afterstates import with_afterstates
from spec_rl.problem import Model

LARGE_COMPONENT = 1_000
BLOCK_STATES = 20_000
"""Smaller components are solved together up to this many states, since each block has a fixed cost."""


def solve_componentwise(model: Model, discount: float, tolerance: Tolerance, record: Record, hint: Hint) -> Answer:
    leak, size = float(1 - Decimal(repr(discount))), len(model.states)
    if model.outcomes.row is None:
        table = _solved(model, discount, leak, tolerance, record, hint)
    else:
        half = math.sqrt(discount)
        table = _solved(with_afterstates(model), half, leak / (1 + half), tolerance, record, Hint(regular=hint.regular))
    values, errors = table.values[:size], table.errors[:size]
    choice = table.choice[:size]
    acting = choice >= 0
    q = values[acting] if np.count_nonzero(acting) == len(model.reward) else Bellman(model, discount)(values).q
    return Answer(values, q, choice, float(errors.max()), errors)


def _solved(model: Model, discount: float, leak: float, tolerance: Tolerance, record: Record, hint: Hint) -> Table:
    size, (order, first, place) = len(model.states), Graph.of(model).components()
    values, errors, choice = np.zeros(size), np.zeros(size), np.full(size, -1, np.int32)
    table = Table(Rows.of(model), discount, leak, values, errors, choice, place, np.zeros(size, np.uint32))
    blocks, acting, done = list(_blocks(first)), ~model.terminal, 0
    cyclic = sum(first[stop] - first[start] for start, stop in blocks)
    record.add("component", len(first) - 1)
    for start, stop in [*blocks, (-1, -1)]:
        begin, end = int(first[start]), int(first[stop])
        if not solve_acyclic(table, order[done:begin]):
            if not hint.regular:
                raise IrregularError
            return table._replace(errors=errors + math.inf)  # a value is too large to hold
        if begin < end:
            # The blocks' errors may add up, so they share the tolerance.
            share = tolerance.share * ((end - begin) / cyclic + 1 / len(blocks)) / 2
            states, runs = order[begin:end], first[start : stop + 1] - begin
            if not (acts := acting.take(states)).all():
                states, runs = states[acts], offsets(acts)[runs].astype(np.int32)
            Cyclic(table, states, runs, hint, tolerance._replace(share=share), record).solve()
        done = end
    return table


def _blocks(first: Ints) -> Iterator[tuple[int, int]]:
    """Ranges of the components that between them hold every one of more than one state."""
    cyclic = np.flatnonzero(np.diff(first) > 1)
    begins, ends = first[cyclic], first[cyclic + 1]
    large, index = np.append(np.flatnonzero(ends - begins >= LARGE_COMPONENT), len(cyclic)), 0
    while index < len(cyclic):
        stop = min(np.searchsorted(ends, begins[index] + BLOCK_STATES, "right"), large[np.searchsorted(large, index)])
        stop = max(int(stop), index + 1)
        yield int(cyclic[index]), int(cyclic[stop - 1]) + 1
        index = stop
