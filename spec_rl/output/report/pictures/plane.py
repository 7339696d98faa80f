"""Cells over two variables. Any others are chosen by the reader, and so is a stretch of a long one: none is skipped."""

import base64
import io
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import printable
from spec_rl.output.policies import Axis, runs
from spec_rl.output.report.pictures.picture import (
    CENTRED,
    WIDTH,
    Json,
    Picture,
    chart,
    layer,
    own_colour,
    records,
    wrapped,
)
from spec_rl.output.report.pictures.shades import Shades, channels, ink_on
from spec_rl.problem.arrays import Ints, sort_order

SIDE, NAMES_DOWN, NAMES_ACROSS = 320, 30, 12
SHAPES_A_SLICE, SHAPES = 2_600, 12_000
"""Up to this many cells are shapes, which answer the pointer. More are pixels."""
SLICES, IMAGE_BYTES = 1_000, 300_000
Words = Callable[[Ints], Sequence[str]]


class Cells(NamedTuple):
    """Each axis has a position for each cell."""

    down: Axis
    across: Axis
    others: Sequence[Axis]
    first: int
    """A cell of the slice to show first."""


class Side(NamedTuple):
    """An axis of the picture, which shows one stretch of `length` values at a time."""

    axis: Axis
    length: int
    top_down: bool = False

    @classmethod
    def of(cls, axis: Axis, most_names: int, top_down: bool = False) -> "Side":
        stretches = -(-len(axis.values) // (SIDE if axis.is_numeric else most_names))
        return cls(axis, -(-len(axis.values) // stretches), top_down)

    @property
    def place(self) -> Ints:
        return self.axis.position % self.length

    @property
    def height(self) -> int:
        """In pixels, if it runs down the picture."""
        if self.axis.is_numeric:
            return min(max(26 * self.length, 60), 420)
        return self.length * (12 + 14 * max(len(wrapped(name)) for name in self.axis.labels))

    @property
    def stretches(self) -> Axis:
        labels = self.axis.labels
        parts = (labels[low : low + self.length] for low in range(0, len(labels), self.length))
        names = np.array([f"{part[0]} to {part[-1]}" for part in parts], object)
        return Axis(self.axis.name, names, self.axis.position // self.length)

    def channel(self, field: str, stretch: str) -> Json:
        ticks: Json = {"tickMinStep": 1} if self.axis.is_numeric else {"values": [*range(self.length)]}
        slanted = field == "x" and not self.axis.is_numeric and sum(map(len, self.axis.labels[: self.length])) > 30
        ticks |= {"labelAngle": -90, "labelBaseline": "middle"} if slanted else {}
        ticks |= {} if self.axis.is_numeric else {"labelOverlap": False}
        ticks |= CENTRED if field == "y" else {}
        labels = f"{field}_labels[datum.value + {self.length} * {stretch}] || ''"
        return {
            "field": field,
            "type": "quantitative",
            "title": printable(self.axis.name),
            "scale": {"domain": [-0.5, self.length - 0.5], "nice": False, "zero": False, "reverse": self.top_down},
            "axis": {"labelExpr": labels, "grid": False, "domain": False, **ticks},
        }


def plane(
    title: str,
    caption: str,
    cells: Cells,
    shades: Shades,
    tips: Words,
    texts: Words | None = None,
    is_map: bool = False,
) -> Picture:
    """`texts` stand in their cells where there is room. A map has square cells, and its first row on top."""
    down = Side.of(cells.down, NAMES_DOWN, is_map or not cells.down.is_numeric)
    across = Side.of(cells.across, NAMES_ACROSS)
    choosers = [down.stretches, across.stretches, *cells.others]
    slices = _slices(choosers, np.flatnonzero(shades.level >= 0), cells.first)
    if down.length * across.length <= SHAPES_A_SLICE and sum(map(len, slices)) <= SHAPES:
        shown = np.concatenate(slices)
        rows, layers = _shapes(shown, down, across, shades, tips, texts)
    else:
        rows, layers = _images(slices, down, across, shades)
        shown = np.array([one[0] for one in slices[: len(rows)]])
        if len(rows) < len(slices):
            caption += f" Only {len(rows):,} of the {len(slices):,} slices fit on the page: look the others' states up."
    params, filters, opened = _menus(choosers, rows, shown)
    params += [
        {"name": f"{field}_labels", "value": list(map(wrapped, side.axis.labels))}
        for field, side in zip("yx", (down, across))
    ]
    encoding = {"x": across.channel("x", "chosen1"), "y": down.channel("y", "chosen0")}
    drawn = chart(rows, layers, down.height, params=params, transform=filters, encoding=encoding)
    drawn["width"] = min(WIDTH, 160 + 90 * across.length)
    if is_map:
        drawn["width"] = min(WIDTH, 50 + across.length * min(80, 640 / down.length))
        params.append({"name": "height", "expr": f"max(width * {down.length / across.length}, 24)"})
    return Picture(title, caption + f" It opens on {', '.join(opened)}." * bool(opened), drawn, shades.key)


def _menus(choosers: Sequence[Axis], rows: list[Json], cells: Ints) -> tuple[list[Json], list[Json], list[str]]:
    """Marks each row with its cell's slice. Gives the parameters and filters that pick one, and the first in words."""
    params, filters, opened = list[Json](), [], []
    for index, axis in enumerate(choosers):
        positions, labels = axis.position[cells].tolist(), axis.labels
        params.append({"name": f"chosen{index}", "value": positions[0]})
        if len(labels) > 1:
            options = sorted(set(positions))
            menu = {"options": options, "labels": [printable(labels[option]) for option in options]}
            params[-1]["bind"] = {"input": "select", "name": printable(axis.name), **menu}
            filters.append({"filter": f"datum.at{index} == chosen{index}"})
            opened.append(f"{axis.name} {labels[positions[0]]}")
            for row, position in zip(rows, positions):
                row[f"at{index}"] = position
    return params, filters, opened


def _slices(choosers: Sequence[Axis], cells: Ints, first: int) -> list[Ints]:
    """The cells of each, with the slice of `first` in front."""
    for axis in choosers:
        cells = cells[sort_order(axis.position[cells])] if len(axis.values) > 1 else cells
    changes = np.any([np.diff(axis.position[cells]) for axis in choosers], axis=0)
    ends = runs(np.zeros(len(cells), int), changes)
    slices = [cells[low:high] for low, high in pairwise(ends.tolist())]
    same = np.all([axis.position[cells[ends[:-1]]] == axis.position[first] for axis in choosers], axis=0)
    return [slices.pop(int(np.argmax(same))), *slices]


def _shapes(
    cells: Ints, down: Side, across: Side, shades: Shades, tips: Words, texts: Words | None
) -> tuple[list[Json], list[Json]]:
    x, y, level = across.place[cells], down.place[cells], shades.level[cells]
    colour, ink = (np.array(colours)[level] for colours in (shades.palette, list(map(ink_on, shades.palette))))
    rows = records(x=x - 0.5, x2=x + 0.5, y=y - 0.5, y2=y + 0.5, colour=colour, tip=list(map(printable, tips(cells))))
    layers = [
        layer("rect", {"strokeWidth": 0.5}, x2="x2", y2="y2", fill=own_colour(), stroke=own_colour(), tooltip="tip")
    ]
    if texts is None:
        return rows, layers
    written = [list(map(printable, text.split("\n"))) for text in texts(cells)]
    for row, lines, its_ink in zip(rows, written, ink.tolist()):
        row |= {"lines": lines, "ink": its_ink}
    # As many of a cell's lines as fit in every cell.
    letters = [
        max(len(lines[index]) for lines in written if len(lines) > index) for index in range(max(map(len, written)))
    ]
    fits = (
        f"(width >= {across.length * max(7 * max(letters[:count]) + 2, 14)} && height >= {down.length * 13 * count})"
        for count in range(1, len(letters) + 1)
    )
    count = f"({' + '.join(fits)})"
    style = {
        "text": {"expr": f"slice(datum.lines, 0, {count})"},
        "xOffset": {"expr": f"width / {2 * across.length}"},
        "yOffset": {"expr": f"(scale('y', 0.5) - scale('y', 0)) - 6.5 * (min({count}, length(datum.lines)) - 1)"},
        "fontSize": 12,
        "lineHeight": 13,
    }
    return rows, [*layers, layer("text", style, color=own_colour("ink"), tooltip="tip")]


def _images(slices: Sequence[Ints], down: Side, across: Side, shades: Shades) -> tuple[list[Json], list[Json]]:
    from PIL import Image

    rows, size, (x, y), blank = list[Json](), 0, (across.place, down.place), len(shades.palette)
    for cells in slices[:SLICES]:
        pixels, file = np.full((down.length, across.length), blank, np.uint8), io.BytesIO()
        pixels[y[cells], x[cells]] = shades.level[cells]
        image = Image.fromarray(pixels if down.top_down else pixels[::-1])
        image.putpalette(b"".join(map(channels, [*shades.palette, "#000000"])))
        image.save(file, "png", transparency=blank)
        if (size := size + file.tell()) > IMAGE_BYTES and rows:
            break
        url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
        rows.append({"x": -0.5, "x2": across.length - 0.5, "y": -0.5, "y2": down.length - 0.5, "url": url})
    # Where a cell may be under a pixel wide, blending keeps what picking would drop.
    style = {"aspect": False, "smooth": across.length > 240}
    return rows, [layer("image", style, x2="x2", y2="y2", url="url")]
