"""The summary of a sweep: one row for each algorithm and point, with the seeds taken together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from spec_rl.pipeline.changes import Change, Changes, changed_decisions, changes_by_stage
from spec_rl.pipeline.solution import Solution, labels
from spec_rl.problem import Choices, Model, Names, Problem
from spec_rl.problem.arrays import Floats
from spec_rl.problem.findings import Finding, FindingContext
from spec_rl.problem.findings.questions import Measures

CHANGES_NAMED = 3
NO_CHOICES = Choices(states=Names([]), actions=Names([]), first_pair=np.zeros(1, int), pair_action=np.zeros(0, int))


@dataclass(frozen=True, eq=False)
class SinceLastPoint(Finding):
    changes: Changes

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {}


class Follower:
    """Compares each run with the one before it along the last swept key, so that only those need be kept whole."""

    def __init__(self) -> None:
        self._line: object = None
        self._last: dict[str, Solution] = {}

    def follow(self, results: list[Solution]) -> list[Solution]:
        """The results of one point."""
        if not (results and (point := _point(results[0]))):
            return results
        swept = list((results[0].sweep or {}).items())
        along = [key for key, _ in swept].index([*point][-1])
        if (line := (results[0].spec, swept[:along])) != self._line:
            self._line, self._last = line, {}
        followed = []
        for label, result in zip(labels(results), results):
            key = repr((label, swept[along + 1 :]))
            changes = _changes(self._last[key], result) if key in self._last else None
            followed.append(result.with_findings(changes and SinceLastPoint(changes)))
            self._last[key] = result
        return followed


def _changes(old: Solution, new: Solution) -> Changes | None:
    """Under a horizon: at every stage, in the states that the new policy can be in by then."""
    changes = changes_by_stage(old, new, new.choices) or changed_decisions(old, new)
    if changes is None or new.stages is None or not isinstance(new.choices, Model):
        return changes
    from spec_rl.exact.fixed import FixedPolicy
    from spec_rl.exact.occupancy import shares_by_stage

    problem = Problem(new.choices, new.optimality.discount, horizon=new.horizon)
    shares = shares_by_stage(FixedPolicy(problem, new.as_policy(new.choices)))
    return changes.take(shares[0 if changes.stages is None else changes.stages, changes.indices] > 0)


def headline_only(result: Solution) -> Solution:
    """Just what a sweep's summary shows."""
    baseline, nothing = result.baseline and replace(result.baseline, values=np.zeros(0)), np.zeros(0)
    findings = [
        result.grade,
        baseline,
        result.finding(SinceLastPoint),
        result.log and replace(result.log, action_counts=None),
        (measures := result.finding(Measures)) and replace(measures, by_state={}),
        result.compared,
        result.curve if result.curve and result.curve.runs > 1 else None,
    ]
    arrays: dict[str, Any] = dict.fromkeys(("q", "choice", "eligible", "stages", "intervals", "visits"))
    return replace(result, **arrays, values=nothing, choices=NO_CHOICES, findings=list(filter(None, findings)))


class SweepRow(NamedTuple):
    algorithm: str
    point: dict[str, Any]
    figures: Floats
    """The start value, or the gain, for each seed."""
    losses: Floats
    changed: int | None
    """The decisions that differ from the row before, if that differs in the last swept key only."""
    changes: list[Change]
    beside: dict[tuple[str, str], float]
    """By kind and name: each measure, each named policy, and what averaged curves show; as a mean over the seeds."""


def summarise(results: Sequence[Solution]) -> list[SweepRow]:
    groups: dict[str, dict[str, list[Solution]]] = {}
    for label, result in zip(labels(results), results):
        groups.setdefault(label, {}).setdefault(repr(_point(result)), []).append(result)
    return [_row(label, seeds) for label, points in groups.items() for seeds in points.values()]


def _row(label: str, seeds: list[Solution]) -> SweepRow:
    figures = np.array([one.shown_headline for one in seeds])
    losses = np.array(
        [one.grade.policy_loss if one.grade else one.baseline.loss if one.baseline else np.nan for one in seeds]
    )
    answers = list(map(_beside, seeds))
    beside = {key: float(np.mean([one.get(key, np.nan) for one in answers])) for key in answers[0]}
    row = SweepRow(label, _point(seeds[0]), figures, losses, None, [], beside)
    if not (found := [since.changes for one in seeds if (since := one.finding(SinceLastPoint))]):
        return row
    # Only what changed under every seed, since the rest is noise.
    keys = [one.indices + (0 if one.stages is None else one.stages * np.int64(2**32)) for one in found]
    agreed = np.flatnonzero(np.isin(keys[0], reduce(np.intersect1d, keys)))
    first = found[0].take(agreed[:CHANGES_NAMED])
    named = first.described()
    if first.stages is not None:
        named = [one._replace(state=f"{one.state} at stage {stage}") for one, stage in zip(named, first.stages)]
    return row._replace(changed=len(agreed), changes=named)


def _beside(result: Solution) -> dict[tuple[str, str], float]:
    measures, named = result.finding(Measures) or Measures(), result.compared.named if result.compared else {}
    shown = {("measure", name): measures.shown(name) for name in measures.start}
    if (curve := result.curve) and curve.runs > 1 and curve.rms_error is not None:
        means = {"mean total per episode": curve.reward, "mean RMS error": curve.rms_error}
        shown |= {("curve", name): curve.over_all(figures) for name, figures in means.items()}
    return shown | {("policy", name): standing.shown for name, standing in named.items()}


def _point(result: Solution) -> dict[str, Any]:
    return {
        key: value
        for key, value in (result.sweep or {}).items()
        if not (key.startswith("algorithm.") and key.endswith(".seed"))
    }
