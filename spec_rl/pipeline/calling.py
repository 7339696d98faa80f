"""Calling an algorithm on a source of the kind that it reads."""

from dataclasses import replace

import numpy as np

from spec_rl.extension.algorithm import Algorithm
from spec_rl.extension.registry import blamed_on, installed
from spec_rl.extension.verify import verified
from spec_rl.numerics import Bellman, greedy, toward_the_end
from spec_rl.problem import Model, Problem, Result, Undiscounted
from spec_rl.problem.arrays import Floats


def call(problem: Problem, algorithm: Algorithm) -> Result:
    """The algorithm's checked answer. An optimiser that gives only values or Q-values gets its policy from them."""
    with blamed_on(installed().describe(type(algorithm))):
        result = verified(algorithm.solve(problem), problem)
    if algorithm.supports.task != "optimize" or result.choice is not None:
        return result
    source, q = problem.source, result.q
    if not isinstance(source, Model):
        return result if q is None else replace(result, choice=greedy(source.choices, q))
    if q is None:
        later = result.values if result.stages is None else np.vstack([result.stages.values, _final(source)])[1]
        q = Bellman(source, problem.discount)(later).q - (result.gain or 0)
    margin = 2 * (result.error_bound or 0) + 1e-9 * np.abs(result.values)
    floors = [result.values - margin] if isinstance(problem.optimality, Undiscounted) else []
    return replace(result, q=q, choice=toward_the_end(source, q, greedy(source, q), floors))


def _final(model: Model) -> Floats:
    return np.zeros(len(model.states)) if model.final_value is None else model.final_value
