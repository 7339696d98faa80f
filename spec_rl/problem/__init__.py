"""The data that every other part shares: frozen NumPy arrays, with names attached at the edges."""

from spec_rl.problem.log import Log
from spec_rl.problem.model import Choices, Model
from spec_rl.problem.names import Names
from spec_rl.problem.problem import Policy, Problem
from spec_rl.problem.result import Assumptions, Baseline, Curve, Grade, OffPolicy, Result, Stages
from spec_rl.problem.trace import TraceLine

__all__ = [
    "Assumptions",
    "Baseline",
    "Choices",
    "Curve",
    "Grade",
    "Log",
    "Model",
    "Names",
    "OffPolicy",
    "Policy",
    "Problem",
    "Result",
    "Stages",
    "TraceLine",
]
