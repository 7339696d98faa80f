"""Pictures of figures: values, learning curves and sweeps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from spec_rl.output import policies
from spec_rl.output.report.canvas import ACCENT, INK, Picture, canvas, label_ticks, picture, short
from spec_rl.output.wording import confidence, headline, value_word
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.sweeps import SweepRow
from spec_rl.problem.arrays import Floats
from spec_rl.problem.findings import Curve

LISTED_STATES = 40
MOST_POINTS = 1_000
MOST_LINES = 10


def values(result: Solution) -> Picture | None:
    known, word = np.flatnonzero(~np.isnan(result.values)), value_word(result)
    if not len(known) or policies.drawing_of(result):
        return None
    states = result.states
    if (
        len(states.variables) <= 1
        and states.labels.dtype.kind != "O"
        and len(known) > 12
        and (states.variables or result.log)
    ):
        axes, caption = canvas(8, 3), f"The {word} of each state."
        shown = known[np.argsort(states.labels[known])][:: -(-len(known) // MOST_POINTS)]
        axes.plot(states.labels[shown], result.values[shown], color=ACCENT, label=result.algorithm)
        if result.intervals is not None:
            axes.fill_between(
                states.labels[shown],
                *result.intervals[shown].T,
                color=ACCENT,
                alpha=0.2,
                lw=0,
                label=confidence(result),
            )
        if result.baseline is not None:
            axes.plot(
                states.labels[shown], result.baseline.values[shown], "--", color=INK, lw=1, label="the spec's policy"
            )
        axes.set(xlabel=short(next(iter(states.variables), "state")), ylabel=word)
        axes.legend()
    elif len(known) <= LISTED_STATES or result.intervals is not None:
        busiest = known if result.visits is None else known[np.argsort(-result.visits[known], kind="stable")]
        shown = busiest[:LISTED_STATES][np.argsort(result.values[busiest[:LISTED_STATES]], kind="stable")]
        axes = canvas(8, 0.9 + 0.22 * len(shown))
        caption = f"The {word} of each state" if len(shown) == len(known) else f"The {len(shown)} most visited states"
        axes.plot(result.values[shown], range(len(shown)), "o", color=ACCENT, ms=4)
        if result.intervals is not None:
            axes.hlines(range(len(shown)), *result.intervals[shown].T, color=ACCENT)
        caption += f", with the {confidence(result)} where there is one." if result.intervals is not None else "."
        label_ticks(axes.yaxis, states.take(shown), LISTED_STATES)
        axes.set(xlabel=word, ylim=(-0.7, len(shown) - 0.3))
        axes.grid(axis="y", color="#eef1f4")
    else:
        axes, caption = canvas(8, 2.6), f"How the {word}s of {len(known):,} states are spread."
        low, high = result.values[known].min(), result.values[known].max()
        margin = 1e-6 * max(abs(low), abs(high), 1e-9)
        axes.hist(result.values[known], 50, range=(low - margin, high + margin), color=ACCENT)
        axes.set(xlabel=word, ylabel="states")
    return picture(axes, "Values", caption)


def learning_curves(named: Sequence[tuple[str, Solution]]) -> list[Picture]:
    curves = [(name, result.curve) for name, result in named if result.curve][:MOST_LINES]
    if not curves:
        return []
    pictures = []
    first = next(result for _, result in named if result.curve)
    for field, title, caption in (
        ("start_value", "Learning: the estimate", "Each learner's estimate of the start value, against the exact one."),
        ("reward", "Learning: what it earned", "The mean total of an episode while learning, exploration included."),
    ):
        lines = [_smoothed(curve) if field == "reward" else curve.start_value for _, curve in curves]
        if field == "reward" and not np.ptp(np.concatenate(lines)) > 1e-9 * np.abs(lines[0]).max():
            continue
        axes = canvas(8, 3.2)
        for (name, curve), line in zip(curves, lines):
            axes.plot(curve.steps, line, lw=1.4, label=short(name, 50))
            if margin := curve.margins:
                axes.fill_between(curve.steps, line - margin[field], line + margin[field], alpha=0.2, lw=0)
        if first.grade and (field == "start_value" or first.options.get("starts") == "start"):
            axes.axhline(first.grade.exact_start_value, color=INK, ls="--", lw=1, label="exact start value")
        if field == "reward":
            _zoom_past_the_beginning(axes)
        axes.set(
            xlabel="steps",
            xscale="log",
            ylabel=headline(first) if field == "start_value" else "per episode",
        )
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params("x", which="minor", labelbottom=False)
        axes.legend()
        pictures.append(picture(axes, title, caption))
    return pictures


def _smoothed(curve: Curve) -> Floats:
    """The mean over the last few points' episodes."""
    earned, episodes = (
        np.convolve(part, np.ones(5))[: len(part)] for part in (curve.reward * curve.episodes, curve.episodes)
    )
    mean: Floats = earned / episodes
    return mean


def _zoom_past_the_beginning(axes: Axes) -> None:
    """The first episodes can be a hundred times worse than the rest, and would flatten them."""
    lines = [np.asarray(line.get_ydata(), float) for line in axes.get_lines()]
    everything, later = np.concatenate(lines), np.concatenate([line[len(line) // 2 :] for line in lines])
    if np.ptp(everything) > 5 * (span := float(np.ptp(later))) > 0.1 * np.abs(later).max():
        axes.set_ylim(
            max(everything.min(), later.min() - 2 * span), min(everything.max(), later.max() + 2 * span) + 0.1 * span
        )


def sweep(rows: Sequence[SweepRow], first: Solution) -> Picture | None:
    if not rows[0].point:
        return None
    *others, key = rows[0].point
    lines: dict[str, list[SweepRow]] = {}
    for row in rows:
        lines.setdefault(", ".join([row.algorithm, *(f"{other} = {row.point[other]}" for other in others)]), []).append(
            row
        )
    axes, numeric = canvas(8, 3.6), all(type(row.point[key]) in (int, float) for row in rows)
    for name, line in list(lines.items())[:MOST_LINES]:
        x = np.array([row.point[key] if numeric else short(row.point[key]) for row in line])
        mean, low, high = (np.array([reduce(row.figures) for row in line]) for reduce in (np.mean, np.min, np.max))
        (drawn,) = axes.plot(x, mean, lw=1.4, label=short(name, 70))
        axes.fill_between(x, low, high, color=drawn.get_color(), alpha=0.2, lw=0)
        changed = np.array([bool(row.changed) for row in line])
        axes.plot(x[changed][:MOST_POINTS], mean[changed][:MOST_POINTS], "o", color=drawn.get_color(), ms=5)
    axes.set(xlabel=short(key, 50), ylabel=headline(first))
    axes.legend()
    shown = f" The first {MOST_LINES} of {len(lines):,} lines are drawn." if len(lines) > MOST_LINES else ""
    return picture(
        axes, "The sweep", f"A dot marks a change in the best decisions, and a band the range over seeds.{shown}"
    )
