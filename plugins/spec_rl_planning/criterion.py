"""What the methods need to know about a criterion, and what counts as solved."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spec_rl import Model, Result, SpecError, error
from spec_rl.numerics import Backup, Bellman, Chain, Floats, Ints, LinearSystem, greedy, magnitude, offsets, rows_of
from spec_rl_planning.record import Record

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
    floor: tuple[Floats, float] = (np.zeros(1), math.inf)
    """Values and a number to add to them: a policy of pairs with Q-values above that sum keeps the bound."""


class Tolerance(NamedTuple):
    absolute: float | None

    def at(self, size: float) -> float:
        """The error allowed where the largest value has this size."""
        return self.absolute or max(DEFAULT_TOLERANCE * size, TINY)

    def allowed(self, answer: Answer | Result) -> float:
        size = 0.0 if self.absolute else magnitude(answer.values)
        return self.at(size if answer.gain is None else max(abs(answer.gain), size / 1000))

    def met(self, answer: Answer) -> bool:
        return answer.bound <= self.allowed(answer)

    def require(self, result: Result) -> None:
        bound, allowed = result.error_bound, self.allowed(result)
        if bound is None or not math.isfinite(bound):
            message = "No error bound could be proven: the values, or the steps that an episode takes, are too large"
            raise SpecError(
                error("tolerance-not-reached", f"{message} for 64-bit numbers. Lower the discount.", ("discount",))
            )
        if bound > allowed:
            message = (
                f"The error bound reached is {bound:.3g}, and the tolerance is {allowed:.3g}. Set the option"
                f" `tolerance` to {1.5 * bound:.2g} to accept it, or lower the discount."
            )
            raise SpecError(error("tolerance-not-reached", message, ("algorithm", "tolerance")))


class Criterion(ABC):
    """One meaning of "best": how to evaluate a policy under it, and how to prove an answer."""

    def __init__(self, model: Model, discount: float) -> None:
        self.model, self.discount, self.bellman = model, discount, Bellman(model, discount)

    @abstractmethod
    def improve(self, choice: Ints) -> tuple[Floats, Floats, Ints]:
        """A policy's values and Q-values, and a better policy, or the same one if there is none."""

    @abstractmethod
    def estimate(self, backup: Backup) -> float:
        """How far from the answer a backup seems to be."""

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
        return LinearSystem(*self.chain(choice)).solve(chosen(reward, choice)) * (choice >= 0)

    def switched(self, values: Floats, choice: Ints) -> tuple[Floats, Floats, Ints]:
        """For `improve`: a state leaves its pair only for one that is better by more than rounding."""
        backup = self.bellman(values)
        better = backup.values - chosen(backup.q, choice) > self.bellman.rounding() * backup.size
        return values, backup.q, np.where(better, backup.choice, choice)


def chosen(figures: Floats, choice: Ints) -> Floats:
    """Each state's figure for its chosen pair, or 0 for a terminal state."""
    return np.where(choice >= 0, figures[choice], 0.0) if len(figures) else np.zeros(len(choice))
