"""Episodes that went quiet long before the recording stopped. They may have ended with no flag, or been cut."""

import numpy as np

from spec_rl.diagnostics import Diagnostic, error, plural, warning
from spec_rl.problem.arrays import Array, Flags, Ints, per_run

PATIENCE = 1.5
"""A silence is a lapse if it is this many times as long as any that 99% of the episodes came back from."""
FEWEST, LEAST_SHARE = 10, 0.1
KEY = ("log", "ending")


def too_recent(times: Array, first: Ints) -> Flags:
    """The rows so near the end of the recording that a silence after them shows nothing."""
    gaps = np.diff(times, append=times[-1])
    gaps[first[1:] - 1] = 0
    longest = per_run(np.maximum, gaps, first)[np.diff(first) > 1]
    wait = PATIENCE * np.quantile(longest, 0.99, method="lower") if len(longest) else np.inf
    end = np.quantile(times, 0.999, method="lower")  # not the very last, which may be mistyped
    recent: Flags = times > end - wait
    return recent


def loss(recent: Flags) -> list[Diagnostic]:
    if recent.mean() <= 0.5:
        return []
    message = (
        f"A lapse shows only after a long silence, so {np.count_nonzero(recent):,} of the {len(recent):,} rows are too"
        " recent to use. Record for longer, or flag the endings."
    )
    return [error("empty-table", message, KEY) if recent.all() else warning("time-limit", message, KEY)]


def refusal(lapsed: Flags, unended: Flags, first: Ints) -> list[Diagnostic]:
    """Episodes that have the longest length met a limit, and are plainly cut."""
    lengths = np.diff(first)
    count = int(np.count_nonzero(lapsed & (lengths < lengths.max())))
    if count < max(FEWEST, LEAST_SHARE * np.count_nonzero(unended)):
        return []
    message = (
        f"{plural(count, 'episode')} go quiet long before the log's last time, with no ending. The values depend on"
        ' why. Set `ending = "truncated"` if they may still go on, or `ending = "lapsed"` if they are over.'
    )
    return [error("missing-ending", message, ("log",))]
