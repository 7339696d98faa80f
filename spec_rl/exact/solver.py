"""What the methods need to know about a criterion, and what counts as solved."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import error
from spec_rl.exact.failures import ToleranceNotReachedError
from spec_rl.exact.record import Record
from spec_rl.numerics import Backup, Bellman, Chain, Floats, Ints, LinearSystem, greedy, magnitude, offsets, rows_of
from spec_rl.problem import Model, Result

DEFAULT_TOLERANCE = 1e-8
TINY = 1e-200
SMALL_STATES = 600
"""Up to here a direct solve is quick, and it makes the answer exact to rounding."""


class Answer(NamedTuple):
    values: Floats
    q: Floats
    choice: Ints
    bound: float
    gain: float | None = None
    floors: Iterable[Floats] = ()
    """Q-values down to which a state may go for a way to an ending."""


class Tolerance(NamedTuple):
    absolute: float | None

    def aim(self, smallest: float, rounding: float) -> float:
        """What to work toward. By default every value should be right to eight digits, as far as rounding allows."""
        return 0.85 * self.absolute if self.absolute else max(0.85 * DEFAULT_TOLERANCE * smallest, rounding, TINY)

    def allowed(self, answer: Answer | Result) -> float:
        """What to accept, which by default is measured against the largest value."""
        if self.absolute:
            return self.absolute
        size = magnitude(answer.values)
        return max(DEFAULT_TOLERANCE * (size if answer.gain is None else max(abs(answer.gain), size / 1000)), TINY)

    def met(self, answer: Answer) -> bool:
        return answer.bound <= self.allowed(answer)

    def require(self, result: Result) -> None:
        bound, allowed = result.error_bound, self.allowed(result)
        if bound is None or not math.isfinite(bound):
            message = "No error bound could be proven: the values, or the steps that an episode takes, are too large"
            raise ToleranceNotReachedError(
                error("tolerance-not-reached", f"{message} for 64-bit numbers. Lower the discount.", ("discount",))
            )
        if bound > allowed and (self.absolute or result.stages is None):  # a horizon leaves only rounding
            message = (
                f"The error bound reached is {bound:.3g}, and the tolerance is {allowed:.3g}. Set the option"
                f" `tolerance` to {1.5 * bound:.2g} to accept it, or lower the discount."
            )
            raise ToleranceNotReachedError(error("tolerance-not-reached", message, ("algorithm", "tolerance")))


class Solver(ABC):
    """For one criterion: how to evaluate a policy, and how to prove an answer."""

    def __init__(self, model: Model, discount: float) -> None:
        self.model, self.discount, self.bellman = model, discount, Bellman(model, discount)
        self._factorises = False

    @abstractmethod
    def improve(self, choice: Ints) -> tuple[Floats, Floats, Ints]:
        """A policy's values and Q-values, and a better policy, or the same one if there is none."""

    @abstractmethod
    def shortfall(self, backup: Backup, tolerance: Tolerance) -> float:
        """How many times too far from the answer a backup seems to be."""

    @abstractmethod
    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        """The answer that these values support, with a proven bound."""

    @abstractmethod
    def shortcuts(self, tolerance: Tolerance, record: Record) -> Iterator[Answer]:
        """Answers from methods that are usually fast, in the order worth trying."""

    def first_policy(self, hint: Ints | None = None) -> Ints:
        return greedy(self.model, self.model.reward) if hint is None else hint

    def next_values(self, values: Floats, backup: Backup) -> Floats:
        """Value iteration's next iterate."""
        return backup.values

    def result(self, answer: Answer) -> Result:
        return Result(answer.values, q=answer.q, choice=answer.choice, error_bound=answer.bound, gain=answer.gain)

    def chain(self, choice: Ints) -> Chain:
        model, acting = self.model, choice >= 0
        rows, first = rows_of(model.first_outcome, choice[acting])
        return Chain(first[offsets(acting)], model.successor[rows], self.discount * model.probability[rows])

    def totals(self, choice: Ints, reward: Floats) -> Floats:
        """What a policy adds up to, by a direct solve."""
        system = LinearSystem(*self.chain(choice), factorise=self._factorises)
        values = system.solve(chosen(reward, choice)) * (choice >= 0)
        self._factorises = system.factorise  # what suited one policy will suit the next
        return values

    def switched(self, values: Floats, choice: Ints) -> tuple[Floats, Floats, Ints]:
        """For `improve`: a state leaves its pair only for one that is better by more than rounding."""
        backup = self.bellman(values)
        better = backup.values - chosen(backup.q, choice) > self.bellman.rounding() * backup.size
        return values, backup.q, np.where(better, backup.choice, choice)


def smallest(backup: Backup, shift: float = 0.0) -> float:
    """The size of the smallest value, judged from a sample of the states that act."""
    stride = 1 + len(backup.values) // 4096
    return float(
        np.abs(backup.values[::stride] + shift).min(
            where=backup.choice[::stride] >= 0, initial=backup.size + abs(shift)
        )
    )


def chosen(figures: Floats, choice: Ints) -> Floats:
    """Each state's figure for its chosen pair, or 0 for a terminal state."""
    return np.where(choice >= 0, figures[choice], 0.0) if len(figures) else np.zeros(len(choice))
