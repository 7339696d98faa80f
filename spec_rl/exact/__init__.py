"""Exact answers on a model. However one is found, its error bound is proven afterwards from the model alone."""

from spec_rl.exact.failures import NoFiniteAnswerError, UnsolvableError
from spec_rl.exact.methods import Method, fastest, policy_iteration, value_iteration
from spec_rl.exact.planning import evaluate, optimize
from spec_rl.exact.stepwise import evaluation_sweeps, policy_rounds, value_sweeps

__all__ = [
    "Method",
    "NoFiniteAnswerError",
    "UnsolvableError",
    "evaluate",
    "evaluation_sweeps",
    "fastest",
    "optimize",
    "policy_iteration",
    "policy_rounds",
    "value_iteration",
    "value_sweeps",
]
