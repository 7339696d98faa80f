"""Total reward with a discount below 1."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from spec_rl import Result
from spec_rl.numerics import EPSILON, Backup, Floats, Ints, toward_the_end
from spec_rl_planning.criterion import Answer, Criterion, Tolerance
from spec_rl_planning.gauss_seidel import gauss_seidel
from spec_rl_planning.modified import modified_policy_iteration
from spec_rl_planning.record import Record


class Discounted(Criterion):
    """With `d = Tv - v`, the optimum lies between `Tv + ahead * min(d)` and `Tv + ahead * max(d)` (MacQueen, 1966)."""

    @cached_property
    def ahead(self) -> float:
        return self.discount / (1 - self.discount)

    def improve(self, choice: Ints) -> tuple[Floats, Floats, Ints]:
        return self.switched(self.totals(choice, self.model.reward), choice)

    def estimate(self, backup: Backup) -> float:
        return self.ahead * (backup.high - backup.low) / 2

    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        backup = self.bellman(values)
        shift = self.ahead * (backup.high + backup.low) / 2
        # Three times: the backup's own error, and a tie that `result` may break the other way.
        rounding = 3 * self.bellman.rounding() * (backup.size + abs(shift)) / (1 - self.discount)
        bound = self.estimate(backup) + rounding
        if abs(shift) <= 8 * EPSILON * backup.size * self.ahead:  # only noise, which would spoil round numbers
            return Answer(backup.values, backup.q, backup.choice, bound + abs(shift), floor=(values, backup.low))
        backup.values[:] += shift
        backup.values[backup.choice < 0] = 0
        backup.q[:] += shift
        return Answer(backup.values, backup.q, backup.choice, bound, floor=(values, backup.low + shift))

    def shortcuts(self, tolerance: Tolerance, record: Record) -> Iterator[Answer]:
        def shortfall(backup: Backup) -> float:
            shift = self.ahead * (backup.high + backup.low) / 2
            size = max(abs(backup.values[0] + shift), backup.size - abs(shift))
            return self.estimate(backup) / (0.9 * tolerance.at(size))

        values, backup = modified_policy_iteration(self.bellman, shortfall, record)
        if shortfall(backup) <= 1:
            yield self.certify(values)
        pessimistic = np.where(backup.choice < 0, 0, backup.values + self.ahead * backup.low)
        best = np.arange(len(values)) == np.argmax(backup.values)
        values = gauss_seidel(self.bellman, pessimistic, best | (backup.choice < 0), shortfall, record)
        yield self.certify(values)

    def result(self, answer: Answer) -> Result:
        """Any pair that gains as much as the worst state does keeps the bound, so those may be used to get out."""
        floors = (values + gain for values, gain in [answer.floor])
        return super().result(answer._replace(choice=toward_the_end(self.model, answer.q, answer.choice, floors)))
