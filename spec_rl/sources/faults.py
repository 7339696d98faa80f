"""Reporting the faults of rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from spec_rl.diagnostics import Diagnostic, quoted
from spec_rl.problem.arrays import Flags, Ints
from spec_rl.problem.spelling import near_twins

MOST_ROWS = 20
MOST_COMPARED = 50_000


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


def twin_hint(name: str, names: Iterable[str]) -> str:
    """A sentence on a name that is nearly this one, and so may hold its other rows; or nothing."""
    twins = [
        other for group in near_twins(islice(names, MOST_COMPARED)) if name in group for other in group if other != name
    ]
    return f" {quoted(name)} and {quoted(twins[0])} are two names: spell them one way." if twins else ""
