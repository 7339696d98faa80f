"""The questions as functions, which the commands call too. Each imports its code when it is used."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spec_rl.diagnostics import Diagnostic, SpecError, missing_extra
from spec_rl.pipeline.api import Overrides, Spec, document_of, loaded
from spec_rl.pipeline.loading import located, read_policy
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Problem

if TYPE_CHECKING:
    from spec_rl.output.report.page import Page
    from spec_rl.pipeline.batch import Request
    from spec_rl.questions.explain import Explanation
    from spec_rl.questions.export import Export
    from spec_rl.questions.forecast import Forecast
    from spec_rl.questions.sensitivity import Sensitivity
    from spec_rl.questions.simulate import Simulation
    from spec_rl.questions.subject import Subject
    from spec_rl.spec.discovery import Found

Followed = str | Solution | Mapping[str, Any] | None
"""A policy's name; or a result, or a table as in `[policies]`."""
Output = str | PathLike[str]


def explain(
    spec: Spec | Problem,
    state: object,
    *,
    stage: int | None = None,
    policy: Followed = None,
    overrides: Overrides = None,
) -> Explanation:
    """Why this action: what each one in a state is worth, and where it leads."""
    from spec_rl.questions.explain import explain

    name = ",".join(f"{key}={value}" for key, value in state.items()) if isinstance(state, Mapping) else str(state)
    with _subject(spec, policy, overrides) as subject:
        return explain(subject, name, stage)


def forecast(spec: Spec | Problem, *, policy: Followed = None, overrides: Overrides = None) -> Forecast:
    """What will happen: the chance of each ending, the mean number of steps, and where they are spent."""
    from spec_rl.questions.forecast import forecast

    with _subject(spec, policy, overrides) as subject:
        return forecast(subject)


def simulate(
    spec: Spec | Problem,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    policy: Followed = None,
    output: Output | None = None,
    overrides: Overrides = None,
) -> Simulation:
    """What might happen: the spread of the total and of each measure. `output` saves the steps as a log."""
    from spec_rl.output.files import require_writable
    from spec_rl.questions.simulate import simulate

    with _subject(spec, policy, overrides) as subject:
        if output is None:
            return simulate(subject, episodes, steps, seed, keep=False)
        from spec_rl.output.tables import require_table_name, write_columns

        require_writable(require_table_name(Path(output)), [subject.spec.document])
        simulation = simulate(subject, episodes, steps, seed, keep=True)
        write_columns(simulation.played or {}, Path(output))
        return simulation


def sensitivity(
    spec: Spec | Problem,
    *,
    draws: int | None = None,
    seed: int = 0,
    break_even: str | tuple[str, float, float] | None = None,
    jobs: int | None = 1,
    cluster: str | None = None,
    overrides: Overrides = None,
) -> Sensitivity:
    """What the answer hangs on. `break_even` is a parameter with a low and a high value, or "name=low..high"."""
    from spec_rl.questions.sensitivity import sensitivity
    from spec_rl.questions.sensitivity.break_even import parse_span
    from spec_rl.questions.sensitivity.study import Study

    span = parse_span(break_even) if isinstance(break_even, str) else break_even
    with _subject(spec, None, overrides) as subject:
        return sensitivity(Study(subject, jobs, cluster, optimizing=span is not None), draws, seed, span)


def export(spec: Spec | Problem, output: Output, *, overrides: Overrides = None) -> Export:
    """Save the built or counted model as an edge table; or as a new spec, with that table beside it."""
    from spec_rl.output.exported import require_room, write_export
    from spec_rl.questions.export import export

    with _subject(spec, None, overrides) as subject:
        require_room(Path(output), subject.spec.document)
        exported = export(subject)
        write_export(exported, Path(output))
        return exported


def report(
    spec: Spec, output: Output | None = None, *, draws: int | None = None, jobs: int = 1, overrides: Overrides = None
) -> Page:
    """The HTML page, which a notebook shows whole. `output` saves it."""
    from spec_rl.pipeline.batch import Request
    from spec_rl.spec.discovery import Found

    request = Request("report", assignments=list((overrides or {}).items()), jobs=jobs)
    page, diagnostics = reported(Found([document_of(spec)]), request, None if output is None else Path(output), draws)
    if page is None:
        raise SpecError(*diagnostics)
    return page


def reported(
    found: Found, request: Request, output: Path | None, draws: int | None
) -> tuple[Page | None, list[Diagnostic]]:
    """If every run fails there is no page, and an earlier one is left as it is."""
    from spec_rl.output.files import require_writable
    from spec_rl.output.report import can_draw
    from spec_rl.pipeline.batch import planned_documents, run_specs

    if not can_draw():
        raise missing_extra("A report needs", "report")
    from spec_rl.output.report.page import page

    if output:
        require_writable(output, planned_documents(found, request))
    solved = run_specs(found, request)
    written = page(solved, request, draws) if solved.results else None
    if written and output:
        written.save(output)
    return written, solved.diagnostics


@contextmanager
def _subject(spec: Spec | Problem, policy: Followed, overrides: Overrides) -> Iterator[Subject]:
    from spec_rl.questions.subject import Subject

    given = policy if isinstance(policy, Solution | Mapping) else None
    if given is not None and not isinstance(spec, Problem):
        overrides = {**(overrides or {}), "policies.given": given}
    problem, algorithms, _ = loaded(spec, overrides)
    with located(problem.document):
        if given is not None and isinstance(spec, Problem):
            named = {"given": read_policy(given, problem.source, problem.horizon, [])}
            problem = replace(problem, questions=replace(problem.questions, policies=named))
        yield Subject(problem, algorithms[0], policy if isinstance(policy, str | None) else "given")
