"""What the methods need to know about a criterion."""

from abc import ABC, abstractmethod

import numpy as np

from spec_rl.exact.record import Record
from spec_rl.exact.tolerance import Answer, Tolerance
from spec_rl.numerics import Backup, Bellman, Chain, Floats, Ints, LinearSystem, greedy, offsets
from spec_rl.problem import Model
from spec_rl.problem.arrays import chosen


class Solver(ABC):
    """For one criterion: how to evaluate a policy, and how to prove an answer."""

    def __init__(self, model: Model, discount: float, tolerance: Tolerance, record: Record) -> None:
        self.model, self.discount, self.tolerance, self.record = model, discount, tolerance, record
        self.bellman, self._factorises = Bellman(model, discount), False

    @abstractmethod
    def fastest(self) -> Answer:
        """By whatever the model's structure and the progress so far call for."""

    @abstractmethod
    def shortfall(self, backup: Backup) -> float:
        """How many times too far from the answer a backup seems to be."""

    @abstractmethod
    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        """The answer that these values lead to, with a proven bound. They are the `choice`'s own, if there is one."""

    def first_policy(self) -> Ints:
        return greedy(self.model, self.model.reward)

    def improve(self, choice: Ints) -> tuple[Floats, Ints]:
        """A policy's values, and a better policy, or the same one if there is none."""
        system = LinearSystem(*self.chain(choice), factorise=self._factorises)
        values = system.solve(chosen(self.model.reward, choice)) * (choice >= 0)
        self._factorises = system.factorise  # what suited one policy will suit the next
        backup = self.bellman(values)
        better = backup.values - chosen(backup.q, choice) > self.bellman.rounding() * backup.size
        return values, np.where(better, backup.choice, choice)

    def next_values(self, values: Floats, backup: Backup) -> Floats:
        """Value iteration's next iterate."""
        return backup.values

    def chain(self, choice: Ints) -> Chain:
        taken = self.model.outcomes.of_pairs(choice[choice >= 0]).unshared
        return Chain(taken.first[offsets(choice >= 0)], taken.successor, self.discount * taken.probability)
