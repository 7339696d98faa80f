"""How large a model will be, from a sample, so that one too large is refused before it is built."""

from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, error, quoted
from spec_rl.problem.arrays import Ints, group_rows
from spec_rl.sources.rules.groups import Groups, take
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.pairs import pairs_of

SAMPLE = 12
FEW = 4 * SAMPLE
"""So few states or groups are built at once, with no sample."""
BATCH_PAIRS = 1 << 17
BATCH_ROWS = 1 << 17
MOST_STATES_IN_A_BATCH = 1 << 15


class Size(NamedTuple):
    states_in_a_batch: int
    fault: Diagnostic | None


class RowSize(NamedTuple):
    outcomes: float
    groups_in_a_batch: int


def size_of(elimination: Elimination, index: Ints) -> Size:
    """The fault blames the variable with the most values: a state's, an action's or a draw's."""
    program = elimination.program
    sample = pairs_of(program, index[_spread_out(len(index))])
    per_state = len(sample.owner) / SAMPLE
    batch = int(np.clip(BATCH_PAIRS // max(per_state, 1), 1, MOST_STATES_IN_A_BATCH))
    rows = pairs = per_state * len(index)
    if pairs <= limits.PAIRS and pairs * program.space.size <= limits.OUTCOMES:
        return Size(batch, None)
    length = row_size(elimination, elimination.before_draws(sample.columns, len(sample.owner))[1]).outcomes
    if pairs <= limits.PAIRS and rows * length > limits.OUTCOMES:
        rows = min(rows, _distinct_rows(elimination, index, max(batch, FEW)))
    if pairs <= limits.PAIRS and rows * length <= limits.OUTCOMES:
        return Size(batch, None)
    sizes = {variable.node: float(variable.size) for variable in program.space.variables}
    sizes |= {variable.node: len(np.unique(sample.columns[variable.node])) for variable in program.actions}
    sizes |= {draw.node: length ** (1 / len(program.draws)) for draw in program.draws}
    widest = max(sizes, key=sizes.__getitem__)
    message = (
        f"The model would have about {pairs:,.0f} pairs and {rows * length:,.0f} outcomes;"
        f" the limits are {limits.PAIRS:,} and {limits.OUTCOMES:,}."
        f" The widest variable is {quoted(widest.value)}, with about {sizes[widest]:,.0f} values: narrow it."
    )
    return Size(batch, error("too-large", message, widest.at))


def row_size(elimination: Elimination, groups: Groups) -> RowSize:
    if not groups.size:
        return RowSize(0, 1)
    sample = np.unique(_spread_out(groups.size))
    drawn = elimination.draw(take(groups.columns, sample), len(sample))
    return RowSize(len(drawn.successor) / len(sample), max(min(BATCH_ROWS * len(sample) // drawn.peak, BATCH_PAIRS), 1))


def _spread_out(count: int) -> Ints:
    """A few positions, spread by the golden ratio so that they follow no variable's period."""
    return (np.arange(SAMPLE) * 0.6180339887 % 1 * count).astype(int)


def _distinct_rows(elimination: Elimination, index: Ints, states: int) -> float:
    """Chao's (1984) estimate, from the rows that a sample of states shows once and twice."""
    pairs = pairs_of(elimination.program, np.random.default_rng(0).choice(index, states))
    groups = elimination.before_draws(pairs.columns, len(pairs.owner))[1]
    rows = Groups.of({node: groups.columns[node] for node in elimination.row_keys}, groups.size)
    row = rows.group[groups.group]
    seen = np.bincount(row[group_rows((pairs.owner, states), (row, rows.size))[1]])
    return float(rows.size + np.sum(seen == 1) ** 2 / (2 * np.sum(seen == 2) + 1))
