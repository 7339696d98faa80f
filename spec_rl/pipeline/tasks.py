"""One spec at one point of its sweep: the unit of work that a worker can be given."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spec_rl.diagnostics import Diagnostic, Place, SpecError, error, plural
from spec_rl.extension.algorithm import Algorithm
from spec_rl.extension.registry import Registry, installed
from spec_rl.numerics.kernels import one_thread
from spec_rl.pipeline.configuring import of_algorithm
from spec_rl.pipeline.expectations import Expectation, unknown_states
from spec_rl.pipeline.loading import Loaded, SpecProblem, build_source, load
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.solving import solve
from spec_rl.pipeline.status import unexpected
from spec_rl.problem import Choices, Log, Model, Problem
from spec_rl.sources.build import Built, build_inputs
from spec_rl.spec.document import Document
from spec_rl.spec.keys import section_names
from spec_rl.tracebacks import in_brief

KEPT_OUTCOMES = 200_000
"""A result keeps a model up to this size, to draw it; a sweep could not hold many larger ones."""


@dataclass(frozen=True)
class Task:
    document: Document
    sweep: dict[str, Any] | None
    solves: bool
    trace: bool
    batch: str
    """Tasks of one batch may share a source, since its files are taken not to change meanwhile."""
    built: Built | None = None
    needs: frozenset[str] = frozenset()
    """What a worker must have installed, as `Registry.offers` names it."""
    curves: bool = False
    ask: Callable[[SpecProblem, Algorithm], Any] | None = None
    """What to do in place of solving."""
    proves: bool = True
    """Whether the error bound is wanted, and so must cover the model's folded tails."""
    keeps: bool = False
    """Whether the outcome holds on to the problem, for further questions."""


@dataclass
class Outcome:
    results: list[Solution] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    size: str | None = None
    expectations: list[Expectation] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    loaded: Loaded | None = None


_last_source: dict[str, Built | None] = {}


def shared_source(task: Task) -> Built | None:
    """Successive points of a sweep often have the same source, so the last one is kept."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        key = repr([task.batch, task.document.folder, build_inputs(task.document.data)])
    if (built := _last_source.get(key)) is None:
        _last_source.clear()
        built = _last_source[key] = build_source(task.document)
    return built


def answer(problem: SpecProblem, algorithm: Algorithm, index: int = 0, brief: bool = False) -> Solution:
    """Solve with the spec's algorithm of this index. Warnings and faults get their places in the spec.

    A `brief` answer leaves out those measures of the named policies that no constraint needs.
    """
    document, section = (
        problem.document,
        next((name for name in section_names() if name in problem.document.data), "log"),
    )

    def located(found: Sequence[Diagnostic]) -> list[Diagnostic]:
        found = [replace(one, at=(section,)) if one.at == ("log",) else one for one in found]
        return document.located(of_algorithm(index, found))

    try:
        result = solve(problem, algorithm, problem.questions)
        if problem.questions:
            from spec_rl.pipeline.comparing import with_answers

            result = with_answers(problem, algorithm, result, brief)
    except SpecError as failure:
        raise type(failure)(*located(failure.diagnostics)) from failure.__cause__
    found = dict.fromkeys([*problem.diagnostics, *located(result.diagnostics)])
    return replace(result, spec=document.file, diagnostics=list(found))


def perform(task: Task) -> Outcome:
    """A fault of one algorithm leaves the others' results."""
    try:
        _require_plugins(task, installed())
        loaded = load(task.document, task.built or (shared_source(task) if task.sweep else None), task.proves)
    except SpecError as failure:
        return Outcome(diagnostics=failure.diagnostics)
    problem, algorithms, expectations = loaded
    outcome = Outcome(
        [], list(problem.diagnostics), _size(problem), expectations, loaded=loaded if task.keeps else None
    )
    if not task.solves and not task.sweep:
        outcome.diagnostics += task.document.located(unknown_states(expectations, problem.choices))
    for index, algorithm in enumerate(algorithms if task.solves else ()):
        try:
            if task.ask:
                outcome.answers.append(task.ask(problem, algorithm))
                continue
            result = answer(replace(problem, trace=task.trace, curves=task.curves), algorithm, index)
        except SpecError as failure:
            outcome.diagnostics += failure.diagnostics
        else:
            outcome.diagnostics += result.diagnostics
            # A sweep's stages are compared on the model.
            choices = result.choices if result.stages and task.sweep else light(result.choices)
            outcome.results.append(replace(result, sweep=task.sweep, choices=choices))
    return outcome


def attempt(task: Task) -> Outcome:
    try:
        return perform(task)
    except Exception as failure:
        return Outcome(diagnostics=[unexpected(failure, task.document.file)])


def on_worker(task: Task, built: Built | None = None) -> Outcome:
    one_thread.set(True)
    return attempt(replace(task, built=built or task.built))


def outcome_of(task: Task, reply: Callable[[], Outcome]) -> Outcome:
    """A worker's answer, or why it gave none."""
    try:
        return reply()
    except Exception as failure:
        message = f"The run failed on a worker with {in_brief(failure)}. Check the worker."
        return Outcome(diagnostics=[worker_fault(message, task.document.file)])


def worker_fault(message: str, file: str | None = None) -> Diagnostic:
    return error("worker-fault", message, Place(file))


def _require_plugins(task: Task, registry: Registry) -> None:
    if task.needs and (missing := sorted(task.needs - registry.offers(registry.algorithms, task.document.data))):
        message = f"A worker lacks {' and '.join(missing)}. Install the same spec-rl and plugins on every worker."
        raise SpecError(worker_fault(message, task.document.file))


def _size(problem: Problem) -> str:
    source = problem.source
    if isinstance(source, Log):
        counts = {"episode": len(source.last_state), "step": len(source.state), "state": len(source.states)}
    else:
        counts = {"state": len(source.states), "pair": len(source.reward), "outcome": source.outcomes.count}
    return ", ".join(plural(count, noun) for noun, count in counts.items())


def light(choices: Choices) -> Choices:
    if (
        not isinstance(choices, Model)
        or len(choices.outcomes.successor) <= KEPT_OUTCOMES
        or choices.goals.any()
        or choices.drawing
    ):
        return choices
    return Choices(
        states=choices.states, actions=choices.actions, first_pair=choices.first_pair, pair_action=choices.pair_action
    )
