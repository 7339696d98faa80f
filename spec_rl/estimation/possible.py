"""Keeping intervals within the values that a log's rewards make possible."""

import math
from dataclasses import replace

import numpy as np

from spec_rl.problem import Problem, Result
from spec_rl.problem.arrays import Floats, per_run
from spec_rl.problem.findings import OffPolicy
from spec_rl.problem.signs import Interval

OFTEN = 5


def within_the_possible(problem: Problem, result: Result) -> Result:
    if result.intervals is None and result.start_interval is None:
        return result
    least, most = 0.0 - _most(problem, -1), _most(problem, 1)

    def clipped(ends: Interval | None, least: float, most: float) -> Interval | None:
        return ends and (min(max(ends[0], least), most), max(min(ends[1], most), least))

    if evidence := result.finding(OffPolicy):
        difference = clipped(evidence.difference_interval, least - most, most - least)
        result = result.with_findings(replace(evidence, difference_interval=difference))
    intervals = None if result.intervals is None else result.intervals.clip(least, most)
    return replace(result, intervals=intervals, start_interval=clipped(result.start_interval, least, most))


def _most(problem: Problem, sign: int) -> float:
    """The largest value that `sign` times the rewards allow.

    The top reward is taken for a ceiling if it is 1 or was often reached, as a click or a top rating is.
    """
    log = problem.log
    top = float(log.reward.max() if sign > 0 else -log.reward.min())
    if top <= 0:
        return 0.0 if len(log.reward) >= OFTEN else math.inf
    if top != 1 and np.count_nonzero(log.reward == sign * top) < OFTEN:
        return math.inf
    if np.count_nonzero(pays := log.reward > 0 if sign > 0 else log.reward < 0) > len(log.cut):
        return top * problem.optimality.most_steps
    paid: Floats = per_run(np.add, pays.astype(np.int32), log.first_step)
    return top if paid.max() == 1 and not paid[log.cut].any() else top * problem.optimality.most_steps
