"""Floating-point arithmetic that agrees with the decimals that were typed, by running error analysis.

Each number carries a bound on its rounding error. Wherever a small change would make a jump, as in a comparison or
`floor`, a number within that bound of the jump is taken to be on it. Whole numbers are exact, and skip this work.

A step that has no value gives NaN, which spreads to the result unless it lies in a branch that is not taken.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Flags, Floats

ROUNDING = 2.0**-52
"""The most that one step adds to a number's relative error."""
POWERS_OF_TEN = np.array([float(10**places) for places in range(300)])


class Number(NamedTuple):
    """A column of numbers, or a single one."""

    value: Floats
    error: Floats = np.zeros(())

    @property
    def exact(self) -> bool:
        """Whether every row is known to be exact, without looking at each."""
        return self.error.ndim == 0 and not self.error


ZERO, ONE, TEN = (Number(np.array(value)) for value in (0.0, 1.0, 10.0))


def rounded(value: Floats, steps: int = 1) -> Number:
    """A number that is only a few roundings from its true value."""
    fractional = value != np.rint(value)
    return Number(value, steps * ROUNDING * np.abs(value) * fractional) if fractional.any() else Number(value)


def decimal(number: Number) -> Floats:
    """The short decimal that lies within the error, if there is one: 0.1 for 100.1 - 100."""
    if number.exact:
        return number.value
    # Two places short of the error, so that a number that is no decimal is seldom moved.
    places = np.fmin(np.fmax(-2 - np.log10(number.error), 0), len(POWERS_OF_TEN) - 1)
    scale = POWERS_OF_TEN[places.astype(int)]
    return _snapped(number, np.rint(number.value * scale) / scale + 0.0).value


def entry(table: Floats, *indices: Number) -> Number:
    whole = [_near_whole(index).value for index in indices]
    inside = reduce(
        np.logical_and, ((at >= 0) & (at < size) & (at == np.floor(at)) for at, size in zip(whole, table.shape))
    )
    return rounded(np.where(inside, table[tuple(np.where(inside, at, 0).astype(int) for at in whole)], np.nan))


def _snapped(number: Number, target: Floats | float) -> Number:
    """The target, on the rows where it lies within the error."""
    near = np.abs(number.value - target) <= number.error
    return Number(np.where(near, target, number.value), number.error * ~near) if near.any() else number


def _near_zero(number: Number) -> Number:
    return number if number.exact else _snapped(number, 0.0)


def _near_whole(number: Number) -> Number:
    return number if number.exact else _snapped(number, np.rint(number.value))


def _where(test: Flags, chosen: Number, otherwise: Number) -> Floats:
    """The error of the number that each row picks."""
    return chosen.error if chosen.exact and otherwise.exact else np.where(test, chosen.error, otherwise.error)


def _scaled(number: Number, times: Floats | float = 1.0, over: Floats | None = None) -> Floats:
    """What an argument's error adds to a result's. Dividing first avoids overflow, and 0 / 0 counts as 0."""
    if number.exact:
        return number.error
    return np.fmax(np.abs((number.error if over is None else number.error / over) * times), 0)


def _sum_or_product(value: Floats, inherited: Floats) -> Number:
    """It is exact if its arguments are."""
    number = Number(value, inherited)
    return number if number.exact else Number(value, inherited + ROUNDING * np.abs(value) * (inherited > 0))


def _inexact(value: Floats, inherited: Floats) -> Number:
    """A result that may be rounded even if its arguments are exact."""
    return Number(value, inherited + rounded(value).error)


def _add(left: Number, right: Number) -> Number:
    return _sum_or_product(left.value + right.value, left.error + right.error)


def _subtract(left: Number, right: Number) -> Number:
    return _sum_or_product(left.value - right.value, left.error + right.error)


def _multiply(left: Number, right: Number) -> Number:
    return _sum_or_product(left.value * right.value, _scaled(left, right.value) + _scaled(right, left.value))


def _divide(left: Number, right: Number) -> Number:
    right = _near_zero(right)
    value = left.value / right.value
    return _inexact(value, _scaled(left, over=right.value) + _scaled(right, value, over=right.value))


