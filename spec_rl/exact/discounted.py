"""Total reward with a discount below 1."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from spec_rl.exact.gauss_seidel import gauss_seidel
from spec_rl.exact.modified import modified_policy_iteration
from spec_rl.exact.record import Record
from spec_rl.exact.solver import Answer, Solver, Tolerance, smallest
from spec_rl.numerics import MACHINE_EPSILON, Backup, Floats, Ints, toward_the_end
from spec_rl.problem import Result


class DiscountedSolver(Solver):
    """With `d = Tv - v`, the optimum lies between `Tv + ahead * min(d)` and `Tv + ahead * max(d)` (MacQueen, 1966).

    `T` is monotone, and adding `c` to every value adds `discount * c` to `Tv`. So the k-th change after `d` lies
    between `discount**k` times the least and the greatest of `d`, and those factors sum to `ahead`.
    """

    @cached_property
    def ahead(self) -> float:
        return self.discount / (1 - self.discount)

    def improve(self, choice: Ints) -> tuple[Floats, Floats, Ints]:
        return self.switched(self.totals(choice, self.model.reward), choice)

    def estimate(self, backup: Backup) -> float:
        return self.ahead * (backup.high - backup.low) / 2

    def shortfall(self, backup: Backup, tolerance: Tolerance) -> float:
        shift = self.ahead * (backup.high + backup.low) / 2
        rounding = self._rounding(backup, shift)
        return self.estimate(backup) / tolerance.aim(smallest(backup, shift), rounding / 2)

    def _rounding(self, backup: Backup, shift: float) -> float:
        """The backup's own error, and a tie that `result` may break the other way."""
        return (self.bellman.rounding() + 16 * MACHINE_EPSILON) * (backup.size + abs(shift)) / (1 - self.discount)

    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        backup = self.bellman(values)
        shift, leeway = self.ahead * (backup.high + backup.low) / 2, self.estimate(backup) / 20
        bound = self.estimate(backup) + leeway + self._rounding(backup, shift)
        if abs(shift) <= 8 * MACHINE_EPSILON * backup.size * self.ahead:  # only noise, which would spoil round numbers
            bound, shift = bound + abs(shift), 0.0
        else:
            backup.values[:] += shift
            backup.values[backup.choice < 0] = 0
            backup.q[:] += shift

        def floors() -> Iterator[Floats]:
            """A pair keeps the bound if it gains as much as the worst state, and is within leeway of the best."""
            yield np.maximum(values + (backup.low + shift), backup.values - leeway)

        return Answer(backup.values, backup.q, backup.choice, bound, floors=floors())

    def shortcuts(self, tolerance: Tolerance, record: Record) -> Iterator[Answer]:
        shortfall = partial(self.shortfall, tolerance=tolerance)
        values, backup = modified_policy_iteration(self.bellman, shortfall, record)
        if shortfall(backup) <= 1:
            yield self.certify(values)
        pessimistic = np.where(backup.choice < 0, 0, backup.values + self.ahead * backup.low)
        best = np.arange(len(values)) == np.argmax(backup.values)
        values = gauss_seidel(self.bellman, pessimistic, best | (backup.choice < 0), shortfall, record)
        yield self.certify(values)

    def result(self, answer: Answer) -> Result:
        return super().result(
            answer._replace(choice=toward_the_end(self.model, answer.q, answer.choice, answer.floors))
        )
