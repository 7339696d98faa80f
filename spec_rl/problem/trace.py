"""An algorithm's arithmetic, line by line."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from string import Formatter
from typing import Any

import numpy as np


@dataclass(frozen=True)
class TraceLine:
    """One update or return.

    `template` is a format string over `facts`, `amounts` and `best` ("max" or "min"); the format `:term` puts a
    negative number in brackets. `amounts` are in the reward's units, so they change sign when minimising.
    """

    template: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    amounts: Mapping[str, float | list[float]] = field(default_factory=dict)
    best: str = "max"

    def negated(self) -> "TraceLine":
        amounts = {name: (0.0 - np.asarray(amount)).tolist() for name, amount in self.amounts.items()}
        return replace(self, amounts=amounts, best="min")

    def to_dict(self) -> dict[str, Any]:
        return {"text": str(self), **self.facts, **self.amounts}

    def __str__(self) -> str:
        return _Arithmetic().format(self.template, best=self.best, **self.facts, **self.amounts)


class _Arithmetic(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return ", ".join(self.format_field(item, format_spec) for item in value)
        if not isinstance(value, float):
            return str(value)
        return f"({value:.6g})" if format_spec == "term" and value < 0 else f"{value + 0.0:.6g}"
