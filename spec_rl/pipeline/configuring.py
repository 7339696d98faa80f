"""An algorithm from its name and options, and whether it can take a problem."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from spec_rl.diagnostics import Diagnostic, Key, Place, SpecError, error, listing, quoted
from spec_rl.extension.algorithm import Algorithm, Supports
from spec_rl.extension.registry import blamed_on, installed, require_diagnostics
from spec_rl.numerics import count, magnitude
from spec_rl.problem import Average, FiniteHorizon, Log, Model, Problem
from spec_rl.sources.parameters import Parameters
from spec_rl.sources.schedules import Schedule
from spec_rl.spec.document import Document
from spec_rl.spec.keys import top_level_keys
from spec_rl.spec.overrides import with_value
from spec_rl.spec.validation import explain, with_integers, with_numbers

LARGEST_REWARD = 1e100
Assignments = Sequence[tuple[str, Any]]
"""Dotted keys and their values, as `--set` gives them."""


def configure(entry: Any, key: Key, parameters: Parameters) -> Algorithm:
    if isinstance(entry, Algorithm):
        return entry
    if not isinstance(entry, dict) or not isinstance(entry["name"], str):
        raise SpecError(error("invalid-value", "An algorithm is a name, or a table with a `name` and options.", key))
    kind = installed().find(entry["name"], (*key, "name"))
    options = {option: value for option, value in entry.items() if option != "name"}
    for name in kind.schedules:
        if isinstance(options.get(name), str):
            options[name] = Schedule.read(options[name], (*key, name), parameters)
    schedules = {name: value for name, value in options.items() if isinstance(value, Schedule)}
    with blamed_on(installed().describe(kind)):
        try:
            algorithm = _validated(kind, with_integers(options))
        except ValidationError as failure:
            options = with_numbers(options, failure, key, parameters.number)
            try:
                algorithm = _validated(kind, options)
            except ValidationError as still:
                raise SpecError(*explain(still, kind, key)) from None
    return algorithm.model_copy(update=schedules) if schedules else algorithm


def _validated(kind: type[Algorithm], options: Any) -> Algorithm:
    """As JSON, a list may fill a tuple and text an enum."""
    return kind.model_validate_json(json.dumps(options, default=_plain))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def builtin(name: str, **options: Any) -> Algorithm:
    """An algorithm that the pipeline needs for itself, with those of these options that it has."""
    kind = installed().find(name)
    return kind(**{option: value for option, value in options.items() if option in kind.model_fields})


def without_noise(problem: Problem, algorithm: Algorithm) -> Algorithm:
    """A model is solved exactly, so that a sampler's noise is not taken for a change."""
    if isinstance(problem.source, Log) or algorithm.is_exact:
        return algorithm
    return builtin("optimal" if algorithm.supports.task == "optimize" else "policy-evaluation")


def assigned(document: Document, assignments: Assignments) -> Document:
    for key, value in assignments:
        if isinstance(named := document.data.get("parameters"), dict) and key in named and key not in top_level_keys():
            raise SpecError(
                error("unknown-key", f"{quoted(key)} is a parameter. Write `parameters.{key}`.", Place(document.file))
            )
        document = with_value(document, key, value, options_of, Place(document.file))
    return document


def options_of(name: str) -> Collection[str] | None:
    """An algorithm's options as a spec writes them, or `None` if it is not installed."""
    kind = installed().algorithms.get(name)
    return None if kind is None else [field.alias or option for option, field in kind.model_fields.items()]


