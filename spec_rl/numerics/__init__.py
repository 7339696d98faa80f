"""Building blocks for algorithms. Everything named here is public, and the built-in plugins use nothing else."""

from spec_rl.numerics.bellman import Backup, Bellman, Rows, expectation, look_ahead
from spec_rl.numerics.chain import Chain, follow
from spec_rl.numerics.choosing import greedy, route, toward_the_end
from spec_rl.numerics.counting import MOST_UNKNOWN, Counted, count, mean_value, without_unknown
from spec_rl.numerics.graph import Graph, end_components
from spec_rl.numerics.intervals import proportion_intervals, student_intervals
from spec_rl.numerics.kernels import Kernel, in_parallel, signed
from spec_rl.numerics.learning.table import Plan, Rule, Step, Table, move_toward
from spec_rl.numerics.linear import LinearSystem
from spec_rl.numerics.progress import report_progress
from spec_rl.numerics.returns import Batch, map_batches
from spec_rl.numerics.simulation import simulate
from spec_rl.problem.arrays import (
    EPSILON,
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
    "EPSILON",
    "MOST_UNKNOWN",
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
    "Plan",
    "Rows",
    "Rule",
    "Step",
    "Table",
    "count",
    "distinct",
    "end_components",
    "expectation",
    "first_flagged",
    "follow",
    "greedy",
    "in_parallel",
    "look_ahead",
    "magnitude",
    "map_batches",
    "mean_value",
    "move_toward",
    "offsets",
    "owners",
    "per_run",
    "proportion_intervals",
    "ratio",
    "read_only",
    "report_progress",
    "route",
    "rows_of",
    "signed",
    "simulate",
    "sort_order",
    "spread",
    "student_intervals",
    "total",
    "toward_the_end",
    "without_unknown",
]
