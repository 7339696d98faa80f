"""Calling an algorithm on a source of the kind that it reads."""

from dataclasses import replace

import numpy as np

from spec_rl.exact.planning import bound_from_one_backup
from spec_rl.extension.algorithm import Algorithm
from spec_rl.extension.registry import blamed_on, installed
from spec_rl.extension.verify import verified
from spec_rl.numerics import Bellman, greedy, toward_the_end
from spec_rl.problem import Discounted, Model, Problem, Result, Undiscounted
from spec_rl.problem.arrays import Floats, chosen, magnitude


def call(problem: Problem, algorithm: Algorithm) -> Result:
    """The algorithm's checked answer, with the Q-values and the policy that an optimiser leaves to the core."""
    source, optimizes = problem.source, algorithm.supports.task == "optimize"
    with blamed_on(installed().describe(type(algorithm))):
        result = verified(algorithm.solve(problem), problem)
        if isinstance(source, Model) and algorithm.supports.exact and result.error_bound is None:
            _require_consistent(problem, result, optimizes)
    if not optimizes or (result.choice is not None and result.q is not None):
        return result
    if not isinstance(source, Model):
        return result if result.q is None else replace(result, choice=greedy(source.choices, result.q))
    q = _q_values(problem, result) if result.q is None else result.q
    if result.choice is not None:
        return replace(result, q=q)
    margin = 2 * (result.error_bound or 0) + 1e-9 * np.abs(result.values)
    floors = [result.values - margin] if isinstance(problem.optimality, Undiscounted) else []
    return replace(result, q=q, choice=toward_the_end(source, q, greedy(source, q), floors))


def bounded(problem: Problem, algorithm: Algorithm, result: Result) -> Result:
    """An exact answer with no bound of its own gets one from a single backup."""
    if result.error_bound is not None or not algorithm.supports.exact:
        return result
    return replace(result, error_bound=bound_from_one_backup(problem, result, algorithm.supports.task == "optimize"))


def _q_values(problem: Problem, result: Result) -> Floats:
    later = result.values if result.stages is None else np.vstack([result.stages.values, _final(problem.model)])[1]
    return Bellman(problem.model, problem.discount)(later).q - (result.gain or 0)


def _require_consistent(problem: Problem, result: Result, optimizes: bool) -> None:
    """The core is about to vouch for the values, so the policy must be the one that they call for."""
    if not (optimizes and isinstance(problem.optimality, Discounted)) or (result.choice is None and result.q is None):
        return
    model, q = problem.model, _q_values(problem, result)
    choice = greedy(model, result.q) if result.choice is None and result.q is not None else result.choice
    assert choice is not None
    shortfall = chosen(q, greedy(model, q)) - chosen(q, choice)
    if shortfall.max() > 4 * (bound_from_one_backup(problem, result, True) or 0) + 1e-9 * magnitude(q):
        field = "q" if result.choice is None else "choice"
        raise ValueError(f"`{field}` picks a pair in state {shortfall.argmax()} that its own `values` show to be worse")


def _final(model: Model) -> Floats:
    return np.zeros(len(model.states)) if model.final_value is None else model.final_value
