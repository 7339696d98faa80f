"""Pairs with the same outcomes, such as all the orders that fill a store to one level, need them summed only once."""

from dataclasses import replace

import numpy as np

from spec_rl.numerics import Floats, Kernel, Rows, distinct, in_parallel, signed
from spec_rl.problem import Model

LONG_ROW = 16
SAMPLES = 3
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def with_twins_shared(model: Model) -> Model:
    """Twins are recognised from a few entries of each row. A mistake costs only time, as answers are proven apart."""
    outcomes, pairs = model.outcomes, len(model.reward)
    if outcomes.row is not None or len(outcomes.successor) < LONG_ROW * pairs:
        return model
    marks = np.empty(pairs)
    in_parallel(_mark, outcomes.first, 10 * pairs, Rows.of(model), marks)
    kinds, kind = distinct((marks.view(np.uint64) * SCRAMBLE >> 24).view(np.int64), 2**40)
    if len(kinds) > pairs // 2:
        return model
    example = np.empty(len(kinds), np.int32)
    example[kind] = np.arange(pairs)
    return replace(model, outcomes=replace(outcomes.of_pairs(example), row=kind))


@Kernel
def _mark(begin: int, end: int, rows: Rows, marks: Floats) -> None:
    for pair in range(begin, end):
        first = signed(rows.first_outcome[pair])
        length = signed(rows.first_outcome[pair + 1]) - first
        mark = 0.7071067811865476 * length
        for sample in range(SAMPLES):
            outcome = first + (length - 1) * sample // (SAMPLES - 1)
            mark = 0.5772156649015329 * mark + rows.successor[outcome] + rows.probability[outcome]
        marks[pair] = mark
