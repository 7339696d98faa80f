"""The points of a `[sweep]`."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import Any

from pydantic import Field

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, quoted, stop_on_errors
from spec_rl.extension.source import Section
from spec_rl.spec.validation import validate

NOT_SWEPT = ("sweep", "expect", "format")


class Span(Section):
    """Evenly spaced numbers, with both ends."""

    low: float = Field(alias="from")
    to: float
    step: float = 1


def flattened(table: Mapping[str, Any], at: Key = ()) -> Iterator[tuple[str, Key, Any]]:
    """Each dotted key, whether or not it was quoted; its place in the table; and its value."""
    for name, value in table.items():
        if isinstance(value, dict) and value and not ({"from", "to"} & value.keys()):
            yield from ((f"{name}.{inner}", key, leaf) for inner, key, leaf in flattened(value, (*at, name)))
        else:
            yield str(name), (*at, name), value


def sweep_points(sweep: Mapping[str, Any], fixed: Collection[str] = ()) -> list[dict[str, Any]]:
    """Every combination, with the last key changing fastest. The `fixed` keys are left out."""
    faults: list[Diagnostic] = []
    axes = {
        name: _values(name, key, given, faults)
        for name, key, given in flattened(sweep, ("sweep",))
        if name not in fixed
    }
    stop_on_errors(faults)
    if math.prod(map(len, axes.values())) > limits.SWEEP_RUNS:
        raise SpecError(_too_many(("sweep",)))
    return [dict(zip(axes, point)) for point in product(*axes.values())]


def _values(name: str, key: Key, given: Any, faults: list[Diagnostic]) -> list[Any]:
    if name.split(".")[0] in NOT_SWEPT:
        faults.append(error("invalid-value", f"{quoted(name)} cannot be swept. Remove it.", key))
    elif isinstance(given, list) and given:
        return given
    elif not isinstance(given, dict):
        faults.append(error("invalid-value", f"{quoted(name)} needs a list of values, or {{ from, to, step }}.", key))
    elif span := validate(Span, given, key, faults)[0]:
        from decimal import Decimal  # so that 0.1 three times is 0.3

        low, high, step = (Decimal(repr(number)) for number in (span.low, span.to, span.step))
        if not step or (high - low) / step < 0:
            faults.append(error("invalid-value", "`step` never leads from `from` to `to`. Correct it.", key))
        elif (high - low) / step >= limits.SWEEP_RUNS:
            faults.append(_too_many(key))
        else:
            kind = int if all(type(given.get(end, 1)) is int for end in ("from", "step")) else float
            return [kind(low + index * step) for index in range(int((high - low) / step) + 1)]
    return []


def _too_many(key: Key) -> Diagnostic:
    return error("too-large", f"A sweep is limited to {limits.SWEEP_RUNS:,} runs. Take larger steps.", key)
