"""The optimum, or a policy's values, under any criterion."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, warning
from spec_rl.exact.discounted import DiscountedSolver
from spec_rl.exact.doubt import doubt_per_step
from spec_rl.exact.failures import NoFiniteAnswerError
from spec_rl.exact.horizon import backward_induction
from spec_rl.exact.methods import Method, fastest
from spec_rl.exact.record import Record
from spec_rl.exact.tolerance import DEFAULT_TOLERANCE, Answer, Tolerance
from spec_rl.numerics import Bellman, Floats, first_flagged, follow, magnitude, mean_value, spread, toward_the_end
from spec_rl.problem import Average, Discounted, FiniteHorizon, Problem, Result

LOOSEST = 1e-3
"""With no tolerance stated, an answer is still worth giving if its bound is this share of its size."""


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
    try:
        result = optimize(replace(problem, source=follow(model, policy), policy=None), tolerance=tolerance)
    except NoFiniteAnswerError as failure:
        raise NoFiniteAnswerError(*_laid_to_policy(problem, failure.diagnostics)) from None
    result = replace(result, diagnostics=_laid_to_policy(problem, result.diagnostics))
    gain = result.gain or 0 if result.gains is None else spread(result.gains, model.first_pair)
    return replace(result, q=Bellman(model, problem.discount)(result.values).q - gain, choice=choice, eligible=None)


def _laid_to_policy(problem: Problem, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The model may well have the ending that a policy never takes."""
    chosen = problem.policy is not None and problem.model.has_choices
    return [
        replace(one, message=f"{one.message} This is under the policy, so other actions may do.", at=("policy",))
        if chosen and one.code.startswith("no-finite")
        else one
        for one in diagnostics
    ]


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
    if problem.model.staged:
        from spec_rl.exact.staged import solve_staged

        result, doubt = solve_staged(problem, record), None
    elif isinstance(problem.optimality, FiniteHorizon):
        result, doubt = backward_induction(problem, record), None
    else:
        answer = _answer(problem, method, tolerance, record)
        if not tolerance.met(answer):
            _settle_for(problem, answer, tolerance, record)
        result, doubt = _result(problem, answer), answer.doubt
    if problem.model.is_approximate:
        result = _in_doubt(problem, result, doubt)
    # No method could lessen the doubt or a horizon's rounding, so only a stated tolerance is held against them.
    tolerance.require(result.error_bound, math.inf)
    return replace(result, trace=record.lines, work=record.work, diagnostics=record.diagnostics)


def _settle_for(problem: Problem, answer: Answer, tolerance: Tolerance, record: Record) -> None:
    """Rewards that cancel leave an answer few digits of its own, so by default it is judged by their size too."""
    size, paid = magnitude(answer.bounded), magnitude(problem.model.reward)
    tolerance.require(answer.bound, LOOSEST * max(size, paid) / DEFAULT_TOLERANCE)
    if answer.bound > tolerance.allowed(max(size, paid)):
        message = (
            f"Rounding allows no bound below {answer.bound:.2g}, which is more than the default tolerance. Set the"
            " option `tolerance` above it to accept that."
        )
        record.diagnostics.append(warning("loose-bound", message, ("algorithm",)))


def _in_doubt(problem: Problem, result: Result, doubt: Floats | float | None) -> Result:
    if doubt is None:
        values = result.values if result.stages is None else result.stages.values
        doubt = float(doubt_per_step(problem.model, values).max()) * problem.optimality.most_steps
    bound = (result.error_bound or 0) + float(np.max(doubt))
    return replace(
        result, error_bound=bound, error_bounds=None if result.error_bounds is None else result.error_bounds + doubt
    )


def _answer(problem: Problem, method: Method, tolerance: Tolerance, record: Record) -> Answer:
    """The other criteria's modules are many, and every command would pay for importing them."""
    if isinstance(problem.optimality, Discounted):
        return method(DiscountedSolver(problem.model, problem.discount, tolerance, record))
    if isinstance(problem.optimality, Average):
        from spec_rl.exact.average import AverageSolver

        return method(AverageSolver(problem.model, 1, tolerance, record))
    from spec_rl.exact.undiscounted import solve_undiscounted

    return solve_undiscounted(problem.model, method, tolerance, record)


def _result(problem: Problem, answer: Answer) -> Result:
    model, gains = problem.model, answer.gains
    choice = answer.choice if answer.floors is None else toward_the_end(model, answer.q, answer.choice, answer.floors)
    result = Result(
        answer.values,
        q=answer.q,
        choice=choice,
        eligible=answer.eligible,
        error_bound=answer.bound,
        error_bounds=answer.errors if isinstance(answer.errors, np.ndarray) else None,
    )
    if gains is None:
        unknown = problem.discount == 1 and model.start[np.isnan(answer.values)].any()
        return replace(result, start_value=math.nan) if unknown else result
    if not np.ptp(gains):
        return replace(result, gain=float(gains[0]))
    return replace(result, gain=mean_value(model.start, gains), gains=gains)
