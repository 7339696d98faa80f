"""Each round prices the bounds into the reward and plans. The optimum mixes a few of the policies so found."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, error, plural, quoted
from spec_rl.exact.constrained.blending import blended
from spec_rl.exact.constrained.master import Mixture, best_mixture
from spec_rl.exact.constrained.pricing import Column, Lagrangian, Planner, Priced, Row
from spec_rl.exact.failures import NoFiniteAnswerError, UnsolvableError
from spec_rl.exact.grading import with_start_value, without_states
from spec_rl.exact.planning import evaluate
from spec_rl.numerics import Floats, greedy, magnitude, ratio, report_progress
from spec_rl.problem import Policy, Problem, Result
from spec_rl.problem.findings.questions import Constrained
from spec_rl.problem.questions import Questions

GAP = 2e-9
"""The share of the value by which a new policy must beat the mixture."""
MOST_ROUNDS = 500
DEAREST = 1e8
"""At a price this many times the reward's size, only the bounds count."""
SLACK = 1e-7
KEY = ("constraints",)


def constrained_optimum(problem: Problem, questions: Questions, planner: Planner) -> Result:
    lagrangian = Lagrangian(problem, Lagrangian.rows_of(questions), planner)
    search = Search(lagrangian)
    free = search.last
    if not free.column.is_loop and (lagrangian.room(free.column) >= -free.column.errors).all():
        return free.result.with_findings(_finding(lagrangian, free.column, np.zeros(len(lagrangian.rows))))
    mixture = search.run()
    if not mixture.feasible:
        raise UnsolvableError(*search.unmet(mixture))
    parts = [(weight, column) for weight, column in zip(mixture.weights.tolist(), search.columns) if weight]
    found = lagrangian.column(blended(problem, parts, search.last.column.policy))
    worth = sum(weight * column.value for weight, column in parts)
    slack = SLACK * (np.abs(lagrangian.limit * found.below) + 1e-2 * search.units) + 2 * found.errors
    if not ((lagrangian.room(found) >= -slack).all() and found.value >= worth - SLACK * search.size):
        message = (
            "The optimum must choose once, at the start, between policies that never meet again, and no policy of the"
            " state alone can do that. Use a discount below 1, or a `horizon`."
        )
        raise UnsolvableError(error("cannot-be-met", message, KEY))
    result = _evaluated(problem, found.policy, search.last.result)
    # Breaking a bound by a rounding error can earn at most its price.
    excess = float(mixture.prices @ np.maximum(found.errors - lagrangian.room(found), 0))
    bound = max(search.ceiling - found.value, excess) + (result.error_bound or 0)
    return replace(
        result, error_bound=bound if math.isfinite(bound) else None, work=plural(search.rounds, "priced plan")
    ).with_findings(_finding(lagrangian, found, mixture.prices))


