"""Many specs, and every point of their sweeps."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from spec_rl.diagnostics import Diagnostic, Place, SpecError, error, has_errors
from spec_rl.extension.registry import installed
from spec_rl.numerics import report_progress
from spec_rl.pipeline.configuring import Assignments, assigned, options_of
from spec_rl.pipeline.expectations import check_results
from spec_rl.pipeline.loading import Loaded
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.sweeps import Follower, headline_only
from spec_rl.pipeline.tasks import Outcome, Task
from spec_rl.pipeline.workers import run_tasks
from spec_rl.spec.discovery import Found
from spec_rl.spec.document import Document, dotted, leaves, require_shallow
from spec_rl.spec.overrides import with_algorithms, with_value
from spec_rl.spec.sweeps import sweep_points


@dataclass(frozen=True)
class Request:
    mode: Literal["solve", "validate", "check", "report"]
    """A report takes a sweep in rising order, and keeps the problem at the point nearest to the spec as written."""
    algorithms: Sequence[str] = ()
    assignments: Assignments = ()
    trace: bool = False
    curves: bool = False
    jobs: int | None = None
    cluster: str | None = None
    summary_only: bool = False
    """Of a sweep's runs, keep only what its summary shows."""


@dataclass
class SpecReport:
    file: str
    title: str | None = None
    description: str | None = None
    results: list[Solution] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    size: str | None = None
    tested: int = 0
    """How many expected figures were compared."""
    loaded: Loaded | None = None
    point: dict[str, Any] | None = None
    """Of the sweep, where that problem was kept."""


@dataclass
class Report:
    specs: list[SpecReport] = field(default_factory=list)
    general: list[Diagnostic] = field(default_factory=list)
    """Findings that belong to no spec."""
    skipped: int = 0

    @property
    def results(self) -> list[Solution]:
        return [result for spec in self.specs for result in spec.results]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [*(diagnostic for spec in self.specs for diagnostic in spec.diagnostics), *self.general]


def run_specs(found: Found, request: Request) -> Report:
    report = Report(general=list(installed().faults), skipped=found.skipped)
    for fault in found.faults:
        if fault.file is None:
            report.general.append(fault)
        else:
            report.specs.append(SpecReport(fault.file, diagnostics=[fault]))
    planned = [_plan(document, request) for document in found.documents]
    tasks = [task for _, its_tasks in planned for task in its_tasks]
    outcomes, follower = list[Outcome](), Follower()
    try:
        for outcome in run_tasks(tasks, len(tasks), request.jobs or 1, request.cluster):
            results = follower.follow(outcome.results)
            is_brief = request.summary_only or (request.mode == "report" and outcome.loaded is None)
            outcome.results = [headline_only(one) if is_brief and one.sweep else one for one in results]
            outcomes.append(outcome)
            report_progress(f"{len(outcomes):,} of {len(tasks):,} runs")
    except SpecError as failure:
        report.general += failure.diagnostics
        return report
    done = iter(outcomes)
    for spec, its_tasks in planned:
        _gather(spec, its_tasks, [next(done) for _ in its_tasks], request)
        report.specs.append(spec)
    if request.mode == "check" and not any(spec.tested for spec in report.specs) and not has_errors(report.diagnostics):
        message = "No spec has an [expect], so nothing was tested. Add one, or use `spec-rl validate`."
        report.general.append(error("no-expectations", message, Place(None)))
    return report


def planned_documents(found: Found, request: Request) -> list[Document]:
    """The specs as they were found, and as `--set` and their sweeps change them."""
    return [*found.documents, *(task.document for document in found.documents for task in _plan(document, request)[1])]


def _plan(document: Document, request: Request) -> tuple[SpecReport, list[Task]]:
    title, description = (
        text if isinstance(text := document.data.get(key), str) else None for key in ("name", "description")
    )
    spec = SpecReport(document.file or "", title, description)
    try:
        document = assigned(with_algorithms(document, request.algorithms), request.assignments)
        require_shallow(document.swept)
        named = ("algorithm", "algorithm.name") if request.algorithms else ()
        # A key that is set from outside is no longer swept.
        points = sweep_points(document.swept, fixed=[*dict(request.assignments), *named])
        points = _rising(points) if request.mode == "report" else points
        batch, tasks = os.urandom(8).hex(), []
        for point in points:
            varied = document
            for key, value in point.items():
                varied = with_value(varied, key, value, options_of, ("sweep", key))
            tasks.append(
                Task(varied, point or None, request.mode != "validate", request.trace, batch, curves=request.curves)
            )
        if request.mode == "report":
            nearest = _nearest(document, points)
            tasks[nearest] = replace(tasks[nearest], keeps=True)
    except SpecError as failure:
        spec.diagnostics = document.located(failure.diagnostics)
        return spec, []
    return spec, tasks


def _rising(points: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """What is not a number keeps its order."""
    ranks = []
    for values in zip(*(point.values() for point in points)):
        first = {text: rank for rank, text in enumerate(dict.fromkeys(map(repr, values)))}
        ranks.append(
            values if all(type(one) in (int, float) for one in values) else [first[repr(one)] for one in values]
        )
    return [points[row[-1]] for row in sorted(zip(*ranks, range(len(points))))]


def _nearest(document: Document, points: Sequence[dict[str, Any]]) -> int:
    """The first point that has the most of the values which the spec has outside its sweep."""
    settings = {key: document.data.get(key) for key in {swept.partition(".")[0] for swept in points[0]}}
    written = {dotted(key): value for key, value in leaves(settings, ()) if isinstance(value, int | float | str)}
    shared = [sum(written.get(key) == value for key, value in point.items()) for point in points]
    return shared.index(max(shared))


def _gather(spec: SpecReport, tasks: list[Task], outcomes: list[Outcome], request: Request) -> None:
    """A finding that only some points of a sweep have says which."""
    points: dict[Diagnostic, list[Any]] = {}
    for task, outcome in zip(tasks, outcomes):
        spec.results += outcome.results
        spec.size = spec.size or outcome.size
        if outcome.loaded:
            spec.loaded, spec.point, spec.size = outcome.loaded, task.sweep, outcome.size
        for diagnostic in dict.fromkeys(outcome.diagnostics):
            points.setdefault(diagnostic, []).append(task.sweep)
    for diagnostic, where in points.items():
        if len(where) < len(tasks):
            point = ", ".join(f"{key} = {value}" for key, value in where[0].items())
            more = f" and {len(where) - 1:,} more" if len(where) > 1 else ""
            diagnostic = replace(diagnostic, message=f"{diagnostic.message} (in the run with {point}{more})")
        spec.diagnostics.append(diagnostic)
    if request.mode == "check" and tasks:
        expectations = next((outcome.expectations for outcome in outcomes if outcome.expectations), [])
        spec.tested, misses = check_results(expectations, spec.results, not has_errors(spec.diagnostics))
        spec.diagnostics += tasks[0].document.located(misses)
