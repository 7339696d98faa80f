"""Figures along one variable."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import printable
from spec_rl.figures import each_figure
from spec_rl.output.report.pictures.picture import (
    COLOURS,
    Json,
    Picture,
    chart,
    is_whole,
    layer,
    number,
    own_colour,
    records,
)
from spec_rl.problem.arrays import Array, Floats

MOST_POINTS = 1_000
MARKED_POINTS = 40


class Line(NamedTuple):
    name: str
    x: Array
    """In order."""
    y: Floats
    band: tuple[Floats, Floats] | None = None


def lines(
    title: str,
    caption: str,
    drawn: Sequence[Line],
    x_title: str,
    y_title: str,
    shape: str = "linear",
    **y_scale: object,
) -> Picture:
    """`shape` is "linear", "step", "log" for a logarithmic x, or "dots"."""
    if len(drawn) > len(COLOURS):
        caption += f" Only the first {len(COLOURS)} of {len(drawn):,} lines are drawn: the table has the others."
    drawn, rows = drawn[: len(COLOURS)], []
    for line, colour in zip(drawn, COLOURS):
        rows += [row | {"colour": colour} for row in _rows(line, x_title, y_title)]
    if (longest := max(len(line.x) for line in drawn)) > MOST_POINTS:
        caption += " There are more points than pixels, so a band runs from the least to the greatest of those near."
    x_scale: Json = {"type": "log"} if shape == "log" else {}
    x = number("x", x_title, all(is_whole(line.x) for line in drawn) and shape != "log", nice=False, **x_scale)
    whole = all(is_whole(line.y) and line.band is None for line in drawn)
    y, low = (number(field, y_title, whole, **y_scale) for field in ("y", "low"))
    joined = {
        "interpolate": "step" if shape == "step" else "linear",
        "clip": bool(y_scale),
        "invalid": "break-paths-filter-domains",
    }
    banded = {"filter": "datum.banded"}
    bands = layer(
        "rule" if shape == "dots" else "area",
        joined | {"opacity": 0.55 if longest > MOST_POINTS else 0.25},
        y=low,
        y2="high",
    )
    dots = {
        "filled": True,
        "size": 30,
        "clip": bool(y_scale),
        "opacity": int(shape == "dots" or longest <= MARKED_POINTS),
    }
    layers = [
        *[bands | {"transform": [banded]}] * any(row["banded"] for row in rows),
        *[layer("line", joined | {"strokeWidth": 1.8}, y=y)] * (shape != "dots"),
        layer("point", dots, y=y, tooltip="tip"),
    ]
    key = [(colour, line.name) for line, colour in zip(drawn, COLOURS)] if len(drawn) > 1 else []
    return Picture(title, caption, chart(rows, layers, encoding={"x": x, "color": own_colour()}), key)


def varies(drawn: Sequence[Line]) -> bool:
    figures = np.concatenate([line.y[np.isfinite(line.y)] for line in drawn])
    return bool(len(figures) and np.ptp(figures) > 1e-9 * np.abs(figures).max())


def _rows(line: Line, x_title: str, y_title: str) -> list[Json]:
    x, y, (low, high) = line.x, line.y, line.band or (line.y, line.y)
    said = each_figure(y) if len(x) <= MOST_POINTS else []
    if len(x) > MOST_POINTS:
        starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], MOST_POINTS // 2)))
        least, greatest = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
        low, high = np.fmin(least, np.fmin.reduceat(low, starts)), np.fmax(greatest, np.fmax.reduceat(high, starts))
        said = list(map("{} to {}".format, each_figure(least), each_figure(greatest)))
        x, y = x[starts], (least + greatest) / 2
    opening = f"{line.name}, " * bool(line.name) + x_title
    tips = [printable(f"{opening} {at}: {y_title} {text}") for at, text in zip(each_figure(x), said)]
    banded = [line.band is not None or len(x) < len(line.x)] * len(x)
    return records(x=x, y=y, low=low, high=high, tip=tips, banded=banded)
