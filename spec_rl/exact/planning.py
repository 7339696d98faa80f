"""The optimum, or a policy's values, under any criterion."""

from dataclasses import replace

import numpy as np

from spec_rl.exact.average import AverageSolver
from spec_rl.exact.discounted import DiscountedSolver
from spec_rl.exact.horizon import backward_induction
from spec_rl.exact.methods import Method, fastest
from spec_rl.exact.record import Record
from spec_rl.exact.solver import Solver, Tolerance
from spec_rl.exact.undiscounted import UndiscountedSolver
from spec_rl.numerics import Bellman, first_flagged, follow
from spec_rl.problem import Average, Criterion, Discounted, FiniteHorizon, Problem, Result, Undiscounted

SOLVERS: dict[type[Criterion], type[Solver]] = {
    Discounted: DiscountedSolver,
    Undiscounted: UndiscountedSolver,
    Average: AverageSolver,
}


def optimize(problem: Problem, method: Method = fastest, tolerance: float | None = None) -> Result:
    return _solve(replace(problem, policy=None), method, Tolerance(tolerance))


def evaluate(problem: Problem, tolerance: float | None = None) -> Result:
    """The values of the problem's policy, which a model with no choices may do without."""
    model, policy = problem.model, problem.policy
    choice = None if policy is None else first_flagged(policy.probability == 1, model.first_pair)
    if choice is not None and (choice[~model.terminal] < 0).any():
        choice = None
    if isinstance(problem.optimality, FiniteHorizon):
        return replace(_solve(problem, fastest, Tolerance(tolerance)), choice=choice)
    result = optimize(replace(problem, source=follow(model, policy), policy=None), tolerance=tolerance)
    return replace(result, q=Bellman(model, problem.discount)(result.values).q - (result.gain or 0), choice=choice)


def bound_from_one_backup(problem: Problem, result: Result, optimized: bool) -> float | None:
    """How far any answer can be from the truth, under the criteria where its Bellman residual shows that."""
    if not isinstance(problem.optimality, Discounted | Average):
        return None
    bellman = Bellman(problem.model if optimized else follow(problem.model, problem.policy), problem.discount)
    backup, gain = bellman(result.values), result.gain or 0
    residual = max(backup.high - gain, gain - backup.low) + 3 * bellman.rounding() * backup.size
    bound = residual * problem.optimality.most_steps
    return bound if np.isfinite(bound) else None


def _solve(problem: Problem, method: Method, tolerance: Tolerance) -> Result:
    record = Record(problem.trace)
    if isinstance(problem.optimality, FiniteHorizon):
        result = backward_induction(problem, record)
    else:
        solver = SOLVERS[type(problem.optimality)](problem.model, problem.discount)
        result = solver.result(method(solver, tolerance, record))
    tolerance.require(result)
    return replace(result, trace=record.lines, work=record.work)
