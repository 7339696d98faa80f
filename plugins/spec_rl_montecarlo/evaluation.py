"""Mean returns, and their confidence intervals."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from spec_rl import TRACE_LINES, Diagnostic, Log, Problem, Result, listing, warning
from spec_rl.numerics import Floats, Ints, mean_value, proportion_intervals, ratio, student_intervals, total
from spec_rl_montecarlo.arithmetic import trace_lines
from spec_rl_montecarlo.completion import Completion
from spec_rl_montecarlo.samples import Samples, collect, from_start

FEW_EPISODES = 30


class Estimate(NamedTuple):
    values: Floats
    visits: Ints
    batches: list[Samples]
    completion: Completion | None


def evaluate(problem: Problem, every_visit: bool, confidence: float) -> Result:
    """Only first visits are independent, so every-visit takes their intervals, stretched to hold its own means."""
    log = problem.log
    first = _estimate(log, problem.discount, every_visit=False)
    intervals, start_interval = _intervals(log, first, from_start(log, problem.discount), confidence)
    values, visits, *_ = _estimate(log, problem.discount, every_visit=True) if every_visit else first
    return Result(
        values,
        visits=visits,
        intervals=_stretched(intervals, values),
        start_interval=tuple(_stretched(start_interval, np.array([mean_value(log.start, values)]))[0]),
        trace=list(islice(trace_lines(problem, every_visit, values), TRACE_LINES)) if problem.trace else None,
        diagnostics=list(_doubts(log, first.visits)),
    )


def _estimate(log: Log, discount: float, every_visit: bool) -> Estimate:
    size, batches = len(log.states), collect(log, discount, every_visit)
    visits, sums = np.zeros(size, np.int64), np.zeros(size)
    for samples in batches:
        visits += np.bincount(samples.state, minlength=size)
        sums += total(samples.seen, samples.state, size)
    means = np.where(log.terminal, 0, ratio(sums, visits))
    if not log.cut.any():
        return Estimate(means, visits, batches, None)
    completion = Completion(log, batches, visits)
    return Estimate(completion.values(means), visits, batches, completion)


def _intervals(log: Log, first: Estimate, start: Samples, confidence: float) -> tuple[Floats, Floats]:
    """One row for each state, and one for the start value."""
    size, episodes = len(log.states), len(start.seen)
    start_value = mean_value(log.start, first.values)
    if first.completion is not None:
        errors, start_error = first.completion.errors(first.values, start, start_value)
    else:
        squares = np.zeros(size)
        for samples in first.batches:
            squares += total((samples.seen - first.values[samples.state]) ** 2, samples.state, size)
        errors = np.sqrt(ratio(squares, first.visits * (first.visits - 1.0)))
        start_error = float(start.seen.std() / np.sqrt(max(episodes - 1, 1)))

    means, samples_of = np.append(first.values, start_value), np.append(first.visits, episodes)
    if first.completion is None and (sign := _sign_of_successes(first.batches)):
        rows = sign * proportion_intervals(sign * means, samples_of, confidence)[:, ::sign]
    else:
        rows = student_intervals(means, np.append(errors, start_error), samples_of, confidence)
    return rows[:-1], rows[-1:]


def _sign_of_successes(batches: list[Samples]) -> int:
    """1 if the returns are all 0 or 1; -1 if they are such costs; otherwise 0."""
    for sign in (1, -1):
        if all(((s.seen == 0) | (s.seen == sign)).all() for s in batches) and any(s.seen.any() for s in batches):
            return sign
    return 0


def _stretched(intervals: Floats, values: Floats) -> Floats:
    return np.stack([np.minimum(intervals[:, 0], values), np.maximum(intervals[:, 1], values)], axis=1)


def _doubts(log: Log, episodes: Ints) -> Iterator[Diagnostic]:
    if (rare := (episodes > 0) & (episodes < FEW_EPISODES)).any():
        message = f"Fewer than {FEW_EPISODES} episodes visit {listing(log.states.take(rare))}"
        yield warning(
            "few-episodes", f"{message}, so the intervals there are rough. More episodes would firm them up.", ("log",)
        )
