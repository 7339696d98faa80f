"""A figure of each state, in the shape of the states: along one variable, over several, or by name."""

from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import printable
from spec_rl.figures import each_figure, interval
from spec_rl.output import wording
from spec_rl.output.policies import Axis, axes_of
from spec_rl.output.report.pictures import shades
from spec_rl.output.report.pictures.lines import Line, lines
from spec_rl.output.report.pictures.picture import COLOURS, Named, Picture, chart, is_whole, layer, number, records
from spec_rl.output.report.pictures.plane import Cells, plane
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Names
from spec_rl.problem.arrays import Floats, Ints

LISTED = 40
MOST_CELLS = 6_000_000


class Layout(NamedTuple):
    """The states at each of the first `stages`, as cells: one stage after another."""

    states: Names
    axes: list[Axis]
    stages: int
    note: str
    start: int

    @classmethod
    def of(cls, states: Names, stages: int = 1, start: int = 0) -> "Layout":
        axes, shown = axes_of(states), min(stages, max(MOST_CELLS // len(states), 1))
        axes = [axis for axis in axes if len(axis.values) > 1] or axes[:1]
        if not axes and stages > 1 and len(states) <= 10 * LISTED:
            axes = [Axis("state", np.array(states.text, object), np.arange(len(states)))]
        note = f" Only the first {shown:,} of the {stages:,} stages are drawn." * (shown < stages)
        return cls(states, axes, shown, note, start)

    @property
    def dimensions(self) -> int:
        return len(self.axes) + (self.stages > 1) if self.axes else 0

    @property
    def placed(self) -> Ints:
        """The cells' states, or -1 for one that has no variables."""
        return np.tile(np.where(self.axes[0].position < 0, -1, np.arange(len(self.states))), self.stages)

    @property
    def cells(self) -> Cells:
        """The two longest variables are drawn, or else one against the stage."""
        axes = [axis._replace(position=np.tile(axis.position.astype(np.int32), self.stages)) for axis in self.axes]
        longest = sorted(sorted(range(len(axes)), key=lambda index: -len(axes[index].values))[:2])
        axes = [axes[index] for index in (*longest, *(index for index in range(len(axes)) if index not in longest))]
        if self.stages > 1:
            stages = np.arange(self.stages, dtype=np.int32)
            axes.append(Axis("stage", stages, stages.repeat(len(self.states))))
        return Cells(axes[0], axes[1], axes[2:], self.start)

    def named(self, cells: Ints) -> list[str]:
        stage, state = np.divmod(cells, len(self.states))
        names = self.states.take(state).text
        return list(map("{} at stage {}".format, names, stage.tolist())) if self.stages > 1 else names


def over_states(title: str, caption: str, word: str, layout: Layout, figures: Floats) -> Picture | None:
    """`figures` has a row for each stage. Nothing, if the states have no shape."""
    amounts = np.atleast_2d(figures)[: layout.stages]
    if not np.isfinite(amounts).any():
        return None
    if layout.stages > 1 and len(layout.states) <= len(COLOURS):
        drawn = [Line(name, np.arange(layout.stages), row) for name, row in zip(layout.states, amounts.T)]
        return lines(title, caption + layout.note, drawn, "stage", word)
    if layout.dimensions > 1:
        is_map = list(layout.states.variables) == ["row", "col"]
        flat = np.where(layout.placed < 0, np.nan, amounts.ravel())

        def tips(cells: Ints) -> list[str]:
            return [f"{name}: {word} {text}" for name, text in zip(layout.named(cells), each_figure(flat[cells]))]

        return plane(title, caption + layout.note, layout.cells, shades.of_amounts(flat), tips, None, is_map)
    if layout.dimensions and (axis := layout.axes[0]).is_numeric:
        return lines(title, caption, [Line("", axis.values, amounts[0, layout.axes[0].in_order()])], axis.name, word)
    return None


def values(result: Solution, start: int = 0) -> Picture | None:
    word, stages = wording.value_word(result), result.stages
    layout, caption = Layout.of(result.states, result.horizon or 1, start), f"The {word} of each state."
    has_intervals = result.intervals is not None and bool(np.isfinite(result.intervals).any())
    if len(result.values) <= 3 and not (has_intervals or stages):
        return None
    if layout.dimensions == 1 and layout.axes[0].is_numeric and (result.states.variables or len(result.values) > 12):
        return _along_one(result, layout, has_intervals)
    if layout.dimensions > 1 and not (has_intervals and len(result.values) <= LISTED):
        return over_states("Values", caption, word, layout, stages.values if stages else result.shown_values)
    known = np.flatnonzero(np.isfinite(result.values))
    if len(known) > LISTED and result.visits is None:
        return histogram(
            "Values", f"How the {word}s of {len(known):,} states are spread.", result.values[known], word, "states"
        )
    if len(known) > LISTED and result.visits is not None:
        caption = f"The {LISTED} most visited of {len(known):,} states: look the others up."
        known = known[np.argsort(-result.visits[known], kind="stable")[:LISTED]]
    if len(known) < 2:
        return None
    shown = known[np.argsort(-result.values[known], kind="stable")]
    ends = np.full((len(shown), 2), np.nan) if result.intervals is None else result.intervals[shown]
    caption += " At the first decision." * bool(stages)
    return dots(
        "Values",
        caption,
        result.states.take(shown).text,
        result.shown_values[shown],
        ends,
        word,
        wording.confidence(result),
    )


def dots(title: str, caption: str, names: list[str], amounts: Floats, ends: Floats, word: str, within: str) -> Picture:
    """A row for each name, with a bar where it has an interval."""
    tips = [
        printable(f"{name}: {text}" + f" ({interval(its)})" * bool(np.isfinite(its).all()))
        for name, text, its in zip(names, each_figure(amounts), ends.tolist())
    ]
    rows = records(row=range(len(names)), x=amounts, low=ends[:, 0], high=ends[:, 1], tip=tips)
    layers = [layer("point", {"filled": True, "size": 60, "opacity": 1}, x=number("x", word), tooltip="tip")]
    if np.isfinite(ends).any():
        caption += f" A bar is the {within}."
        layers.append(layer("rule", {"strokeWidth": 2}, x=number("low", word), x2="high", tooltip="tip"))
    return Picture(title, caption, Named(names).chart(rows, layers))


def histogram(title: str, caption: str, amounts: Floats, word: str, noun: str) -> Picture:
    distinct, counts = np.unique(amounts.round(9), return_counts=True)
    if len(distinct) <= LISTED:
        texts, bars = each_figure(distinct), layer("rule", {"strokeWidth": 6}, y2={"datum": 0})
        low = high = distinct
    else:
        # Whole numbers get bins of a whole width, or some bins would hold one value more than their neighbours.
        width = np.ptp(distinct) / LISTED
        width, first = (np.ceil(width), distinct[0] - 0.5) if is_whole(distinct) else (width, distinct[0])
        counts = np.bincount(np.minimum((amounts.round(9) - first) // width, LISTED).astype(int))
        low = first + width * np.arange(len(counts))
        high, bars = low + width, layer("rect", x2="high", y2={"datum": 0})
        texts = list(map("{} to {}".format, each_figure(low, 4), each_figure(high, 4)))
    rows = records(
        low=low, high=high, count=counts, tip=[f"{text}: {count:,} {noun}" for text, count in zip(texts, counts)]
    )
    channels = {
        "x": number("low", word, padding=8),
        "y": number("count", noun, True, zero=True),
        "tooltip": {"field": "tip"},
    }
    return Picture(title, caption, chart(rows, [bars], 180, encoding=channels))


def _along_one(result: Solution, layout: Layout, has_intervals: bool) -> Picture:
    (axis,), states, word = layout.axes, layout.axes[0].in_order(), wording.value_word(result)
    band = (
        (result.intervals[states, 0], result.intervals[states, 1])
        if has_intervals and result.intervals is not None
        else None
    )
    acting = np.where(np.diff(result.choices.first_pair)[states] > 0, 1, np.nan)
    drawn = [Line("this policy" * bool(result.baseline), axis.values, acting * result.shown_values[states], band)]
    if result.baseline is not None:
        drawn.append(Line("the spec's policy", axis.values, acting * result.baseline.values[states]))
    caption = f"The {word} of each state that acts" + (f", with its {wording.confidence(result)}." if band else ".")
    joined = result.states.variables and not result.log  # a log's numbers may be only names
    return lines("Values", caption, drawn, axis.name, word, "linear" if joined else "dots")
