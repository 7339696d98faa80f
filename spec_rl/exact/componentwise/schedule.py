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
from spec_rl.numerics import Bellman, Graph, Ints, Rows
from spec_rl.numerics.afterstates import with_afterstates
from spec_rl.problem import Model

LARGE_COMPONENT = 1_000
BLOCK_STATES = 8_000
"""Smaller components are solved together up to this many states, since each block has a fixed cost."""


def solve_componentwise(model: Model, discount: float, tolerance: Tolerance, record: Record, hint: Hint) -> Answer:
    leak, size = float(1 - Decimal(repr(discount))), len(model.states)
    if model.outcomes.row is None:
        table = _solved(model, discount, leak, tolerance, record, hint)
    else:
        half = math.sqrt(discount)
        table = _solved(with_afterstates(model), half, leak / (1 + half), tolerance, record, Hint(regular=hint.regular))
    values, errors = table.values[:size], table.errors[:size]
    return Answer(values, Bellman(model, discount)(values).q, table.choice[:size], float(errors.max()), errors)


def _solved(model: Model, discount: float, leak: float, tolerance: Tolerance, record: Record, hint: Hint) -> Table:
    size, (order, first, place) = len(model.states), Graph.of(model).components()
    values, errors, choice = np.zeros(size), np.zeros(size), np.full(size, -1, np.int32)
    table = Table(Rows.of(model), discount, leak, values, errors, choice, place, np.zeros(size, np.uint32))
    blocks, acting, done = list(_blocks(first)), ~model.terminal, 0
    cyclic = sum(end - begin for begin, end in blocks)
    record.add("component", len(first) - 1)
    for begin, end in [*blocks, (size, size)]:
        if not solve_acyclic(table, order[done:begin]):
            if not hint.regular:
                raise IrregularError
            return table._replace(errors=errors + math.inf)  # a value is too large to hold
        if begin < end:
            # The blocks' errors may add up, so they share the tolerance.
            share = tolerance.share * ((end - begin) / cyclic + 1 / len(blocks)) / 2
            states = order[begin:end]
            Cyclic(table, states[acting.take(states)], hint, tolerance._replace(share=share), record).solve()
        done = end
    return table


def _blocks(first: Ints) -> Iterator[tuple[int, int]]:
    """Ranges of the order that between them hold every component of more than one state."""
    cyclic = np.flatnonzero(np.diff(first) > 1)
    begins, ends = first[cyclic], first[cyclic + 1]
    large, index = np.append(np.flatnonzero(ends - begins >= LARGE_COMPONENT), len(cyclic)), 0
    while index < len(cyclic):
        stop = min(np.searchsorted(ends, begins[index] + BLOCK_STATES, "right"), large[np.searchsorted(large, index)])
        stop = max(int(stop), index + 1)
        yield int(begins[index]), int(ends[stop - 1])
        index = stop
