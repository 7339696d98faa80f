"""Learning curves."""

from collections.abc import Iterator, Sequence

import numpy as np

from spec_rl.output.report.pictures.lines import Line, lines, varies
from spec_rl.output.report.pictures.picture import Json, Picture
from spec_rl.output.wording import headline
from spec_rl.pipeline.solution import Solution
from spec_rl.problem.arrays import Floats
from spec_rl.problem.findings import Curve

POINTS = 500
Named = Sequence[tuple[str, Curve]]


def learning_curves(results: Sequence[tuple[str, Solution]]) -> Iterator[Picture]:
    curves = [(name, result.curve) for name, result in results if result.curve]
    if not curves:
        return
    first = next(result for _, result in results if result.curve)
    earned = "cost" if first.minimized else "reward"
    if averaged := [(name, curve) for name, curve in curves if curve.runs > 1 and curve.rms_error is not None]:
        yield from _averaged(averaged, earned)
    if single := [(name, curve) for name, curve in curves if curve.runs == 1]:
        drawn = [Line(name, curve.steps, curve.start_value) for name, curve in single]
        if first.grade:
            span = np.array([min(line.x[0] for line in drawn), max(line.x[-1] for line in drawn)])
            drawn.append(Line("exact", span, np.full(2, first.grade.exact_start_value)))
        yield _picture(
            "the estimate", f"The learner's own {headline(first)}, as it goes.", drawn, "steps", headline(first)
        )
        drawn = [Line(name, curve.steps, _smoothed(curve)) for name, curve in single]
        if varies(drawn):
            caption = f"An episode's {earned} while learning, exploration included, as a running mean."
            yield _picture(f"an episode's {earned}", caption, drawn, "steps", earned)


def _averaged(curves: Named, earned: str) -> Iterator[Picture]:
    words = {"reward": earned, "steps": "steps", "rms_error": "RMS error"}
    tables = [(name, curve.by_episode()) for name, curve in curves]
    runs = " or ".join(f"{runs:,}" for runs in dict.fromkeys(curve.runs for _, curve in curves))
    pooled = " A point is the mean of neighbouring episodes." * any(
        table["episode"][-1] > POINTS for _, table in tables
    )
    for field, word in words.items():
        drawn = []
        for name, table in tables:
            starts = np.arange(0, len(table[field]), -(-len(table[field]) // POINTS))
            mean, low, high = (
                np.add.reduceat(table[field + end] * table["episodes"], starts)
                / np.add.reduceat(table["episodes"], starts)
                for end in ("", "_low", "_high")
            )
            drawn.append(Line(name, np.maximum.reduceat(table["episode"], starts), mean, (low, high)))
        alike = len(drawn) > 1 and all(np.array_equal(line.y, drawn[0].y) for line in drawn)
        if varies(drawn) and not alike:
            caption = f"The mean of {runs} runs, with a band for its 95% interval.{pooled}"
            yield _picture(f"{word} by episode", caption, drawn, "episode", word)


def _picture(title: str, caption: str, drawn: list[Line], x_title: str, y_title: str) -> Picture:
    """The first episodes can be a hundred times worse than the rest, and would flatten them."""
    everything = np.concatenate([line.y for line in drawn])
    later = np.concatenate([line.y[len(line.y) // 2 :] for line in drawn])
    zoom: Json = {}
    if x_title == "steps" and np.ptp(everything) > 5 * (span := float(np.ptp(later))) > 0.1 * np.abs(later).max():
        zoom = {"domain": [max(everything.min(), later.min() - span), min(everything.max(), later.max() + span)]}
        caption += " The first episodes are off the scale."
    return lines(
        f"Learning: {title}", caption, drawn, x_title, y_title, "log" if x_title == "steps" else "linear", **zoom
    )


def _smoothed(curve: Curve) -> Floats:
    """The mean over the last few points' episodes."""
    earned, episodes = (
        np.convolve(part, np.ones(5))[: len(part)] for part in (curve.reward * curve.episodes, curve.episodes)
    )
    mean: Floats = earned / episodes
    return mean
