"""States, expanded into their pairs and those pairs' outcomes."""

from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError
from spec_rl.numerics import on_threads, report_progress
from spec_rl.problem.arrays import Flags, Floats, Ints, offsets, per_run
from spec_rl.sources.rules.groups import Groups
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.pairs import pairs_of
from spec_rl.sources.rules.sizes import FEW, Size, size_of
from spec_rl.sources.rules.table import Table, tabulate

BATCHES_AT_ONCE = 16


class Expansion(NamedTuple):
    first_pair: Ints
    faulty: Flags
    """The states where a formula fails. That is an error only if a decision can be made there."""
    actions: Groups
    sure: Floats
    """The part of each pair's reward that no draw affects."""
    groups: Groups
    table: Table


def expand(elimination: Elimination, index: Ints) -> Expansion:
    """All the pairs are listed before any draw is made, so that those of different batches share their rows too."""
    program = elimination.program
    batch, fault = size_of(elimination, index) if len(index) > FEW else Size(FEW, None)
    if fault:
        raise SpecError(fault)
    counts, faulty = np.zeros(len(index), np.int32), np.zeros(len(index), bool)

    def listed(states: slice) -> tuple[Groups, Floats, Groups]:
        pairs = pairs_of(program, index[states])
        sure, groups = elimination.before_draws(pairs.columns, len(pairs.owner))
        pairs.faulty[pairs.owner[np.isnan(sure)]] = True
        counts[states], faulty[states] = np.bincount(pairs.owner, minlength=len(pairs.faulty)), pairs.faulty
        return Groups.of({one.node: pairs.columns[one.node] for one in program.actions}, len(sure)), sure, groups

    batches, found = [slice(begin, begin + batch) for begin in range(0, len(index), batch)], []
    for first in range(0, len(batches), BATCHES_AT_ONCE):
        report_progress(f"building, {first * batch:,} of {len(index):,} states")
        found += on_threads(listed, batches[first : first + BATCHES_AT_ONCE])
        if sum(len(sure) for _, sure, _ in found) > limits.PAIRS:
            raise SpecError(program.space.too_large(f"The model has over {limits.PAIRS:,} pairs"))
    actions, rewards, parts = map(list, zip(*found))
    del found
    first_pair, groups, sure = offsets(counts), Groups.joined(parts, bool(program.draws)), np.concatenate(rewards)
    del rewards
    table = tabulate(elimination, groups)
    if (wrong := table.faulty).any():
        faulty |= per_run(np.logical_or, wrong[groups.group], first_pair)
    return Expansion(first_pair, faulty, Groups.joined(actions), sure, groups, table)
