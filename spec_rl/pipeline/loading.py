"""From a document to a problem and its algorithms, with every fault that can be found without solving."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from spec_rl.diagnostics import Diagnostic, Key, PluginError, SpecError, error, has_errors, stop_on_errors, warning
from spec_rl.extension.algorithm import Algorithm
from spec_rl.extension.registry import installed
from spec_rl.pipeline.configuring import configure, objections
from spec_rl.pipeline.expectations import Expectation, unknown_questions
from spec_rl.pipeline.lint import lint
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Log, Model, Policy, Problem
from spec_rl.problem.questions import Questions
from spec_rl.sources.asked import Asked
from spec_rl.sources.build import Built, blamed_on_source, build
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.parameters import Parameters
from spec_rl.spec.document import Document, require_shallow
from spec_rl.spec.keys import section_names, source_of
from spec_rl.spec.overrides import algorithm_entries
from spec_rl.spec.settings import FORMAT, Settings
from spec_rl.spec.validation import validate, validated

ABOUT_NAMES = {"unknown-state", "dead-end", "terminal-has-edges"}
LEAST_DISCOUNT = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class SpecProblem(Problem):
    """A problem that remembers its spec."""

    document: Document = field(repr=False)
    diagnostics: tuple[Diagnostic, ...] = ()
    """The spec's warnings."""
    questions: Questions = field(default_factory=Questions, repr=False)


class Loaded(NamedTuple):
    problem: SpecProblem
    algorithms: list[Algorithm]
    expectations: list[Expectation]


def load(document: Document, built: Built | None = None, proves: bool = True) -> Loaded:
    """`built` is the document's source, if that is at hand already."""
    faults: list[Diagnostic] = []
    with located(document, faults):
        parameters = Parameters.of(document.data, document.folder)
        parameters.from_files |= built.from_files if built else {}
        settings = _settings(document, parameters, faults)
        built = built or _build(document, settings, parameters, faults, proves)
        algorithms = _algorithms(algorithm_entries(document.data), faults, parameters)
        if built is None:
            stop_on_errors(faults)
        assert built is not None
        questions = _questions(document, settings, built, parameters, faults)
        expectations = _expectations(settings, questions, parameters, faults)
        # Setting a parameter that nothing uses would quietly solve the unchanged problem.
        faults += [
            replace(one, severity="error") if one.code == "unused-parameter" and one.at in document.overridden else one
            for one in [*built.warnings, *parameters.unused(built.used)]
        ]
        problem = _problem(document, settings, built, questions, faults)
        faults += lint(problem, source_of(document.data))
        return _checked(problem, algorithms, expectations, faults)


def adopt(problem: Problem, document: Document) -> Loaded:
    """A problem from Python meets the same checks as a spec's. Only the algorithms are taken from the document."""
    faults = list(problem.source.diagnostics if isinstance(problem.source, Log) else ())
    faults += problem.diagnostics if isinstance(problem, SpecProblem) else ()
    with located(document, faults):
        questions = problem.questions if isinstance(problem, SpecProblem) else Questions()
        if questions and questions.source is not problem.source:
            message = "These measures and policies were built for another source. Make a new `Problem` of this one."
            raise SpecError(error("conflicting-keys", message))
        given = {one.name: getattr(problem, one.name) for one in fields(Problem)}
        parameters = Parameters.of(document.data, document.folder)
        adopted = SpecProblem(**given, document=document, questions=questions)
        return _checked(adopted, _algorithms(algorithm_entries(document.data), faults, parameters), [], faults)


def _checked(
    problem: SpecProblem, algorithms: dict[int, Algorithm], expectations: list[Expectation], faults: list[Diagnostic]
) -> Loaded:
    if not isinstance(given := cast(object, problem.policy), Policy | None):
        problem = replace(problem, policy=read_policy(given, problem.source, problem.horizon, faults))
    for index, algorithm in algorithms.items():
        faults += objections(problem, algorithm, index, bool(problem.questions.constraints))
    stop_on_errors(faults)
    faults += installed().check(problem)
    stop_on_errors(faults)
    problem = replace(problem, diagnostics=tuple(problem.document.located(faults)))
    return Loaded(problem, list(algorithms.values()), expectations)


def build_source(document: Document) -> Built | None:
    """The source alone, or `None` if anything is wrong; `load` then says what."""
    faults: list[Diagnostic] = []
    try:
        parameters = Parameters.of(document.data, document.folder)
        built = _build(document, _settings(document, parameters, faults), parameters, faults)
        faults += parameters.unused(())  # which reads the files that only an option needs
    except SpecError:
        return None
    return None if has_errors(faults) else built


def read_policy(given: object, source: Model | Log, horizon: int | None, faults: list[Diagnostic]) -> Policy:
    from spec_rl.sources.policies.rows import rows_of_policy
    from spec_rl.sources.policies.section import build_policy

    if isinstance(given, Solution):
        given = rows_of_policy(given.as_policy(given.choices), given.choices)
    else:
        given = validated(Settings, {"policy": given}, ()).policy
    return build_policy(given, source, horizon, Scope({}), Path(), faults)


@contextmanager
def located(document: Document, faults: list[Diagnostic] | None = None) -> Iterator[None]:
    """Give the diagnostics of a `SpecError`, and those gathered before it, their places in the document."""
    try:
        yield
    except SpecError as failure:
        raise type(failure)(*document.located([*(faults or ()), *failure.diagnostics])) from failure.__cause__


