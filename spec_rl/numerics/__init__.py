"""Building blocks for algorithms. Everything named here is public, and the built-in plugins use nothing else."""

from spec_rl.numerics.bellman import Backup, Bellman, Rows, expectation, look_ahead
from spec_rl.numerics.chain import Chain, follow
from spec_rl.numerics.choosing import greedy, route, toward_the_end
from spec_rl.numerics.compiling import keep_compiled
from spec_rl.numerics.counting import MOST_UNKNOWN, Counted, count, mean_value, without_unknown
from spec_rl.numerics.end_components import end_components
from spec_rl.numerics.graph import Graph
from spec_rl.numerics.intervals import NO_SPREAD, Spread, proportion_intervals, skewed_intervals
from spec_rl.numerics.kernels import Kernel, in_parallel, on_threads, signed
from spec_rl.numerics.linear import LinearSystem
from spec_rl.numerics.progress import report_progress
from spec_rl.numerics.returns import Batch, map_batches, seen_returns
from spec_rl.numerics.simulation import simulate
from spec_rl.problem.arrays import (
    MACHINE_EPSILON,
    Array,
    Flags,
    Floats,
    Ints,
    distinct,
    first_flagged,
    magnitude,
    offsets,
    owners,
    per_run,
    ratio,
    read_only,
    rows_of,
    sort_order,
    spread,
    total,
)

__all__ = [
    "MACHINE_EPSILON",
    "MOST_UNKNOWN",
    "NO_SPREAD",
    "Array",
    "Backup",
    "Batch",
    "Bellman",
    "Chain",
    "Counted",
    "Flags",
    "Floats",
    "Graph",
    "Ints",
    "Kernel",
    "LinearSystem",
    "Rows",
    "Spread",
    "count",
    "distinct",
    "end_components",
    "expectation",
    "first_flagged",
    "follow",
    "greedy",
    "in_parallel",
    "keep_compiled",
    "look_ahead",
    "magnitude",
    "map_batches",
    "mean_value",
    "offsets",
    "on_threads",
    "owners",
    "per_run",
    "proportion_intervals",
    "ratio",
    "read_only",
    "report_progress",
    "route",
    "rows_of",
    "seen_returns",
    "signed",
    "simulate",
    "skewed_intervals",
    "sort_order",
    "spread",
    "total",
    "toward_the_end",
    "without_unknown",
]
