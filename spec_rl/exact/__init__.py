"""Exact answers on a model. However one is found, its error bound is proven afterwards from the model alone."""

from spec_rl.exact.failures import NoFiniteAnswerError, UnsolvableError
from spec_rl.exact.methods import Method, fastest, policy_iteration, value_iteration
from spec_rl.exact.planning import evaluate, optimize

__all__ = [
    "Method",
    "NoFiniteAnswerError",
    "UnsolvableError",
    "evaluate",
    "fastest",
    "optimize",
    "policy_iteration",
    "value_iteration",
]
