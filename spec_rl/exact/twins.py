"""Pairs with the same outcomes, such as all the orders that fill a store to one level, need them summed only once."""

import numpy as np

from spec_rl.numerics import Floats, Ints, Kernel, Rows, distinct, expectation, in_parallel, read_only, signed

LONG_ROW = 16
SAMPLES = 3
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Twins:
    """`rows` has each pair lead, for certain, to an extra entry that `extended` fills with its outcomes' mean value.

    Twins are recognised from a few entries of each row. A mistake costs only time, since answers are proven apart.
    """

    def __init__(self, rows: Rows) -> None:
        self.original = self.rows = rows
        pairs, states = len(rows.reward), len(rows.first_pair) - 1
        if len(rows.successor) < LONG_ROW * pairs:
            return
        marks = np.empty(pairs)
        in_parallel(_mark, rows.first_outcome, 10 * pairs, rows, marks)
        kinds, kind = distinct((marks.view(np.uint64) * SCRAMBLE >> 24).view(np.int64), 2**40)
        if len(kinds) <= pairs // 2:
            self._example = np.empty(len(kinds), np.int32)
            self._example[kind] = np.arange(pairs)
            first_outcome = read_only(np.arange(pairs + 1, dtype=np.uint32))
            successor, probability = read_only((states + kind).astype(np.uint32)), read_only(np.ones(pairs))
            self.rows = Rows(rows.first_pair, first_outcome, successor, probability, rows.reward)

    def extended(self, values: Floats) -> Floats:
        if self.rows is self.original:
            return values
        means = np.empty(len(self._example))
        _average.sized(LONG_ROW * 4 * len(means))(self.original, self._example, values, means)
        return np.append(values, means)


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


@Kernel
def _average(rows: Rows, pairs: Ints, values: Floats, means: Floats) -> None:
    for index in range(len(pairs)):
        first, last = rows.first_outcome[pairs[index]], rows.first_outcome[pairs[index] + 1]
        means[index] = expectation(first, last, rows.successor, rows.probability, values)
