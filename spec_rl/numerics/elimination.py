"""Removing a chain's states one by one, with no subtraction (Grassmann, Taksar and Heyman, 1985).

The chance of leaving a state is the sum of the ways to leave it, never 1 less the chance of staying. So a total keeps
its digits however rare the way out is.
"""

from typing import NamedTuple

import numpy as np

from spec_rl.numerics.chain import Chain
from spec_rl.numerics.components import Components
from spec_rl.numerics.kernels import Kernel, signed
from spec_rl.problem.arrays import MACHINE_EPSILON, Floats, Ints

UNDERFLOW = 1e-290
WIDEST_ROW = 200
HEAD_START = 1_000
"""The first states may spend the allowance of this many more."""


class Factors(NamedTuple):
    """A row for each place in the order: its weights to earlier places up to `middle`, and then its shares of later
    ones, once the earlier have been passed through."""

    first: Ints
    middle: Ints
    last: Ints
    column: Ints
    weight: Floats
    moving: Floats
    """The chance of getting to a later place, or out of the component."""


class Workspace(NamedTuple):
    escaping: Floats
    """The share of `moving` that leaves the component."""
    row: Floats
    pending: Ints
    """The places with a weight in `row`, the earliest last."""


class TooWideError(Exception):
    """Eliminating in the order given would fill in too much."""


class Elimination(NamedTuple):
    """The totals of a chain whose every row sums, with its leak, to 1."""

    factors: Factors
    components: Components
    work: float

    @property
    def rounding(self) -> float:
        """A limit on the error in a total, as a share of the total of the gains' sizes.

        Changing one row by a share `d` changes each total by at most `2 d` (O'Cinneide, 1993), and every step is that.
        """
        return 4 * MACHINE_EPSILON * self.work

    def totals(self, gains: Floats) -> Floats:
        """The sum of the gains to come from each state."""
        by_place, by_state = np.empty(len(gains)), np.empty(len(gains))
        _substitute.sized(2 * int(self.factors.first[-1]) + 4 * len(gains))(
            self.factors, self.components, gains, by_place, by_state
        )
        return by_state

    def visits(self, start: Floats) -> Floats:
        """The mean number of visits to each state."""
        by_place = start[self.components.order]
        _spread.sized(2 * int(self.factors.first[-1]) + 4 * len(start))(self.factors, self.components, by_place)
        return by_place[self.components.place]


def eliminate_in_order(chain: Chain, leak: Floats, components: Components, allowance: int) -> Elimination | None:
    """`None` if some state has no way on. `allowance` is the work that a state may take on average."""
    size, room, place, work = len(leak), 2 * len(chain.successor) + 2 * len(leak), 0, 0
    first = np.zeros(size + 1, np.uint32)
    factors = Factors(first, np.empty(size, np.uint32), first[1:], first[:0], np.empty(0), np.empty(size))
    space, run = Workspace(np.empty(size), np.zeros(size), np.empty(size, np.uint32)), _eliminate.sized(4 * room)
    while place < size:
        if work > allowance * min(place + HEAD_START, size):
            raise TooWideError
        used, column, weight = first[place], np.empty(room, np.uint32), np.empty(room)
        column[:used], weight[:used] = factors.column[:used], factors.weight[:used]
        factors, room = factors._replace(column=column, weight=weight), 2 * room
        place, work, stuck = run(chain, leak, components, factors, space, place, work, allowance)
        if stuck:
            return None
    return Elimination(factors, components, work)


def _add(space: Workspace, count: int, place: int, weight: float) -> int:
    """Add to the row, and return how many places are then pending."""
    if space.row[place] == 0 and weight > 0:
        slot = count
        while slot and space.pending[slot - 1] < place:
            space.pending[slot] = space.pending[slot - 1]
            slot -= 1
        space.pending[slot] = place
        count += 1
    space.row[place] += weight
    return count


@Kernel
def _eliminate(
    chain: Chain,
    leak: Floats,
    components: Components,
    factors: Factors,
    space: Workspace,
    begin: int,
    work: int,
    allowance: int,
) -> tuple[int, int, bool]:
    """Go on until the room or the allowance runs out, or a state has no way on."""
    size, used = len(leak), signed(factors.first[begin])
    for component in range(len(components.first) - 1):
        low, high = components.first[component], components.first[component + 1]
        for place in range(max(low, begin), high):
            state, count = components.order[place], 0
            entries = signed(chain.first[state + 1]) - signed(chain.first[state])
            if used + entries + high - low > len(factors.column) or work > allowance * min(place + HEAD_START, size):
                return place, work, False
            escaping, work = leak[state], work + entries + 1
            for entry in range(chain.first[state], chain.first[state + 1]):
                target = components.place[chain.successor[entry]]
                if target < low:
                    factors.column[used], factors.weight[used] = target, chain.weight[entry]
                    escaping, used = escaping + chain.weight[entry], used + 1
                else:
                    count = _add(space, count, target, chain.weight[entry])
            middle, onward = used, 0.0
            while count:
                if count > WIDEST_ROW:
                    return place, allowance * size + 1, False
                count -= 1
                target = space.pending[count]
                weight, space.row[target] = space.row[target], 0.0
                factors.column[used], factors.weight[used] = target, weight
                used += target != place
                if target < place:
                    middle, escaping = used, escaping + weight * space.escaping[target]
                    work += signed(factors.last[target]) - signed(factors.middle[target]) + 1
                    for entry in range(factors.middle[target], factors.last[target]):
                        count = _add(space, count, factors.column[entry], weight * factors.weight[entry])
                elif target > place:
                    onward += weight
            moving = escaping + onward
            if not moving > UNDERFLOW:
                return place, work, True
            for entry in range(middle, used):
                factors.weight[entry] /= moving
            factors.middle[place], factors.last[place] = middle, used
            factors.moving[place], space.escaping[place] = moving, escaping / moving if onward else 1.0
    return size, work, False


@Kernel
def _substitute(factors: Factors, components: Components, gains: Floats, by_place: Floats, by_state: Floats) -> None:
    for component in range(len(components.first) - 1):
        low, high = max(components.first[component], 0), components.first[component + 1]
        for place in range(low, high):
            total = gains[components.order[place]]
            for entry in range(factors.first[place], factors.middle[place]):
                total += factors.weight[entry] * by_place[factors.column[entry]]
            by_place[place] = total * (1 / factors.moving[place])  # the next state need not wait for a division
        for place in range(high - 1, low - 1, -1):
            total = by_place[place]
            for entry in range(factors.middle[place], factors.last[place]):
                total += factors.weight[entry] * by_place[factors.column[entry]]
            by_place[place] = by_state[components.order[place]] = total


@Kernel
def _spread(factors: Factors, components: Components, visits: Floats) -> None:
    """`_substitute` run backward, which solves the transposed system."""
    for component in range(len(components.first) - 2, -1, -1):
        low, high = components.first[component], components.first[component + 1]
        for place in range(low, high):
            for entry in range(factors.middle[place], factors.last[place]):
                visits[factors.column[entry]] += factors.weight[entry] * visits[place]
        for place in range(high - 1, low - 1, -1):
            visits[place] /= factors.moving[place]
            for entry in range(factors.first[place], factors.middle[place]):
                visits[factors.column[entry]] += factors.weight[entry] * visits[place]
