"""Matplotlib figures as inline SVG, in one style."""

import io
import re
import warnings
from typing import Any, NamedTuple

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from spec_rl.diagnostics import printable

INK, ACCENT, FAINT = "#1f2933", "#1d6fb8", "#b8c2cc"
SHADES = "YlGnBu"
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spec-rl",
    "text.parse_math": False,  # a name with dollar signs is not a formula
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "legend.frameon": False,
}


class Picture(NamedTuple):
    title: str
    caption: str
    svg: Markup


def canvas(width: float = 8, height: float = 3.6) -> Axes:
    return Figure((width, height), layout="constrained").subplots()


def picture(axes: Axes, title: str, caption: str) -> Picture:
    """Matplotlib escapes the text that it writes into the SVG."""
    buffer, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure is not None
    with warnings.catch_warnings(action="ignore"):  # about glyphs that the browser, not Matplotlib, will draw
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = buffer.getvalue()
    return Picture(title, caption, Markup(re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)))


def short(name: object, most: int = 24) -> str:
    text = printable(str(name))
    return text if len(text) <= most else text[: most - 1] + "…"


def ink_on(colour: Any) -> str:
    """Dark or light text, whichever can be read on this background."""
    return INK if 0.3 * colour[0] + 0.6 * colour[1] + 0.1 * colour[2] > 0.5 else "white"


def label_ticks(axis: Any, names: Any, most: int = 25) -> None:
    positions = range(0, len(names), -(-len(names) // most))
    axis.set_ticks(positions, [short(names[position]) for position in positions])
