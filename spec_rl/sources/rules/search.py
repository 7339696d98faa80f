"""Which states to build when there is a start."""

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError
from spec_rl.problem.arrays import Ints, distinct, present, spread
from spec_rl.sources.rules.expansion import expand
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.sizes import MOST_STATES_IN_A_BATCH, size_of

STATES_PER_WAVE = 2_000
"""One wave of a search takes about as long as building this many states at once."""


def search(elimination: Elimination, start: Ints) -> Ints:
    """The states that the start reaches; or all of them, once sorting them out afterwards looks quicker."""
    space = elimination.program.space
    seen, frontier, outcomes, may_give_up = set(start.tolist()), start, 0, space.size <= limits.STATES
    fault = f"The ranges allow {space.size:,} states, too many to build, and the start reaches too many to search"
    refusal = space.too_large(fault)
    for wave in range(limits.SEARCH_DEPTH):
        if may_give_up and (
            len(seen) > min(space.size / 8, limits.SEARCHED_STATES / 2)
            or outcomes > limits.SEARCHED_OUTCOMES / 8
            or wave + 1 > min(space.size / STATES_PER_WAVE, 2_000)
        ):
            may_give_up = False
            if not size_of(elimination, np.arange(space.size)).fault:
                return np.arange(space.size)
        found: list[int] = []
        for begin in range(0, len(frontier), MOST_STATES_IN_A_BATCH):
            successor = _successors(elimination, frontier[begin : begin + MOST_STATES_IN_A_BATCH])
            outcomes += len(successor)
            new = set(distinct(successor, space.size)[0].tolist()) - seen
            seen |= new
            found += new
            if not may_give_up and (len(seen) > limits.SEARCHED_STATES or outcomes > limits.SEARCHED_OUTCOMES):
                raise SpecError(refusal)
        if not found:
            return np.array(sorted(seen))
        frontier = np.array(sorted(found))
    raise SpecError(refusal)


def _successors(elimination: Elimination, index: Ints) -> Ints:
    """A faulty state has none."""
    first_pair, faulty, _, _, groups, table = expand(elimination, index)
    if not faulty.any():
        return table.successor
    used = present(table.row[groups.group[spread(~faulty, first_pair)]], len(table.first) - 1)
    return table.successor[spread(used, table.first)]
