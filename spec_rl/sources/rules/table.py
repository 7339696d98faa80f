"""The outcomes of groups of pairs, in batches, with each distinct row stored once."""

from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError
from spec_rl.numerics import report_progress
from spec_rl.problem.arrays import Array, Floats, Ints, distinct, offsets, per_run, spread
from spec_rl.sources.formula.nodes import evaluate
from spec_rl.sources.rules.groups import Groups, take
from spec_rl.sources.rules.outcomes import Elimination, Mean
from spec_rl.sources.rules.sizes import FEW, RowSize, row_size
from spec_rl.sources.rules.variables import alike


class Table(NamedTuple):
    row: Ints
    """Each group's row."""
    first: Ints
    successor: Ints
    """Indices in the state space, and -1 for a fault."""
    probability: Floats
    earned: Floats
    """Each outcome's reward, when sampling."""
    mean: Mean
    """Each group's, and empty if no draw affects the reward."""
    observed: list[Floats]
    """Each outcome's, for each formula that the program observes."""

    @property
    def faulty(self) -> Array:
        """The groups with a successor or a reward that has no value."""
        astray = (per_run(np.minimum, self.successor, self.first) < 0)[self.row]
        return astray | ~np.isfinite(self.mean.value) if len(self.mean.value) else astray


def tabulate(elimination: Elimination, groups: Groups) -> Table:
    space, observed = elimination.program.space, elimination.program.observed
    row, example = _rows(elimination, groups)
    size = row_size(elimination, groups) if groups.size > FEW else RowSize(0, FEW)
    refusal = SpecError(space.too_large(f"The model has over {limits.OUTCOMES:,} outcomes"))
    if size.outcomes * len(example) > limits.OUTCOMES:
        raise refusal
    stored, held = np.zeros(groups.size, bool), 0
    stored[example] = True
    columns: list[list[Array]] = [[] for _ in range(7 + len(observed))]
    for begin in range(0, max(groups.size, 1), size.groups_in_a_batch):
        report_progress(f"building, {begin:,} of {groups.size:,} rows")
        batch = slice(begin, begin + size.groups_in_a_batch)
        first, successor, rows, mean, _ = elimination.draw(take(groups.columns, batch), len(stored[batch]))
        kept = slice(None) if stored[batch].all() else spread(stored[batch], first)
        parts = [
            np.diff(first).astype(np.int32)[stored[batch]],
            successor[kept].astype(np.int32 if space.size < 2**31 else np.int64),
            rows.probability[kept],
            np.zeros(0) if rows.earned is None else rows.earned[kept],
            *(mean if elimination.drawn_terms else np.zeros((3, 0))),
            *(np.broadcast_to(evaluate(node, rows.columns), len(successor))[kept] for node in observed),
        ]
        if (held := held + len(parts[1])) > limits.OUTCOMES:
            raise refusal
        for column, part in zip(columns, parts):
            column.append(part)
    lengths, successor, probability, earned, *rest = (np.concatenate(columns.pop(0)) for _ in range(len(columns)))
    return Table(row, offsets(lengths), successor, probability, earned, Mean(*rest[:3]), rest[3:])


def _rows(elimination: Elimination, groups: Groups) -> tuple[Ints, Ints]:
    """Each group's row, and a group of each row, in order. Groups that differ only in their rewards have one row."""
    if len(elimination.row_keys) == len(groups.columns):
        return (np.arange(groups.size, dtype=np.int32),) * 2
    row, example = alike([groups.columns[node] for node in elimination.row_keys], groups.size)
    example, position = distinct(example, groups.size)
    return position[row], example
