"""The Python entry points."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike, fspath
from typing import Any

from spec_rl.diagnostics import Diagnostic, SpecError, error, has_errors, warning
from spec_rl.extension.algorithm import Algorithm
from spec_rl.pipeline import loading
from spec_rl.pipeline.configuring import assigned
from spec_rl.pipeline.lint_names import lint_names
from spec_rl.pipeline.loading import Loaded, SpecProblem
from spec_rl.pipeline.solution import Solution, Solutions
from spec_rl.pipeline.tasks import answer
from spec_rl.problem import Log, Problem
from spec_rl.spec.document import Document
from spec_rl.spec.overrides import algorithm_entries, default_algorithm
from spec_rl.spec.sections import LogSection, is_frame
from spec_rl.spec.validation import validated

Spec = str | PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, Any] | None
"""Dotted keys and their values, as `--set` gives them."""


def load(spec: Spec) -> SpecProblem:
    """Read and validate a spec, from its path or its data. Raises `SpecError`, which holds every `.diagnostics`."""
    return loaded(spec).problem


def loaded(spec: Spec | Problem, overrides: Overrides = None) -> Loaded:
    return _loaded(spec, document_of(spec, overrides))


def solve(
    spec: Spec | Problem,
    algorithm: str | Algorithm | None = None,
    *,
    trace: bool = False,
    curves: bool = False,
    overrides: Overrides = None,
    **options: Any,
) -> Solution:
    """Solve with one algorithm, by default the spec's first. `options` override its own. Warnings are in the result."""
    if isinstance(algorithm, Algorithm) and options:
        raise TypeError("give options with an algorithm's name, or to its constructor")
    document = document_of(spec, overrides)
    if algorithm is not None:
        entry = algorithm if isinstance(algorithm, Algorithm) else {"name": algorithm, **options}
        document = replace(document, data={**document.data, "algorithm": entry}, overridden=(("algorithm",),))
    elif options or isinstance(spec, Problem):
        entries = [
            {**entry, **options} if isinstance(entry, dict) else entry for entry in algorithm_entries(document.data)
        ]
        document = replace(document, data={**document.data, "algorithm": entries[:1]})
    problem, algorithms, _ = _loaded(spec, document)
    return answer(replace(problem, trace=trace or problem.trace, curves=curves or problem.curves), algorithms[0])


def run(
    spec: Spec | Problem,
    *,
    jobs: int = 1,
    cluster: str | None = None,
    trace: bool = False,
    curves: bool = False,
    overrides: Overrides = None,
) -> Solutions:
    """Every result of a spec: each algorithm at each point of its sweep, on `jobs` processes or a Dask `cluster`.

    If any run fails, this raises `SpecError`, whose `results` are those of the others.
    """
    from spec_rl.pipeline.batch import Request, run_specs
    from spec_rl.spec.discovery import Found

    if isinstance(spec, Problem):
        problem, algorithms, _ = loaded(spec, overrides)
        return Solutions(
            answer(replace(problem, trace=trace, curves=curves), one, index) for index, one in enumerate(algorithms)
        )
    report = run_specs(
        Found([document_of(spec)]),
        Request(
            "solve", assignments=list((overrides or {}).items()), trace=trace, curves=curves, jobs=jobs, cluster=cluster
        ),
    )
    if has_errors(report.diagnostics):
        failure = SpecError(*report.diagnostics)
        failure.results = Solutions(report.results)
        raise failure
    return Solutions(report.results)


def read_log(frame: Any, **keys: Any) -> Log:
    """A log from a pandas, Polars or Arrow table, with a step in each row. Takes the keys of `[log]`."""
    from spec_rl.sources.formula.scope import Scope
    from spec_rl.sources.logs.formulas import Formulas
    from spec_rl.sources.logs.table import table_log
    from spec_rl.sources.tables.sheets import DataFrame

    faults: list[Diagnostic] = []
    document = Document({})
    with loading.located(document, faults):
        if not is_frame(frame) or {"file", "episodes"} & keys.keys():
            raise SpecError(
                error("invalid-value", "`read_log` reads a data frame. For files, `load` a spec with a [log].")
            )
        section = validated(LogSection, keys, ("log",))
        log = table_log([DataFrame(frame)], section, Formulas(section, Scope({}), {}, faults), faults)
    faults += lint_names(log, "log")
    return replace(log, diagnostics=tuple(document.located(faults)))


def document_of(spec: Spec | Problem, overrides: Overrides = None) -> Document:
    if overrides and isinstance(spec, Problem):
        raise TypeError("give `overrides` with a spec's path or data: a `Problem` is built already")
    if isinstance(spec, SpecProblem):
        return spec.document
    if isinstance(spec, Problem):
        return Document({"algorithm": default_algorithm(isinstance(spec.source, Log), vars(spec))})
    document = Document(spec) if isinstance(spec, Mapping) else Document.read(fspath(spec))
    return assigned(document, list((overrides or {}).items()))


def _loaded(spec: Spec | Problem, document: Document) -> Loaded:
    if isinstance(spec, Problem):
        return loading.adopt(spec, document)
    loaded = loading.load(document)
    if not document.swept:
        return loaded
    message = "This takes the spec as written. `spec_rl.run` and `spec-rl solve` run its sweep."
    skipped = document.located([warning("unused-option", message, ("sweep",))])
    return loaded._replace(problem=replace(loaded.problem, diagnostics=(*loaded.problem.diagnostics, *skipped)))