def objections(problem: Problem, algorithm: Algorithm, index: int, constrained: bool = False) -> list[Diagnostic]:
    """What the algorithm cannot honour, with the names of those that can; or else its own findings."""
    refusals = partial(_refusals, problem, constrained)
    if refusal := next(refusals(algorithm.supports), None):
        able = [name for name, kind in installed().algorithms.items() if not any(refusals(kind.supports))]
        advice = f" These can take this spec: {listing(able, 20)}." if able else ""
        return [replace(refusal, message=f"{quoted(algorithm.name)} {refusal.message}{advice}")]
    if constrained and not algorithm.is_exact:
        return [
            error(
                "unsupported",
                f"{quoted(algorithm.name)} cannot honour [constraints] if it stops early.",
                ("algorithm", index),
            )
        ]
    if isinstance(problem.source, Log) and problem.source.unread and algorithm.supports.task == "optimize":
        return list(problem.source.unread)
    if magnitude(problem.source.reward) > LARGEST_REWARD:
        return [
            error("too-large", f"A reward is larger than {LARGEST_REWARD:g}, so sums could overflow. Scale it down.")
        ]
    try:
        with blamed_on(installed().describe(type(algorithm))):
            found = require_diagnostics(list(algorithm.check(problem)))
    except SpecError as failure:
        found = failure.diagnostics
    return of_algorithm(index, found)


def of_algorithm(index: int, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Point an algorithm's findings at its own entry in the spec's list."""
    return [
        replace(one, at=("algorithm", index, *one.at[1:]))
        if type(one.at) is tuple and one.at[:1] == ("algorithm",)
        else one
        for one in diagnostics
    ]


def _refusals(problem: Problem, constrained: bool, supports: Supports) -> Iterator[Diagnostic]:
    def refuse(complaint: str, key: str) -> Diagnostic:
        return error("unsupported", complaint, (key,))

    source, criterion = problem.source, problem.optimality
    if constrained and isinstance(source, Log):
        advice = "`spec-rl export` the counted model, and constrain that."
        yield refuse(
            f"cannot honour [constraints] on a log, which can only estimate a measure. {advice}", "constraints"
        )
    if constrained and not (supports.exact and supports.task == "optimize" and supports.reads != "log"):
        yield refuse("cannot honour [constraints].", "constraints")
    if criterion.ability and not getattr(supports, criterion.ability):
        yield refuse(criterion.refusal, criterion.key)
    if problem.policy is None and supports.task == "off-policy":
        yield refuse("needs a `policy` to evaluate. Add one.", "algorithm")
    if isinstance(source, Model):
        if source.staged and not supports.stages:
            yield refuse("cannot honour rules that read `stage`.", "horizon")
        if problem.policy is None and supports.task == "evaluate" and source.has_choices:
            yield refuse(
                'evaluates a policy, and this model has choices. Add a `policy`, such as "uniform".', "algorithm"
            )
        if supports.reads == "log" and problem.horizon is not None:
            if source.final_value is not None and source.final_value.any():
                yield refuse("sees only simulated rewards, so it cannot honour `final_value`.", "algorithm")
            if problem.policy is not None and problem.policy.stages is not None:
                yield refuse("cannot simulate a `policy` that changes with the stage.", "policy")
    else:
        yield from (refuse(*reason) for reason in _refusals_of_log(problem, source, supports))


def _refusals_of_log(problem: Problem, log: Log, supports: Supports) -> Iterator[tuple[str, str]]:
    if supports.reads != "model":
        if problem.policy is not None and supports.task == "evaluate":
            yield "evaluates the policy that made the log, so it cannot honour `policy`.", "policy"
        if log.action is None and supports.task == "optimize":
            yield "needs the log's actions. Name their column in `columns`.", "log"
        if not supports.cut_episodes and log.cut.any():
            yield "needs whole episodes, and this log has cut ones.", "log"
    returns_alone = supports.reads == "log" and supports.task == "evaluate"
    if isinstance(problem.optimality, FiniteHorizon | Average) and not returns_alone:
        counted = count(log)
        if (unknown := counted.unknown if problem.policy is None else counted.tried(problem.policy)[1] > 0).any():
            missing = listing(counted.model.states.take(unknown))
            yield f"needs every state's moves for a horizon or an average, and the log lacks them for {missing}.", "log"
