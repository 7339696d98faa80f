"""Planning with a price on each bound."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spec_rl.exact.failures import NoFiniteAnswerError
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.exact.grading import with_start_value
from spec_rl.numerics import Floats, ratio
from spec_rl.problem import Policy, Problem, Result, Undiscounted
from spec_rl.problem.model import settled, total_doubt
from spec_rl.problem.questions import Bound, Quantity, Questions, rewarded

Planner = Callable[[Problem], Result]


class Row(NamedTuple):
    """One bound. On a ratio `a / b` it is linear too, as a bound of 0 on `a - limit * b`."""

    name: str
    bound: Bound
    parts: tuple[Quantity, ...]

    @property
    def weights(self) -> list[float]:
        """What each part adds to the room that is left."""
        return [self.bound.sign, -self.bound.sign * self.bound.limit][: len(self.parts)]


class Column(NamedTuple):
    """What one policy earns, and for each row the two sides of its ratio. A plain total is over 1."""

    policy: Policy
    value: float
    above: Floats
    below: Floats
    errors: Floats
    """Of each row's room."""
    is_loop: bool = False
    """At discount 1: these figures are for one step of a loop, of which a policy may take any number."""

    @property
    def figures(self) -> Floats:
        return ratio(self.above, self.below)


class Priced(NamedTuple):
    column: Column
    result: Result
    ceiling: float
    """No policy that meets the bounds earns more (weak duality): its priced value is at least its own."""


class Lagrangian:
    def __init__(self, problem: Problem, rows: list[Row], planner: Planner) -> None:
        self.problem, self.rows, self.planner = replace(problem, policy=None, trace=False), rows, planner
        self.sign, self.limit = np.array([row.bound for row in rows]).T

    @staticmethod
    def rows_of(questions: Questions) -> list[Row]:
        bounded = questions.constraints.items()
        return [Row(name, bound, questions.measures[name].parts) for name, bounds in bounded for bound in bounds]

    def room(self, column: Column) -> Floats:
        """Below 0 for each bound that it breaks."""
        room = self.sign * (column.above - self.limit * column.below)
        return np.where(np.abs(room) <= 1e-14 * np.abs(column.above), 0, room)

    def plan(self, prices: Floats) -> Priced:
        problem = self._at(prices)
        try:
            result = with_start_value(problem, self.planner(problem))
        except NoFiniteAnswerError:
            if not isinstance(problem.optimality, Undiscounted):
                raise
            result = self.planner(replace(problem, criterion="average"))
            loop = self.column(result.as_policy(problem.model), is_loop=True)
            if not loop.value + prices @ self.room(loop) > 0:
                raise
            return Priced(loop, result, math.inf)
        totals = np.array([len(row.parts) == 1 for row in self.rows])
        ceiling = problem.optimality.headline(result) - (prices * self.sign * self.limit)[totals].sum()
        error = math.inf if result.error_bound is None else result.error_bound
        return Priced(self.column(result.as_policy(problem.model)), result, ceiling + error)

    def column(self, policy: Policy | None, is_loop: bool = False) -> Column:
        fixed = FixedPolicy(replace(self.problem, criterion="average") if is_loop else self.problem, policy)
        totals = {
            name: list(map(fixed.totals, parts)) for name, parts in {row.name: row.parts for row in self.rows}.items()
        }
        above, below, errors = np.zeros((3, len(self.rows)))
        for index, row in enumerate(self.rows):
            above[index], below[index], *_ = *(one.start for one in totals[row.name]), float(not is_loop)
            errors[index] = sum(abs(weight) * one.error for weight, one in zip(row.weights, totals[row.name]))
        return Column(fixed.policy, fixed.totals().start, above, below, errors, is_loop)

    def _at(self, prices: Floats) -> Problem:
        model = self.problem.model.unrolled
        terms = [(1.0, Quantity(model.reward, model.reward_error))]
        for price, row in zip(prices, self.rows):
            terms += [(price * weight, part) for weight, part in zip(row.weights, row.parts) if price]
        if len(terms) == 1:
            return self.problem
        reward, gross = np.zeros((2, len(model.reward)))
        for weight, part in terms:
            reward += (term := weight * part.mean)
            gross += np.abs(term)
        reward, cancelled = settled(reward, gross, np.array(len(terms)))
        doubt = total_doubt(cancelled, *(abs(weight) * part.error for weight, part in terms if part.error is not None))
        return replace(self.problem, source=rewarded(self.problem.model, reward, doubt, model.final_value))
