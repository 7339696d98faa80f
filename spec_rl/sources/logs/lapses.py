"""Episodes that went quiet long before the recording stopped. They may have ended with no flag, or been cut."""

import numpy as np

from spec_rl.diagnostics import Diagnostic, error, plural
from spec_rl.problem.arrays import Array, Flags, Ints

PATIENCE = 3
"""A silence is a lapse if it is this many times as long as 99% of the gaps between an episode's steps."""
FEWEST, LEAST_SHARE = 10, 0.1


def too_recent(times: Array, first: Ints) -> Flags:
    """The rows so near the end of the recording that a silence after them shows nothing."""
    gaps = np.delete(np.diff(times), first[1:-1] - 1)
    longest_wait = PATIENCE * np.quantile(gaps[:: len(gaps) // 100_000 + 1], 0.99) if len(gaps) else np.inf
    recent: Flags = times > times.max() - longest_wait
    return recent


def refusal(lapsed: Flags, unended: Flags, first: Ints) -> list[Diagnostic]:
    """Episodes that have the longest length met a limit, and are plainly cut."""
    lengths = np.diff(first)
    count = int(np.count_nonzero(lapsed & (lengths < lengths.max())))
    if count < max(FEWEST, LEAST_SHARE * np.count_nonzero(unended)):
        return []
    message = (
        f"{plural(count, 'episode')} go quiet long before the log's last time, with no ending. The values depend on"
        ' why. Set `ending = "lapsed"` if they are over, or `ending = "truncated"` if only their recording stopped.'
    )
    return [error("missing-ending", message, ("log",))]
