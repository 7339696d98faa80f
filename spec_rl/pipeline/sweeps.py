"""The summary of a sweep: one row for each algorithm and point, with the seeds taken together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spec_rl.pipeline.changes import Change, changed_decisions, describe
from spec_rl.pipeline.solution import Solution, labels
from spec_rl.problem.arrays import Floats

CHANGES_NAMED = 3


class SweepRow(NamedTuple):
    algorithm: str
    point: dict[str, Any]
    figures: Floats
    """The start value, or the gain, for each seed."""
    losses: Floats
    changed: int | None
    """The decisions that differ from the row before, if that differs in the last swept key only."""
    changes: list[Change]


def summarise(results: Sequence[Solution]) -> list[SweepRow]:
    groups: dict[str, dict[str, list[Solution]]] = {}
    for label, result in zip(labels(results), results):
        groups.setdefault(label, {}).setdefault(repr(_point(result)), []).append(result)
    rows = []
    for label, points in groups.items():
        previous: list[Solution] = []
        for seeds in points.values():
            point, first = _point(seeds[0]), seeds[0]
            comparable = (
                previous
                and first.choice is not None
                and list(_point(previous[0]).values())[:-1] == list(point.values())[:-1]
            )
            changed, changes = _changes(previous, seeds) if comparable else (None, [])
            figures = np.array([one.headline for one in seeds], float)
            losses = np.array(
                [one.grade.policy_loss if one.grade else one.baseline.loss if one.baseline else np.nan for one in seeds]
            )
            rows.append(SweepRow(label, point, figures, losses, changed, changes))
            previous = seeds
    return rows


def _point(result: Solution) -> dict[str, Any]:
    return {
        key: value
        for key, value in (result.sweep or {}).items()
        if not (key.startswith("algorithm.") and key.endswith(".seed"))
    }


def _changes(previous: list[Solution], current: list[Solution]) -> tuple[int, list[Change]]:
    """Only what changed under every seed, since the rest is noise."""
    before, after = changed_decisions(previous[0], current[0])
    for old, new in zip(previous[1:], current[1:]):
        also = np.isin(after, changed_decisions(old, new)[1])
        before, after = before[also], after[also]
    return len(after), describe(previous[0], current[0], before[:CHANGES_NAMED], after[:CHANGES_NAMED])
