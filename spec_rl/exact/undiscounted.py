"""Total reward at discount 1."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from spec_rl.diagnostics import listing, warning
from spec_rl.exact.componentwise import Hint, IrregularError, solve_componentwise
from spec_rl.exact.doubt import doubt_per_step
from spec_rl.exact.levels import proven_by_levels
from spec_rl.exact.methods import Method, fastest
from spec_rl.exact.record import Record
from spec_rl.exact.regular import Regular
from spec_rl.exact.solver import Solver
from spec_rl.exact.tolerance import Answer, Tolerance, smallest
from spec_rl.numerics import (
    Backup,
    Floats,
    Graph,
    Ints,
    Kernel,
    Rows,
    route,
    signed,
    spread,
)
from spec_rl.numerics.graph import endings
from spec_rl.problem import Model, Policy


class UndiscountedSolver(Solver):
    """For a `Regular` model."""

    @cached_property
    def way_out(self) -> Ints:
        return route(self.model, self.model.terminal)

    def fastest(self) -> Answer:
        return self._solved(Hint(regular=True), self.record)

    def first_policy(self) -> Ints:
        return self.way_out

    def improve(self, choice: Ints) -> tuple[Floats, Ints]:
        values, better = super().improve(choice)
        return values, np.where(self.chain(better).graph.reaches(self.model.terminal), better, choice)

    def shortfall(self, backup: Backup) -> float:
        """There is no cheap bound, so the change is taken to go on a thousand times."""
        rounding = 1000 * self.bellman.rounding() * backup.size
        return 1000 * (backup.high - backup.low) / self.tolerance.aim(smallest(backup.values, backup.choice), rounding)

    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        hint = Hint(values if np.isfinite(values).all() else None, choice, regular=True)
        return self._solved(hint, Record(trace=False))

    def _solved(self, hint: Hint, record: Record) -> Answer:
        answer = solve_componentwise(self.model, 1, self.tolerance, record, hint)
        if self.tolerance.met(answer) or not self.model.has_choices:
            return answer
        return min(answer, proven_by_levels(self.model, answer, self.tolerance, record), key=lambda one: one.bound)


def solve_undiscounted(model: Model, method: Method, tolerance: Tolerance, record: Record) -> Answer:
    """Most models are regular as they stand, and finding that out beforehand would take longer than solving them."""
    if method is fastest and not model.is_approximate:
        with suppress(IrregularError):
            answer = solve_componentwise(model, 1, tolerance, record, Hint())
            if tolerance.met(answer):
                return _ending_where_it_can(model, answer, record) if _may_wait(model, answer) else answer
    regular = Regular(model)
    answer = method(UndiscountedSolver(regular.model, 1, tolerance, record))
    if model.is_approximate:
        doubt = doubt_per_step(model, answer.values)
        raised = regular.model.with_reward(regular.model.reward + regular.per_pair(doubt))
        ceiling = UndiscountedSolver(raised, 1, tolerance, record).certify(answer.values, answer.choice)
        rise = np.abs(ceiling.values - answer.values) + ceiling.errors + answer.errors
        answer = answer._replace(doubt=rise + regular.escape(answer.values))
    return _ending_where_it_can(model, regular.expand(answer, record), record)


def _may_wait(model: Model, answer: Answer) -> bool:
    """In a model that was regular as it stood, a policy can only fail to end by staying in one state."""
    if model.outcomes.row is not None:
        return False
    return _any_waits.sized(2 * len(answer.values))(Rows.of(model), answer.values, answer.choice)


@Kernel
def _any_waits(rows: Rows, values: Floats, choice: Ints) -> bool:
    for state in range(len(values)):
        chooses = signed(rows.first_pair[state + 1]) - signed(rows.first_pair[state]) > 1
        if chooses and values[state] == 0 and rows.successor[rows.first_outcome[choice[state]]] == state:
            return True
    return False


def _ending_where_it_can(model: Model, answer: Answer, record: Record) -> Answer:
    """Waiting for ever is worth 0, so a state that is worth just that takes any way to an ending that is too."""
    ends, taken = endings(model), Policy.choosing(model, answer.choice).probability > 0
    ending = Graph.of(model, taken).reaches(ends)
    if not ends.any() or not (endless := ~ending & ~np.isnan(answer.values)).any():
        return answer
    tied = route(model, ending, taken | ((answer.q >= 0) & spread(answer.values == 0, model.first_pair)))
    if (endless := endless & (tied < 0) & Graph.of(model).reaches(ends)).any():
        message = (
            f"From {listing(model.states.take(endless))} the best policy never ends, since going on for nothing beats"
            " every way to an ending. If it has to end, give those steps a cost."
        )
        record.diagnostics.append(warning("never-ends", message, ("discount",)))
    return answer._replace(choice=np.where(tied >= 0, tied, answer.choice))
