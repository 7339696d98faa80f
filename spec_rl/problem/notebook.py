"""A result as a table in a notebook."""

from __future__ import annotations

import math
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spec_rl.problem.result import Result

NOTEBOOK_ROWS = 30


def to_html(result: Result) -> str:
    def figure(value: float) -> str:
        return "unknown" if math.isnan(value) else f"{value:.6g}"

    shown = range(min(len(result.values), NOTEBOOK_ROWS))
    columns = {"state": result.states[: len(shown)].text, "value": [figure(result.values[state]) for state in shown]}
    if result.intervals is not None:
        columns["interval"] = [" to ".join(dict.fromkeys(map(figure, result.intervals[state]))) for state in shown]
    if result.choice is not None:
        columns["action"] = [
            result.choices.action_of(pair) if pair >= 0 else "" for pair in result.choice[: len(shown)]
        ]
    caption = result.algorithm + (
        f": {len(shown)} of {len(result.values):,} states" if len(shown) < len(result.values) else ""
    )
    header = "".join(f"<th>{name}</th>" for name in columns)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in zip(*columns.values()))
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<tr>{header}</tr>{rows}</table>"
    )
