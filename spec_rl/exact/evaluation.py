"""A policy's totals, by the quickest direct method that its chain's shape allows."""

import math
from contextlib import suppress

import numpy as np

from spec_rl.exact.tolerance import SMALL_STATES
from spec_rl.numerics import (
    Chain,
    Flags,
    Floats,
    Ints,
    Kernel,
    LinearSystem,
    Rows,
    owners,
    per_run,
    spread,
)
from spec_rl.numerics.components import Components
from spec_rl.numerics.elimination import Elimination, TooWideError, eliminate_in_order
from spec_rl.numerics.fronts import Fronts

ALLOWANCE = 300
"""The steps of elimination for each state that take as long as a dissection at its quickest."""
PLANAR = 40
"""Eliminating `n` states of a flat lattice takes under this many times `n ** 1.5` steps."""
MOST_WORK = 2e11


class WideSystem:
    """The same totals as an `Elimination`'s, but with subtraction: only a residual can tell how good they are."""

    rounding = math.inf

    def __init__(self, chain: Chain, leak: Floats) -> None:
        weight = chain.weight * (chain.successor != owners(chain.first))
        self._moving = leak + per_run(np.add, weight, chain.first)
        self._chain = Chain(
            chain.first.view(np.int32), chain.successor.view(np.int32), weight / spread(self._moving, chain.first)
        )
        self._system = LinearSystem(*self._chain, patient=True)

    def totals(self, gains: Floats) -> Floats:
        return self._system.solve(gains / self._moving)

    def visits(self, start: Floats) -> Floats:
        return LinearSystem(*self._chain.transposed(), patient=True).solve(start) / self._moving


System = Elimination | WideSystem


class Evaluator:
    """Solves the chains of one model's policies. A method that did not suit one is not tried on the next."""

    def __init__(self, only_narrow: bool = False, careful: bool = False) -> None:
        """A `careful` one eliminates at almost any cost, for the sake of rare events."""
        self.only_narrow, self.careful = only_narrow, careful
        self.narrow = self.planar = True
        self.components: Components | None = None
        """The chain's, if they are already known."""

    def __call__(self, chain: Chain, leak: Floats) -> System | None:
        """`None` if some state never leaks, or takes too long for 64-bit numbers."""
        size, entries = len(leak), len(chain.successor)
        if self.narrow and entries < ALLOWANCE * size / 10:
            with suppress(TooWideError):
                components = self.components or chain.graph.components(sorted_already=True)
                return eliminate_in_order(chain, leak, components, ALLOWANCE)
        self.narrow = False
        if self.only_narrow:
            raise TooWideError
        if self.careful or (self.planar and size > SMALL_STATES):
            fronts = Fronts(chain, MOST_WORK if self.careful else PLANAR * size**1.5 + 1_000 * entries)
            if fronts.affordable:
                return fronts.eliminate(leak)
        self.planar = False
        return None if endless(chain, leak).any() else WideSystem(chain, leak)


def endless(chain: Chain, leak: Floats) -> Flags:
    return ~chain.graph.reaches(leak > 0)


def chain_of(rows: Rows, row: Ints) -> Chain:
    """The chain in which each state has this row of outcomes, or none for -1."""
    first = np.empty(len(row) + 1, np.uint32)
    entries = _lay_out.sized(2 * len(row))(rows, row, first)
    chain = Chain(first, np.empty(entries, np.uint32), np.empty(entries))
    _gather.sized(entries + 2 * len(row))(rows, row, chain)
    return chain


@Kernel
def _lay_out(rows: Rows, row: Ints, first: Ints) -> int:
    entries = first[0] = 0
    for state in range(len(row)):
        if row[state] >= 0:
            entries += rows.first_outcome[row[state] + 1] + 0 - rows.first_outcome[row[state]]
        first[state + 1] = entries
    return entries


@Kernel
def _gather(rows: Rows, row: Ints, chain: Chain) -> None:
    for state in range(len(row)):
        for entry in range(chain.first[state], chain.first[state + 1]):
            outcome = rows.first_outcome[row[state]] + (entry - chain.first[state])
            chain.successor[entry], chain.weight[entry] = rows.successor[outcome], rows.probability[outcome]
