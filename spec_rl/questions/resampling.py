"""Intervals for a whole forecast from a log, by leaving out one group of its episodes at a time (the jackknife)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from spec_rl.diagnostics import Diagnostic, warning
from spec_rl.estimation import Units
from spec_rl.estimation.counted import for_criterion
from spec_rl.estimation.episodes import is_whole
from spec_rl.estimation.markov import markov_shifts
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.numerics import Floats, ratio, report_progress, total
from spec_rl.numerics.intervals import student_quantile
from spec_rl.problem.findings.finding import CONFIDENCE
from spec_rl.questions.subject import Subject

Figures = TypeVar("Figures", bound=tuple[Floats, ...])
GROUPS = 30
FEWEST_UNITS = 10
COUNTS = ("steps", "visits")


def forecast_bounds(
    subject: Subject, figures: Figures, work_out: Callable[[FixedPolicy], Figures]
) -> tuple[tuple[Figures, Figures] | None, list[Diagnostic]]:
    """`figures` is a named tuple. Its `COUNTS` are mean numbers of steps, and its other fields chances."""
    units = Units.markov(subject.spec.log)
    if reason := _why_none(subject, units):
        return None, [reason]
    groups = min(GROUPS, units.size)
    sums, squares = ([np.zeros_like(one) for one in figures] for _ in range(2))
    with np.errstate(invalid="ignore"):
        for fixed in _without_each_group(subject, units, groups):
            for index, (part, whole) in enumerate(zip(work_out(fixed), figures)):
                sums[index], squares[index] = sums[index] + (part - whole), squares[index] + (part - whole) ** 2
        quantile = float(student_quantile(CONFIDENCE, np.array([groups - 1]))[0])
        errors = (np.sqrt(np.maximum(two - one**2 / groups, 0) * (1 - 1 / groups)) for one, two in zip(sums, squares))
        ends = [
            (_of_count if field in COUNTS else _of_chance)(figure, error, quantile, units.size)
            for field, figure, error in zip(figures._fields, figures, errors)  # type: ignore[attr-defined]
        ]
    low, high = (type(figures)(*side) for side in zip(*ends))
    return (low, high), []


def _why_none(subject: Subject, units: Units) -> Diagnostic | None:
    """Whole episodes under their own policy give these figures whether or not the state is Markov."""
    spec = subject.spec
    if units.size < FEWEST_UNITS:
        return warning(
            "no-interval", f"With under {FEWEST_UNITS} episodes there are no intervals. Record more.", ("log",)
        )
    if subject.is_logged and spec.horizon is None and is_whole(spec):
        return None
    moving = replace(spec, source=replace(spec.log, reward=np.ones(len(spec.log.state))), policy=None)
    shifts = (shift for problem in (spec, moving) for shift in markov_shifts(problem, None, False))
    if shift := next((shift for shift in shifts if shift.significant), None):
        message = f"The state is not Markov: {shift[0]} predicts what follows, so the forecast has no intervals."
        return warning("not-markov", f"{message} Add a column to `state` that holds what it lacks.", ("log",))
    return None


def _without_each_group(subject: Subject, units: Units, groups: int) -> Iterator[FixedPolicy]:
    counted, log, policy = subject.counted, subject.spec.log, subject.policy
    assert counted is not None and policy is not None
    group = np.random.default_rng(0).permutation(units.size) % groups
    of_step, first = group.astype(np.int8)[units.of_step], log.first_state
    for left_out in range(groups):
        report_progress(f"resampling, {left_out} of {groups}")
        part = for_criterion(subject.spec, counted.transitions.count(of_step != left_out))
        starts = total(group[: len(first)] != left_out, first, len(part.unknown))
        model = replace(part.model, start=starts / starts.sum()) if starts.any() else part.model
        own = part.logged_policy() if subject.is_logged else part.tried(policy.only(part.pairs))[0]
        yield FixedPolicy(replace(subject.problem, source=model), own)


def _of_chance(chance: Floats, error: Floats, quantile: float, units: int) -> tuple[Floats, Floats]:
    """Wilson's interval, with the number of trials that would give this error."""
    chance = np.clip(chance, 0, 1)
    trials = np.where(error > 1e-9, ratio(chance * (1 - chance), error**2), units)
    pull = quantile**2 / np.maximum(trials, 1e-9)
    centre, half = chance + pull / 2, np.sqrt(pull * chance * (1 - chance) + pull**2 / 4)
    return np.clip((centre - half) / (1 + pull), 0, 1), np.clip((centre + half) / (1 + pull), 0, 1)


def _of_count(mean: Floats, error: Floats, quantile: float, _: int) -> tuple[Floats, Floats]:
    """On the scale of logarithms, since counts are skewed. One that never varied says nothing of how it might."""
    factor = np.exp(np.minimum(quantile * ratio(np.where(error > 1e-9 * mean, error, np.nan), mean), 100))
    return mean / factor, mean * factor
