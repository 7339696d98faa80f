"""Total reward with a discount below 1."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from spec_rl.exact.methods import policy_iteration
from spec_rl.exact.solver import Solver
from spec_rl.exact.tolerance import SMALL_STATES, Answer, smallest
from spec_rl.numerics import MACHINE_EPSILON, Backup, Floats, Ints, magnitude

TINY_STATES = 100


class DiscountedSolver(Solver):
    """With `d = Tv - v`, the optimum lies between `Tv + ahead * min(d)` and `Tv + ahead * max(d)` (MacQueen, 1966).

    `T` is monotone, and adding `c` to every value adds `discount * c` to `Tv`. So the k-th change after `d` lies
    between `discount**k` times the least and the greatest of `d`, and those factors sum to `ahead`.
    """

    @cached_property
    def ahead(self) -> float:
        return self.discount / (1 - self.discount)

    def fastest(self) -> Answer:
        """While the process mixes quickly, sweeps finish before a search for its structure would."""
        if len(self.model.states) <= (TINY_STATES if self.tolerance.absolute else SMALL_STATES):
            return policy_iteration(self)
        from spec_rl.exact.modified import modified_policy_iteration

        values, backup = modified_policy_iteration(self.bellman, self.shortfall, self.record)
        if self.shortfall(backup) > 1:
            return self._componentwise(np.where(backup.choice < 0, 0, backup.values + self.ahead * backup.low), None)
        answer = self.certify(values)
        return answer if self.tolerance.met(answer) else self._componentwise(None, backup.choice)

    def shortfall(self, backup: Backup) -> float:
        shift = self.ahead * (backup.high + backup.low) / 2
        aim = self.tolerance.aim(smallest(backup.values, backup.choice, shift), self._rounding(backup, shift) / 2)
        return self._estimate(backup) / aim

    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        answer = self._from_one_backup(values)
        if choice is None:
            return answer
        # A direct solve has left only rounding, which matters for a discount very near 1 and for rare events.
        blurred = ((values != 0) & (np.abs(values) < 1e7 * answer.bound)).any() and not self.tolerance.absolute
        return answer if self.tolerance.met(answer) and not blurred else self._componentwise(None, choice)

    def _estimate(self, backup: Backup) -> float:
        return self.ahead * (backup.high - backup.low) / 2

    def _rounding(self, backup: Backup, shift: float) -> float:
        """The backup's own error, and a tie that may be broken the other way."""
        return (self.bellman.rounding() + 16 * MACHINE_EPSILON) * (backup.size + abs(shift)) / (1 - self.discount)

    def _from_one_backup(self, values: Floats) -> Answer:
        backup = self.bellman(values)
        shift, leeway = self.ahead * (backup.high + backup.low) / 2, self._estimate(backup) / 20
        bound = self._estimate(backup) + leeway + self._rounding(backup, shift)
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

    def _componentwise(self, values: Floats | None, choice: Ints | None) -> Answer:
        from spec_rl.exact.componentwise import Hint, solve_componentwise

        answer = solve_componentwise(self.model, self.discount, self.tolerance, self.record, Hint(values, choice, True))
        # A policy whose every pair is within `leeway` of the values earns them to within `loss`.
        size = magnitude(answer.values)
        leeway = 2 * self.bellman.rounding() * size
        bound = answer.bound + 2 * leeway / (1 - self.discount)
        if bound > self.tolerance.allowed(size):
            return answer._replace(floors=None)
        return answer._replace(bound=bound, floors=[answer.values - leeway])
