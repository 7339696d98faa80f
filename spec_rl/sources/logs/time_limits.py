"""What a limit on the length of a recording does to a log."""

from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, warning
from spec_rl.problem import Log
from spec_rl.problem.arrays import Flags, Floats, offsets

MANY = 5
PILE = 30


def allow_for_time_limits(log: Log, lost_reward: Floats, faults: list[Diagnostic]) -> Log:
    """`lost_reward` is that of each episode's last step if a cut made it unusable, and otherwise NaN."""
    faults += _endings_at_a_limit(log)
    if (evened := _evenly_cut(log, ~np.isnan(lost_reward), faults)) is not None:
        return evened
    if np.count_nonzero(np.abs(lost_reward) > 0) >= PILE and (log.last_state < 0).any():
        message = (
            "With no `next_state`, a cut episode's last step cannot be used, while a terminated one's is. That"
            " overcounts endings, and pulls values toward 0. Add `next_state`, or a closing row to each cut episode."
        )
        faults.append(warning("time-limit", message, ("log",)))
    return log


def _evenly_cut(log: Log, lost_a_step: Flags, faults: list[Diagnostic]) -> Log | None:
    """At a time limit, a last step with no `next_state` is lost unless it terminated, which would overcount endings.

    So where such cuts pile up, the episodes that terminated on that very step are cut before it too.
    """
    lengths = np.diff(log.first_step)
    late = (lengths == lengths.max()) & ~log.cut
    at_limit = lost_a_step & (lengths == lengths.max() - 1)
    if np.count_nonzero(at_limit) < PILE or lengths.max() < 2 or not late.any():
        return None
    if np.count_nonzero(at_limit) <= 2 * np.count_nonzero(lost_a_step & (lengths == lengths.max() - 2)):
        return None
    dropped, kept, last_state = log.first_step[1:][late] - 1, np.ones(len(log.state), bool), log.last_state.copy()
    kept[dropped], last_state[late] = False, log.state[dropped]
    message = (
        f"Episodes are cut at {lengths.max():,} rows, and with no `next_state` their last step cannot be used. To keep"
        f" the values unbiased, the {len(dropped):,} that terminated on that step are taken as cut too."
        " Add `next_state`."
    )
    faults.append(warning("time-limit", message, ("log",)))
    steps = {
        name: array[kept]
        for name in ("state", "reward", "action", "propensity")
        if (array := getattr(log, name)) is not None
    }
    return replace(log, **steps, first_step=offsets(lengths - late), last_state=last_state)


def _endings_at_a_limit(log: Log) -> list[Diagnostic]:
    lengths = np.diff(log.first_step)
    longest, ended = int(lengths.max()), lengths[log.last_state < 0]
    at_limit, just_short = (int(np.count_nonzero(ended == length)) for length in (longest, longest - 1))
    if longest < 2 or at_limit < MANY or at_limit <= 2 * just_short:
        return []
    message = (
        f"{at_limit:,} terminated episodes have exactly the longest length, {longest:,} steps, which is what a time"
        " limit looks like. If they were cut, mark them as truncated, or what would have followed counts as 0."
    )
    return [warning("time-limit", message, ("log",))]
