"""Reporting a fault that many rows may share."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic
from spec_rl.problem.arrays import Flags, Ints

MOST_ROWS = 20


def report_rows(
    faults: list[Diagnostic], faulty: Flags, describe: Callable[[int], Diagnostic], once_per: Ints | None = None
) -> None:
    """Describe the first faulty rows, or the first for each value of `once_per`, and count the rest."""
    if not faulty.any():
        return
    rows = np.flatnonzero(faulty)
    if once_per is not None:
        rows = rows[np.sort(np.unique(once_per[rows], return_index=True)[1])]
    faults += map(describe, rows[:MOST_ROWS].tolist())
    if len(rows) > MOST_ROWS:
        faults[-1] = replace(
            faults[-1], message=f"{faults[-1].message} There are {len(rows) - MOST_ROWS:,} more like this."
        )
