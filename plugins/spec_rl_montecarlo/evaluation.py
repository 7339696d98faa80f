"""Mean returns, and their confidence intervals."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from spec_rl import TRACE_LINES, Diagnostic, Log, Problem, Result, Stages, listing, warning
from spec_rl.numerics import (
    NO_SPREAD,
    Floats,
    Spread,
    mean_value,
    on_threads,
    proportion_intervals,
    ratio,
    skewed_intervals,
    total,
)
from spec_rl_montecarlo.arithmetic import trace_lines
from spec_rl_montecarlo.completion import Completion
from spec_rl_montecarlo.horizon import StagedReturns
from spec_rl_montecarlo.samples import Samples, collect, from_start


class MeanReturns:
    def __init__(self, log: Log, discount: float, every_visit: bool) -> None:
        self.log, self.discount = log, discount
        size, self.batches = len(log.states), collect(log, discount, every_visit)
        self.visits, sums = np.zeros(size, np.int64), np.zeros(size)
        for samples in self.batches:
            self.visits += np.bincount(samples.state, minlength=size)
            sums += total(samples.seen, samples.state, size)
        means = np.where(log.terminal, 0, ratio(sums, self.visits))
        self.completion = Completion(log, self.batches, self.visits) if log.cut.any() else None
        self.solved = self.completion.solve(means) if self.completion else means
        self.values = self.solved[:size]
        self.after = self.solved[self.completion.cut_at] if self.completion else np.empty(0)
        """The value of what follows each episode's recording."""
        self.figures = np.append(self.values, mean_value(log.start, self.values))
        """The values, and last the start value."""
        self.completes = self.completion is not None

    @cached_property
    def start(self) -> Samples:
        return from_start(self.log, self.discount)

    def value_after(self, episode: int, steps: int) -> float:
        return float(self.after[episode])

    def errors(self) -> tuple[Floats, Floats]:
        assert self.completion is not None
        return self.completion.errors(self.solved, self.start, self.figures[-1])


Means = MeanReturns | StagedReturns


def _means(problem: Problem, every_visit: bool) -> Means:
    if problem.horizon is None:
        return MeanReturns(problem.log, problem.discount, every_visit)
    return StagedReturns(problem.log, problem.discount, every_visit, problem.horizon)


def evaluate(problem: Problem, every_visit: bool, confidence: float) -> Result:
    log = problem.log
    means = first = _means(problem, every_visit=False)
    intervals = _intervals(first, confidence)
    doubts = list(_missing_intervals(log, first, intervals))
    if every_visit:
        # Only first visits are independent, so their interval is extended by as much as the two means differ.
        means = _means(problem, every_visit=True)
        gap = means.figures - first.figures
        doubts += _disagreement(log, gap, intervals)
        intervals += np.stack([np.minimum(gap, 0), np.maximum(gap, 0)], axis=1)
    lines = trace_lines(problem, every_visit, means.values, means.value_after)
    low, high = intervals[-1].tolist()
    return Result(
        means.values,
        stages=Stages(means.stages, None) if isinstance(means, StagedReturns) else None,
        visits=means.visits,
        intervals=intervals[:-1],
        start_interval=None if np.isnan(low) else (low, high),
        trace=list(islice(lines, TRACE_LINES)) if problem.trace else None,
        diagnostics=doubts,
    )


def _intervals(first: Means, confidence: float) -> Floats:
    """One row for each state, and one for the start value."""
    start = first.start
    figures, samples, after = first.figures, np.append(first.visits, len(start.seen)), np.nan_to_num(first.after)
    if not first.completes and (sign := _sign_of_successes(first.batches)):
        return sign * proportion_intervals(sign * figures, samples, confidence)[:, ::sign]

    def spread_of(batch: Samples) -> Spread:
        return Spread.of(np.nan_to_num(batch.completed(after) - figures[batch.state], False), batch.state, len(figures))

    whole = start._replace(state=np.full(len(start.seen), len(first.values)))
    pooled = Spread.pooled(on_threads(spread_of, first.batches))
    spread = Spread.pooled([pooled, spread_of(whole)])
    if not first.completes:
        error, skew = np.sqrt(ratio(spread.second, samples * (samples - 1.0))), spread.skew
    else:
        error, skew = first.errors()
    unseen = ratio(spread.thin, samples)[:, None] * pooled.typical
    return skewed_intervals(figures, error, skew, samples, unseen, confidence, curved=first.completes)


def _sign_of_successes(batches: list[Samples]) -> int:
    """1 if the returns are all 0 or 1; -1 if they are such costs; otherwise 0."""
    for sign in (1, -1):
        if all(((s.seen == 0) | (s.seen == sign)).all() for s in batches) and any(s.seen.any() for s in batches):
            return sign
    return 0


def _missing_intervals(log: Log, first: Means, intervals: Floats) -> Iterator[Diagnostic]:
    missing = np.isnan(intervals[:-1, 0]) & ~np.isnan(first.values)
    if (once := missing & (first.visits == 1)).any():
        message = f"Only one episode visits {listing(log.states.take(once))}, so there is no interval. Record more."
        yield warning("few-episodes", message, ("log",))
    if (missing & (first.visits > 1)).any():
        yield warning("no-interval", NO_SPREAD, ("log",))


def _disagreement(log: Log, gap: Floats, intervals: Floats) -> Iterator[Diagnostic]:
    """With a Markov state the two means estimate one value, and seldom lie a whole interval apart."""
    if (apart := np.abs(gap[:-1]) > np.ptp(intervals[:-1], axis=1)).any():
        message = (
            f"Later visits to {listing(log.states.take(apart))} return more or less than first ones, so the state is"
            " not Markov. The interval there spans both means. Add a column to `state`, or use first-visit-mc."
        )
        yield warning("not-markov", message, ("log",))
