"""The Python entry points."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike, fspath
from typing import Any

from spec_rl.diagnostics import Diagnostic, SpecError, error, stop_on_errors, warning
from spec_rl.extension.algorithm import Algorithm
from spec_rl.extension.registry import installed
from spec_rl.pipeline import loading, solving
from spec_rl.pipeline.configuring import configure, objections, of_algorithm
from spec_rl.pipeline.lint_names import lint_names
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Log, Problem
from spec_rl.spec.document import Document
from spec_rl.spec.overrides import default_algorithm
from spec_rl.spec.sections import LogSection
from spec_rl.spec.validation import validated

Spec = str | PathLike[str] | Mapping[str, Any]


def load(spec: Spec) -> Problem:
    """Read and validate a spec, from its path or its data. Raises `SpecError`, which holds every `.diagnostics`."""
    return load_document(_document(spec))


def solve(
    spec: Spec | Problem, algorithm: str | Algorithm | None = None, *, trace: bool = False, **options: Any
) -> Solution:
    """Solve with one algorithm, by default the spec's first. `options` override its own. Warnings are in the result."""
    registry = installed()
    if isinstance(spec, Problem):
        document, problem = Document({}, spec.file), spec
    else:
        document = _document(spec)
        if algorithm is not None:
            document = replace(document, overridden=(("algorithm",),))
        problem = load_document(document, with_algorithms=algorithm is None and not options)
    with loading.located(document):
        if problem.written_policy is not None:
            problem = loading.with_written_policy(problem)
        if isinstance(algorithm, Algorithm):
            if options:
                raise TypeError("give options with an algorithm's name, or to its constructor")
        else:
            entry = {"name": algorithm} if algorithm is not None else _first_algorithm(problem)
            algorithm = configure(
                {**entry, **options} if isinstance(entry, dict) else entry, ("algorithm", 0), registry
            )
        found = objections(problem, algorithm, 0, registry)
        stop_on_errors(found)
        result = solving.solve(replace(problem, trace=trace or problem.trace), algorithm, registry)
    found = document.located([*found, *of_algorithm(0, list(result.diagnostics))])
    earlier = [*problem.diagnostics, *(problem.source.diagnostics if isinstance(problem.source, Log) else ())]
    return replace(result, diagnostics=list(dict.fromkeys([*earlier, *found])))


def read_log(frame: Any, **keys: Any) -> Log:
    """A log from a pandas, Polars or Arrow table, with a step in each row. Takes the keys of `[log]`."""
    from spec_rl.sources.logs.table import table_log
    from spec_rl.sources.tables.sheets import DataFrame

    faults: list[Diagnostic] = []
    document = Document({})
    with loading.located(document, faults):
        if not hasattr(type(frame), "columns") or {"file", "episodes"} & keys.keys():
            raise SpecError(
                error("invalid-value", "`read_log` reads a data frame. For files, `load` a spec with a [log].")
            )
        section = validated(LogSection, keys, ("log",))
        log = table_log([DataFrame(frame)], section, faults)
    faults += lint_names(log, "log")
    return replace(log, diagnostics=tuple(document.located(faults)))


def _document(spec: Spec) -> Document:
    return Document(spec) if isinstance(spec, Mapping) else Document.read(fspath(spec))


def load_document(document: Document, with_algorithms: bool = True) -> Problem:
    problem = loading.load(document, installed(), with_algorithms=with_algorithms).problem
    if document.data.get("sweep"):
        skipped = warning(
            "unused-option", "Python solves the spec as written. Run its sweep with `spec-rl solve`.", ("sweep",)
        )
        problem = replace(problem, diagnostics=(*problem.diagnostics, *document.located([skipped])))
    return problem


def _first_algorithm(problem: Problem) -> Any:
    default = default_algorithm(isinstance(problem.source, Log), problem.policy is not None)
    return problem.algorithms[0] if problem.algorithms else {"name": default}
