"""Solving a spec again and again with other parameters."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError
from spec_rl.extension.algorithm import Algorithm
from spec_rl.numerics import report_progress
from spec_rl.pipeline.carrying import old_policy
from spec_rl.pipeline.changes import Match
from spec_rl.pipeline.configuring import builtin, without_noise
from spec_rl.pipeline.loading import SpecProblem
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.status import TOOL_FAULTS
from spec_rl.pipeline.tasks import Task, answer, light
from spec_rl.pipeline.workers import run_tasks
from spec_rl.problem import Model, Policy
from spec_rl.problem.arrays import rows_of
from spec_rl.problem.naming import plain
from spec_rl.questions.subject import Subject
from spec_rl.sources.parameters import Parameters
from spec_rl.sources.questions.uncertainty import build_uncertainty
from spec_rl.spec.document import Document
from spec_rl.spec.overrides import algorithm_entries, with_path

Values = Mapping[Key, float]
NAMED = ""
"""The place of the choice among the named policies, beside the states where an action is chosen."""
NONE = "none of them"
STARTS = 1_000
"""Every run keeps the best actions of at most this many, evenly spaced."""


class Point(NamedTuple):
    """What is kept of one run."""

    value: float
    """The headline figure."""
    measures: dict[str, float]
    policies: dict[str, float]
    best: dict[str, list[str]]
    """What ties for best: among the named policies if there are several, and else in each state of the start."""
    kept_loss: float = math.nan
    """What the policy that is best as written loses here."""

    def differs(self, other: "Point") -> list[str]:
        """Where nothing is best in both."""
        return [place for place, best in self.best.items() if set(best).isdisjoint(other.best.get(place, best))]

    def is_near(self, other: "Point") -> bool:
        mine, theirs = ([one.value, *one.measures.values(), *one.policies.values()] for one in (self, other))
        return bool(np.allclose(mine, theirs, rtol=1e-8, atol=0, equal_nan=True))

    def to_dict(self) -> dict[str, Any]:
        return dict(plain({"value": self.value, "measures": self.measures, "policies": self.policies}))


class Study:
    def __init__(self, subject: Subject, jobs: int | None, cluster: str | None, optimizing: bool) -> None:
        spec, self.jobs, self.cluster = subject.spec, jobs, cluster
        data, algorithm = spec.document.data, without_noise(spec, subject.algorithm)
        if optimizing and algorithm.supports.task != "optimize" and len(spec.questions.policies) < 2:
            algorithm = builtin("optimal")
        self.parameters = Parameters.of(data, spec.document.folder)
        self.numbers = self.parameters.numbers()
        self.uncertain = build_uncertainty(data.get("uncertainty") or {}, self.parameters, [])
        self.base = answer(spec, algorithm, brief=True)
        self.as_written, self.constrained = _point(None, spec, self.base), bool(spec.questions.constraints)
        following = "" if self.base.optimized or not spec.choices.has_choices else " of the policy that is evaluated"
        self.setting = replace(subject.setting, followed=None, following=following)
        entries = algorithm_entries(data)[:1] if algorithm is subject.algorithm else [algorithm.name]
        rest = {key: value for key, value in data.items() if key not in ("uncertainty", "expect", "sweep")}
        self._document = replace(spec.document, data={**rest, "algorithm": entries})
        # No run's bound is shown, so none is needed unless the rare outcomes that it looks into move a figure.
        self._proves = False
        if data.get("rules", {}).get("random"):
            (unproven,) = self.run([{}], "runs", here=True)
            self._proves = not (isinstance(unproven, Point) and unproven.is_near(self.as_written))

    def written(self, path: Key) -> float:
        given = self.numbers[path]
        return self.parameters.number(given, ("parameters", *path)) if isinstance(given, str) else given

    def run(
        self, points: Sequence[Values], noun: str, keeping: bool = False, here: bool = False
    ) -> Iterator[Point | Diagnostic]:
        """Each one's answer, or its first fault. `keeping` also values the policy that is best as written."""
        kept = replace(self.base, choices=light(self.base.choices)) if keeping else None
        batch, ask = os.urandom(8).hex(), partial(_solved, kept)
        tasks = (Task(self._with(values), None, True, False, batch, ask=ask, proves=self._proves) for values in points)
        with closing(run_tasks(tasks, len(points), self.jobs, None if here else self.cluster)) as outcomes:
            for done, outcome in enumerate(outcomes, 1):
                report_progress(f"{done:,} of {len(points):,} {noun}")
                faults = [one for one in outcome.diagnostics if one.severity == "error"]
                if any(fault.code in TOOL_FAULTS for fault in faults):
                    raise SpecError(*faults)
                yield faults[0] if faults else outcome.answers[0]

    def _with(self, values: Values) -> Document:
        document = self._document
        for path, value in values.items():
            document = with_path(document, ("parameters", *path), value)
        return document


def _solved(kept: Solution | None, problem: SpecProblem, algorithm: Algorithm) -> Point:
    if isinstance(problem.source, Model):  # their warning would not be shown
        problem = replace(problem, source=replace(problem.source, clips=()))
    return _point(kept, problem, answer(problem, algorithm, brief=True))


def _point(kept: Solution | None, problem: SpecProblem, result: Solution) -> Point:
    named, sign = result.compared.named if result.compared else {}, -1 if result.minimized else 1
    best: dict[str, list[str]] = {}
    if len(named) > 1:
        able = {
            name: one
            for name, one in named.items()
            if one.meets_constraints is not False and one.headline == one.headline
        }
        floor = max((sign * one.headline - one.error for one in able.values()), default=0)
        tied = [name for name, one in able.items() if sign * one.headline + one.error >= floor]
        best = {NAMED: tied or [NONE]}
    elif result.best is not None and result.choices.has_choices:
        # A constrained optimum is not indifferent to how it mixes its actions, so its likeliest stands for it.
        assert result.choice is not None
        chosen = Policy.choosing(result.choices, result.choice).taken if result.mix else result.best
        starts = np.flatnonzero(problem.source.start)
        pairs = rows_of(result.choices.first_pair, starts[:: -(-len(starts) // STARTS)])[0]
        pairs = pairs[chosen[pairs]]
        states, actions = result.choices.states, result.choices.actions
        for state, action in zip(
            states.take(result.choices.pair_state[pairs]), actions.take(result.choices.pair_action[pairs])
        ):
            best.setdefault(state, []).append(action)
    point = Point(result.headline, result.measures or {}, {name: one.headline for name, one in named.items()}, best)
    carried = kept and old_policy(problem, kept, result, Match(kept.choices, result.choices))
    return point._replace(kept_loss=carried.earned.loss) if carried else point
