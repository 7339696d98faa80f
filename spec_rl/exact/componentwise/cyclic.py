"""One block with cycles, by the method that its shape and the progress call for."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from spec_rl.exact.componentwise.gauss_seidel import gauss_seidel
from spec_rl.exact.componentwise.iteration import IrregularError, Iteration
from spec_rl.exact.componentwise.proofs import Solved, proofs
from spec_rl.exact.componentwise.table import Table, cut_out, graph_of
from spec_rl.exact.evaluation import Evaluator
from spec_rl.exact.record import Record
from spec_rl.exact.tolerance import SMALL_STATES, Tolerance
from spec_rl.numerics import Floats, Ints, magnitude, sort_order
from spec_rl.numerics.components import Components
from spec_rl.numerics.elimination import TooWideError

SAMPLE = 256
PATIENCE = {False: (50, 700), True: (1_200, 3_000)}
"""Without and with choices: the sweeps that show their pace, and those that take as long as direct solves."""
FULL_WIDTH = 80
"""A narrower block is that much quicker to solve directly."""


class Hint(NamedTuple):
    """What is known beforehand."""

    values: Floats | None = None
    """Under a discount they must not be above the optimum."""
    choice: Ints | None = None
    regular: bool = False
    """Whether every state can end, and every policy that never does loses without limit."""


class Cyclic:
    def __init__(
        self, table: Table, states: Ints, first: Ints, hint: Hint, tolerance: Tolerance, record: Record
    ) -> None:
        """`first` marks the components among the states."""
        self.table, self.hint, self.tolerance, self.record = table, hint, tolerance, record
        self.evaluator = Evaluator(only_narrow=len(states) > SMALL_STATES and hint.choice is None)
        self.states, self.first = states, first

    def solve(self) -> None:
        """Write the first answer that is good enough into the table, or else the best."""
        table, least = self.table, math.inf
        for solved in self._answers():
            if (bound := solved.bound) < least or least == math.inf:
                least, errors = bound, solved.errors + self.exits.inherited(np.abs(solved.values) + solved.errors)
                table.values[self.states], table.errors[self.states] = solved.values, errors
                table.choice[self.states] = solved.choice + self._offset()
            if bound <= self.tolerance.aim(magnitude(solved.values)):
                return
        if least == math.inf:
            table.errors[self.states] = math.inf

    def _answers(self) -> Iterator[Solved]:
        if not (len(self.first) == 2 and self.evaluator.only_narrow and self._looks_wide()):
            self._cut_out(self.states)
            if not self.iteration.has_choices:
                order = np.arange(len(self.states), dtype=np.uint32)
                self.evaluator.components = Components(order, self.first, order)
            with suppress(TooWideError):
                yield from self._by_policy_iteration(choice := self._first_policy())
                self.evaluator.only_narrow = False
        if self.evaluator.only_narrow:
            yield (swept := self._by_sweeps())
            self.evaluator.only_narrow, choice = False, swept.choice
            yield from self._by_policy_iteration(choice)
        if not self.evaluator.planar:
            self.evaluator.careful = True
            yield from self._by_policy_iteration(choice)

    def _looks_wide(self) -> bool:
        """Whether chance branches, and edges lead far on in the order and to many states, as they do in a lattice."""
        rows, place = self.table.rows, self.table.place.view(np.int32)
        sample = self.states[:: 1 + len(self.states) // SAMPLE]
        begin, end = (rows.first_outcome[rows.first_pair[sample + after]].astype(int) for after in (0, 1))
        ahead = place[rows.successor[np.linspace(begin, end - 1, 4).astype(int)]]
        branching = (end - begin).sum() / (rows.first_pair[sample + 1] - rows.first_pair[sample]).sum()
        return branching > 2 and len(np.unique(ahead[ahead > place[sample] + 30])) > len(sample) / 3

    def _first_policy(self) -> Ints:
        values, choice, _ = self.hint
        if choice is not None:
            return (choice[self.states] - self._offset()).astype(np.int32)
        return self.iteration.greedy(np.zeros(len(self.states)) if values is None else values[self.states])

    def _by_policy_iteration(self, choice: Ints) -> Iterator[Solved]:
        if best := self.iteration.optimum(choice):
            yield from proofs(self.iteration, best, self.tolerance.aim(magnitude(best.values)))

    def _by_sweeps(self) -> Solved:
        table, hinted, states = self.table, self.hint.values, np.sort(self.states)
        graph, targets = graph_of(table, states)
        if table.leak:
            targets[0 if hinted is None else np.argmax(hinted[states])] = True
        distance = graph.reversed().distances(targets)
        if not table.leak and (distance < 0).any():
            raise IrregularError
        self._cut_out(states[sort_order(np.where(distance < 0, len(distance), distance))])
        block = self.iteration.block
        free = (block.rows.reward == 0) & (block.leak == 0)
        if not self.hint.regular and self.iteration.has_choices and free.any():
            raise IrregularError  # perhaps not; but here the search for free loops costs little beside the solve
        lowest = min(float(block.rows.reward.min()), 0.0) / (table.leak or 1 / len(states))
        values = np.full(len(states), lowest) if hinted is None else hinted[self.states]
        width = min(int(np.bincount(distance + 1).max()), FULL_WIDTH)
        patience = range(*(sweeps * width // FULL_WIDTH for sweeps in PATIENCE[self.iteration.has_choices]))
        return gauss_seidel(block, values, patience, self.tolerance, self.record)

    def _cut_out(self, states: Ints) -> None:
        block, self.exits = cut_out(self.table, states)
        self.states, self.iteration = states, Iteration(block, self.evaluator, self.hint.regular, self.record)

    def _offset(self) -> Ints:
        """From the block's pairs to the model's."""
        theirs, ours = (rows.first_pair.view(np.int32) for rows in (self.table.rows, self.iteration.block.rows))
        return theirs[self.states] - ours[:-1]