class Search:
    def __init__(self, lagrangian: Lagrangian) -> None:
        self.lagrangian, self.columns, self.ceiling, self.rounds = lagrangian, list[Column](), math.inf, 0
        model = lagrangian.problem.model.unrolled
        self.size = magnitude(model.reward) or 1.0
        self.units = np.array([magnitude(row.parts[0].mean) or 1 for row in lagrangian.rows], float)
        self.last = self._add(np.zeros(len(lagrangian.rows)))
        self.size = max(self.size, abs(self.last.column.value))
        free = self.last.column
        sizes = np.maximum(np.abs(free.above), np.abs(lagrangian.limit * free.below))
        self.units = np.where(sizes > 1e3 * free.errors, sizes, self.units)

    def run(self) -> Mixture:
        """Until a mixture keeps the bounds, their prices rise."""
        factor = 100.0
        while self.rounds < MOST_ROUNDS:
            proper = [one for one in self.columns if not one.is_loop]
            mixture = best_mixture(self.lagrangian, self.columns, self.units) if proper else self._nothing_yet
            if mixture is None or (not proper and factor >= DEAREST):
                message = "Even within these bounds, a loop is better each time round. Use a discount below 1."
                raise NoFiniteAnswerError(error("no-finite-answer", message, KEY))
            prices = mixture.prices * (1 if mixture.feasible else factor * self.size)
            known = max((self._priced(one, prices) for one in proper), default=-math.inf)
            self.last = self._add(prices)
            new = self.last.column
            noise = GAP * abs(new.value) + prices @ (new.errors + 1e-13 * np.abs(new.above)) + 1e-15 * self.size
            is_settled = self._priced(new, prices) <= (0 if new.is_loop else known) + noise
            if is_settled and (mixture.feasible or factor >= DEAREST):
                return mixture
            factor = min(100 * factor, DEAREST)
        message = f"The constrained optimum was not found in {MOST_ROUNDS} rounds. Use fewer constraints."
        raise UnsolvableError(error("tolerance-not-reached", message, KEY))

    @property
    def _nothing_yet(self) -> Mixture:
        return Mixture(np.zeros(0), 1 / self.units, False)

    def unmet(self, mixture: Mixture) -> Iterator[Diagnostic]:
        """The bounds that no policy meets even alone; or else how near one comes to them all."""
        rows = self.lagrangian.rows
        alone = [(row, self._best_alone(row, unit)) for row, unit in zip(rows, self.units)]
        if hopeless := [(row, best) for row, best in alone if row.bound.room(best) < 0]:
            for row, best in hopeless:
                message = f"No policy keeps {quoted(row.name)} {row.bound}: the best that can be reached is {best:.7g}."
                yield error("cannot-be-met", f"{message} Ease the bound.", (*KEY, row.name))
            return
        above, below = (
            mixture.weights @ [getattr(one, side) for one in self.columns[:-1]] for side in ("above", "below")
        )
        nearest = {row.name: f"{row.name} = {figure:.7g}" for row, figure in zip(rows, ratio(above, below))}
        message = (
            "Each of these bounds can be met, but not all at once. The best that can be reached together is"
            f" {' and '.join(nearest.values())}. Ease one."
        )
        yield error("cannot-be-met", message, KEY)

    def _best_alone(self, row: Row, unit: float) -> float:
        """A ratio's best is the limit at which no policy has any room (Dinkelbach, 1967)."""
        best = -row.bound.sign * math.inf
        while True:
            alone = Lagrangian(self.lagrangian.problem, [row], self.lagrangian.planner)
            column = alone.plan(np.array([DEAREST * self.size / unit])).column
            figure = row.bound.sign * math.inf if column.is_loop and len(row.parts) == 1 else float(column.figures[0])
            if len(row.parts) == 1 or not row.bound.sign * (figure - best) > GAP * abs(figure):
                return figure if len(row.parts) == 1 else best
            best, row = figure, row._replace(bound=row.bound._replace(limit=figure))

    def _priced(self, column: Column, prices: Floats) -> float:
        return float(column.value + prices @ self.lagrangian.room(column))

    def _add(self, prices: Floats) -> Priced:
        """A free loop may add to a measure for ever. Slightly other prices rule it out."""
        for tried in (
            prices,
            prices * (1 + GAP),
            prices * (1 - GAP),
            np.maximum(prices, 1e-7 * self.size / self.units),
        ):
            priced, self.rounds = self.lagrangian.plan(tried), self.rounds + 1
            report_progress(f"pricing the constraints, round {self.rounds}")
            if np.isfinite([priced.column.value, *priced.column.above, *priced.column.below]).all():
                self.columns.append(priced.column)
                self.ceiling = min(self.ceiling, priced.ceiling)
                return priced
        message = "From the start, the value or a constrained measure has no finite total. State a `start` that has one"
        raise NoFiniteAnswerError(error("no-finite-answer", f"{message}, or use a discount below 1.", KEY))


def _evaluated(problem: Problem, policy: Policy, priced: Result) -> Result:
    model = problem.model
    result = evaluate(replace(problem, policy=policy, trace=False))
    choice = greedy(model, np.where(policy.probability > 0, policy.probability, np.nan))
    result = with_start_value(problem, replace(result, choice=choice, error_bounds=None))
    lost = np.isnan(priced.values)
    return without_states(result, lost, model).with_diagnostics(*priced.diagnostics) if lost.any() else result


def _finding(lagrangian: Lagrangian, column: Column, prices: Floats) -> Constrained:
    """Easing a ratio's bound by 1 adds its denominator to the room."""
    shadow, weights = dict[str, float](), dict[str, Floats]()
    for row, price, below in zip(lagrangian.rows, prices.tolist(), column.below.tolist()):
        shadow[row.name] = shadow.get(row.name, 0) + price * below
        weights[row.name] = weights.get(row.name, 0) + price * np.array(row.weights)
    bounds = {name: [row.bound for row in lagrangian.rows if row.name == name] for name in shadow}
    return Constrained(column.policy, bounds, shadow, weights)