def _floor_divide(left: Number, right: Number) -> Number:
    return Number(left.value // right.value) if left.exact and right.exact else _floor(_divide(left, right))


def _modulo(left: Number, right: Number) -> Number:
    if left.exact and right.exact:
        return Number(left.value % right.value)
    return _subtract(left, _multiply(right, _floor_divide(left, right)))


def _power(base: Number, power: Number) -> Number:
    base, power = _near_zero(base), _near_whole(power)
    value = np.power(base.value, power.value) + 0 * base.value + 0 * power.value
    relative = _scaled(base, power.value, over=base.value) + _scaled(power, np.log(base.value))
    return _inexact(value, _scaled(Number(value, relative), value))


def _sqrt(number: Number) -> Number:
    number = _near_zero(number)
    value = np.sqrt(number.value)
    return _inexact(value, _scaled(number, 0.5, over=value))


def _exp(number: Number) -> Number:
    value = np.exp(number.value)
    return _inexact(value, _scaled(number, value))


def _log(number: Number) -> Number:
    number = _near_zero(number)
    return _inexact(np.log(number.value), _scaled(number, over=number.value))


def _floor(number: Number) -> Number:
    return Number(np.floor(_near_whole(number).value))


def _round(number: Number, digits: Number = ZERO) -> Number:
    scale = _power(TEN, digits)
    halves = _near_whole(_multiply(number, _add(scale, scale)))
    return _divide(Number(np.round(halves.value / 2)), scale)


def _test(compare: np.ufunc) -> Callable[[Number, Number], Number]:
    def apply(left: Number, right: Number) -> Number:
        difference = _near_zero(Number(left.value - right.value, left.error + right.error)).value
        return Number(np.where(np.isnan(difference), np.nan, compare(difference, 0)))

    return apply


def _choose(test: Number, chosen: Number, otherwise: Number) -> Number:
    true = _near_zero(test).value != 0
    return Number(np.where(true, chosen.value, otherwise.value) + 0 * test.value, _where(true, chosen, otherwise))


def _extreme(pick: np.ufunc) -> Callable[..., Number]:
    def of_two(left: Number, right: Number) -> Number:
        value = pick(left.value, right.value)
        return Number(value, _where(value == left.value, left, right))

    return lambda *numbers: reduce(of_two, numbers)


def _bin(number: Number, *edges_then_names: Number) -> Number:
    count = len(edges_then_names) // 2
    highest, position = number.value + number.error, np.zeros(number.value.shape, np.int32)
    for edge in edges_then_names[:count]:
        position += highest >= edge.value - edge.error
    return Number(np.array([name.value for name in edges_then_names[count:]]).take(position) + 0 * number.value)


_min, _max = _extreme(np.minimum), _extreme(np.maximum)

OPERATIONS: dict[str, Callable[..., Number]] = {
    "+": _add,
    "-": _subtract,
    "*": _multiply,
    "/": _divide,
    "//": _floor_divide,
    "%": _modulo,
    "**": _power,
    "negative": lambda number: Number(-number.value, number.error),
    "==": _test(np.equal),
    "!=": _test(np.not_equal),
    "<": _test(np.less),
    "<=": _test(np.less_equal),
    ">": _test(np.greater),
    ">=": _test(np.greater_equal),
    "not": lambda number: _choose(number, ZERO, ONE),
    "and": lambda left, right: _choose(left, _choose(right, ONE, ZERO), ZERO),
    "or": lambda left, right: _choose(left, ONE, _choose(right, ONE, ZERO)),
    "if": _choose,
    "min": _min,
    "max": _max,
    "abs": lambda number: Number(np.abs(number.value), number.error),
    "floor": _floor,
    "ceil": lambda number: Number(np.ceil(_near_whole(number).value)),
    "round": _round,
    "sqrt": _sqrt,
    "exp": _exp,
    "log": _log,
    "clip": lambda number, low, high: _min(_max(number, low), high),
    "bin": _bin,
    "blank": lambda number: Number(np.isnan(number.value) * 1.0),
}
MAY_BE_INFINITE = {"+", "-", "*", "/", "//", "%", "**", "round", "exp", "log"}
