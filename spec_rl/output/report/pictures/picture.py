"""What the charts share. Users' text is only ever data in them, never a field's name or an expression."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import printable
from spec_rl.problem.arrays import Array
from spec_rl.problem.naming import plain

Json = dict[str, Any]
WIDTH = 780
LABEL_LETTERS = 20
COLOURS = ("#2f7ed8", "#f28e2b", "#3a9d5d", "#d6454f", "#9467bd", "#17b3c1", "#b58a00", "#e377c2", "#8c6d62", "#8a94a0")
ACCENT, FAINT = COLOURS[0], COLOURS[-1]
INK = {"labelColor": "currentColor", "titleColor": "currentColor", "domainColor": FAINT, "tickColor": FAINT}
CENTRED = {"labelOffset": {"expr": "isArray(datum.label) ? 7 - 7 * length(datum.label) : 0"}}
"""For labels of several lines."""
STYLE = {
    "font": "system-ui, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "axis": {**INK, "labelFontSize": 12, "titleFontSize": 13, "gridColor": FAINT, "gridOpacity": 0.2, "labelLimit": 0},
    "axisQuantitative": {"labelOverlap": "parity", "labelSeparation": 8},
    "mark": {"color": ACCENT},
    "rule": {"color": ACCENT},
}


class Picture(NamedTuple):
    title: str
    caption: str
    chart: Json | None = None
    key: Sequence[tuple[str, str]] = ()
    """Colours, and what they stand for."""
    svg: str = ""
    """In place of a chart."""


def chart(rows: list[Json], layers: Iterable[Json], height: float = 260, **others: Any) -> Json:
    """Its width is the most that it can use."""
    frame = {"width": WIDTH, "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {**frame, "background": None, "config": STYLE, "data": {"values": rows}, "layer": list(layers), **others}


def records(**columns: Array | Sequence[Any]) -> list[Json]:
    """With nothing for a figure that is not finite."""
    return [dict(zip(columns, row)) for row in zip(*map(plain, columns.values()))]


def layer(mark: str, style: Json | None = None, **channels: Json | str) -> Json:
    """A channel may be just its field's name."""
    encoding = {name: {"field": one} if isinstance(one, str) else one for name, one in channels.items()}
    return {"mark": {"type": mark, **(style or {})}, "encoding": encoding}


def number(field: str, title: str | None = None, whole: bool = False, **scale: Any) -> Json:
    axis = {"tickMinStep": 1, "labelExpr": "datum.value % 1 ? '' : format(datum.value, 'd')"} if whole else {}
    channel = {
        "field": field,
        "type": "quantitative",
        "scale": scale if "type" in scale else {"zero": False, **scale},
        "axis": axis,
    }
    return channel | {"title": title and printable(title)}


def own_colour(field: str = "colour") -> Json:
    return {"field": field, "type": "nominal", "scale": None}


def is_whole(values: Array) -> bool:
    return not (np.nan_to_num(values, posinf=0, neginf=0) % 1).any()


def wrapped(name: str) -> list[str]:
    """A long name takes more lines, and is never cut."""
    return textwrap.wrap(printable(name), LABEL_LETTERS) or [""]


class Named(NamedTuple):
    """A row for each name, down the side. A record's `row` is its position."""

    names: Sequence[str]

    def chart(self, rows: list[Json], layers: Iterable[Json]) -> Json:
        labels = list(map(wrapped, self.names))
        axis = {"labelExpr": "names[datum.value]", "grid": True, "ticks": False, "labelPadding": 6, **CENTRED}
        y = {"field": "row", "type": "ordinal", "title": None, "axis": axis, "scale": {"domain": [*range(len(labels))]}}
        height = len(labels) * (10 + 14 * max(map(len, labels)))
        return chart(rows, layers, height, params=[{"name": "names", "value": labels}], encoding={"y": y})