def _settings(document: Document, parameters: Parameters, faults: list[Diagnostic]) -> Settings:
    require_shallow(data := document.data)
    if type(version := data.get("format")) is int and version > FORMAT:
        message = f"This spec has format {version}, and this program reads format {FORMAT}: upgrade spec-rl."
        raise SpecError(error("newer-format", message, ("format",)))
    sections = section_names()
    written = {key: value for key, value in data.items() if key not in sections and not isinstance(value, Solution)}
    if isinstance(named := written.get("policies"), dict):
        written["policies"] = {name: given for name, given in named.items() if not isinstance(given, Solution)}
    settings, _ = validate(Settings, written, (), faults, parameters.number)
    if data.get("discount") is None and data.get("criterion", "total") == "total":
        message = "`discount` is missing. Add a number from 0 to 1, above the first [table]."
        faults.append(error("missing-key", message))
    elif (
        isinstance(rate := data.get("discount"), float)
        and 0 < rate < LEAST_DISCOUNT
        and ("discount",) not in document.overridden
    ):
        message = (
            f"A discount of {rate:g} ignores nearly all but the first step. If it is a rate of {100 * rate:g}%, write"
            f' "1 / (1 + {rate:g})". To keep it, write it in quotes.'
        )
        faults.append(warning("discount-is-a-rate", message, ("discount",)))
    return settings or Settings()


def _build(
    document: Document, settings: Settings, parameters: Parameters, faults: list[Diagnostic], proves: bool = True
) -> Built | None:
    found: list[Diagnostic] = []
    removed: list[Key] = []
    try:
        kind = source_of(document.data)
        asked, written = Asked(), document.data[kind.name]
        if any(type(fault.at) is tuple and fault.at[:1] == ("measures",) for fault in faults):
            return None
        if settings.measures or settings.policies:
            from spec_rl.sources.questions.building import asked_of

            asked, written = asked_of(settings, kind.name, written)
        with blamed_on_source(kind):
            section, removed = validate(kind, written, (kind.name,), faults, parameters.number)
        if section is None or any(_left_out(key, document, settings) for key in ("parameters", "horizon")):
            return None
        built = build(section, settings, replace(asked, proves=proves), parameters, document.folder, found)
    except PluginError:
        raise  # with its cause, for the traceback
    except SpecError as failure:
        faults += _independent([*found, *failure.diagnostics], removed)
        return None
    return None if removed else built


def _left_out(key: str, document: Document, settings: Settings) -> bool:
    """Whether validation dropped a key, or entries of it, so that what depends on it cannot be checked."""
    given, kept = document.data.get(key), getattr(settings, key)
    return len(given) > len(kept or ()) if isinstance(given, dict) else given is not None and not kept


def _independent(faults: list[Diagnostic], removed: list[Key]) -> list[Diagnostic]:
    """The faults that do not merely follow from leaving out the invalid keys."""
    if not removed:
        return faults
    if not all(key[:1] == ("edges",) and len(key) == 3 for key in removed):
        return []
    return [fault for fault in faults if fault.code in ABOUT_NAMES or all(key[-1] == "reward" for key in removed)]


def _algorithms(entries: list[Any], faults: list[Diagnostic], parameters: Parameters) -> dict[int, Algorithm]:
    if not entries:
        faults.append(
            error("invalid-value", "The list of algorithms is empty. Name one, or remove the key.", ("algorithm",))
        )
    algorithms = {}
    for index, entry in enumerate(entries):
        try:
            algorithms[index] = configure(entry, ("algorithm", index), parameters)
        except SpecError as failure:
            faults += failure.diagnostics
    return algorithms


def _questions(
    document: Document, settings: Settings, built: Built, parameters: Parameters, faults: list[Diagnostic]
) -> Questions:
    questions, named = built.questions, document.data.get("policies")
    if isinstance(named, dict) and any(isinstance(given, Solution) for given in named.values()):
        results = {name: given for name, given in named.items() if isinstance(given, Solution)}
        read = {name: read_policy(given, built.source, settings.horizon, faults) for name, given in results.items()}
        questions = replace(questions, policies={**questions.policies, **read})
    if settings.constraints:
        from spec_rl.sources.questions.bounds import build_constraints

        discount = None if settings.criterion == "average" else settings.discount
        bounds = build_constraints(settings.constraints, questions.measures, discount, Scope(parameters), faults)
        questions = replace(questions, constraints=bounds)
    if settings.uncertainty:
        from spec_rl.sources.questions.uncertainty import build_uncertainty

        build_uncertainty(settings.uncertainty, parameters, faults)
    return replace(questions, source=built.source)


def _expectations(
    settings: Settings, questions: Questions, parameters: Parameters, faults: list[Diagnostic]
) -> list[Expectation]:
    keys = [("expect", index) for index in range(len(settings.expectations))]
    expectations = [Expectation.of(given, key, Scope(parameters)) for given, key in zip(settings.expectations, keys)]
    if not has_errors(faults):
        faults += [fault for one, key in zip(expectations, keys) for fault in unknown_questions(one, questions, key)]
    return expectations


def _problem(
    document: Document, settings: Settings, built: Built, questions: Questions, faults: list[Diagnostic]
) -> SpecProblem:
    if _left_out("policy", document, settings) or (settings.discount is None and settings.criterion == "total"):
        stop_on_errors(faults)
    return SpecProblem(
        built.source,
        1.0 if settings.discount is None else settings.discount,
        objective=settings.objective,
        horizon=settings.horizon,
        criterion=settings.criterion,
        policy=given if isinstance(given := document.data.get("policy"), Solution) else built.policy,  # type: ignore[arg-type]
        document=document,
        questions=questions,
    )
