"""Interval arithmetic: the least and the most that a formula can be, from the same of its arguments.

Points at which the formula has no value are passed over.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Flags, Floats
from spec_rl.sources.formula.nodes import Node, evaluate

RISING = {"+", "min", "max", "clip", "floor", "ceil", "exp"}
"""Operations that never fall when an argument rises."""
MONOTONE = {"-", "*", "negative", "<", "<=", ">", ">="}
"""Operations that go one way in each argument, so that their extremes lie at corners."""


class Range(NamedTuple):
    low: Floats
    high: Floats

    @classmethod
    def around(cls, values: Iterable[Floats]) -> "Range":
        values = list(values)
        return cls(reduce(np.fmin, values), reduce(np.fmax, values))

    @property
    def ends(self) -> list[Floats]:
        return [self.low] if self.low is self.high else [self.low, self.high]

    def nearest(self, value: Floats | float) -> Floats:
        return np.clip(value, self.low, self.high)

    def where(self, condition: Flags) -> list[Floats]:
        return [np.where(condition, end, np.nan) for end in self]


def range_of(node: Node, given: list[Range]) -> Range:
    def at(values: Iterable[Floats]) -> Floats:
        return evaluate(node, dict(zip(node.arguments, values)))

    if node.operation == "if":
        test, chosen, otherwise = given
        return Range.around([*chosen.where((test.low != 0) | (test.high != 0)), *otherwise.where(test.nearest(0) == 0)])
    if node.operation in RISING:
        return Range.around(map(at, zip(*given)))
    if node.operation in ("index", "position"):
        several = reduce(np.logical_or, (one.low != one.high for one in given))
        entries = node.value if node.operation == "index" else node.value.positions
        return Range.around(
            [at(one.low for one in given), *Range(np.nanmin(entries), np.nanmax(entries)).where(several)]
        )

    # The other operations turn, or cease to have a value, at 0. The nearest whole numbers stand in for a pole.
    turns = () if node.operation in MONOTONE else (-1, 0, 1)
    points = (one.ends if one.low is one.high else [*one, *map(one.nearest, turns)] for one in given)
    values = list(map(at, product(*points)))
    left, right = given[0], given[-1]
    match node.operation:
        case "==" | "!=":
            closest = left.nearest(right.low)
            values.append(at([closest, right.nearest(closest)]))
        case "%":
            wraps = (right.low != right.high) | (left.low // right.low != left.high // right.low)
            values += Range(np.minimum(right.low, 0), np.maximum(right.high, 0)).where(wraps)
        case "**":
            most = reduce(
                np.fmax,
                (
                    np.abs(base) ** power
                    for base in (left.low, np.minimum(left.nearest(-1), -1e-300))
                    for power in right
                ),
            )
            values += Range(-most, most).where((left.low < 0) & (right.low != right.high))
    return Range.around(values)
