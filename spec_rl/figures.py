"""Numbers as people read them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

UNKNOWN = "unknown"
DIGITS = 6


def figure(value: float | None, digits: int = DIGITS) -> str:
    return figures([math.nan if value is None else value], digits)[0]


def figures(values: Iterable[float], digits: int = DIGITS) -> list[str]:
    """With the same number of decimals, and no more than the values need."""
    numbers = np.array(list(values), float)
    known = numbers[np.isfinite(numbers)]
    largest = float(np.abs(known).max(initial=0))
    style = f".{digits}g"
    if not largest or 1e-4 <= largest < 1e12:
        most = max(digits - 1 - math.floor(math.log10(largest or 1)), 0)
        style = f"z.{next(places for places in range(most + 1) if (known.round(places) == known.round(most)).all())}f"
    return [
        UNKNOWN if math.isnan(value) else "unbounded" if math.isinf(value) else format(value, style)
        for value in numbers.tolist()
    ]


def each_figure(values: Any, digits: int = DIGITS) -> list[str]:
    """Each with its own number of decimals."""
    numbers, style = np.asarray(values, float), f"z.{digits}g"
    texts = [format(value, style) for value in numbers.tolist()]
    for index in np.flatnonzero(~(np.abs(numbers) < 10**digits - 1)).tolist():
        value = numbers[index]
        texts[index] = f"{value:.0f}" if abs(value) < 1e12 else figure(value, digits)
    return texts


def supported(values: Any, errors: Any) -> Any:
    """Without the digits that their error bounds leave in doubt."""
    with np.errstate(all="ignore"):
        step = 10 ** np.minimum(np.ceil(np.log10(errors)), np.floor(np.log10(np.abs(values))))
        rounded = np.where(errors > 1e-12 * np.abs(values), np.round(values / step) * step, values)
    return np.where(np.abs(values) <= errors, 0.0, rounded)


def interval(ends: Sequence[float] | None) -> str:
    return "-" if ends is None or math.isnan(ends[0]) else " to ".join(figures(ends, 4))


def percent(share: float, digits: int = 5) -> str:
    """Never 100% for what is less."""
    text = f"{100 * share:.{digits}g}"
    return (
        UNKNOWN
        if math.isnan(share)
        else f"over 99.{'9' * (digits - 2)}%"
        if text == "100" and share < 1 - 1e-12
        else f"{text}%"
    )
