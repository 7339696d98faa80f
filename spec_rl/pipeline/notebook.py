"""A result as a table in a notebook."""

from html import escape

from spec_rl.figures import figure, interval
from spec_rl.problem import Choices, Result

NOTEBOOK_ROWS = 30


def to_html(result: Result, choices: Choices, caption: str) -> str:
    shown = slice(NOTEBOOK_ROWS)
    columns = {"state": choices.states[shown].text, "value": list(map(figure, result.values[shown]))}
    if result.intervals is not None:
        columns["interval"] = list(map(interval, result.intervals[shown]))
    if result.choice is not None:
        columns["action"] = [choices.action_of(pair) if pair >= 0 else "" for pair in result.choice[shown]]
    if len(result.values) > NOTEBOOK_ROWS:
        caption += f": {NOTEBOOK_ROWS} of {len(result.values):,} states"
    header = "".join(f"<th>{name}</th>" for name in columns)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in zip(*columns.values()))
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<tr>{header}</tr>{rows}</table>"
    )
