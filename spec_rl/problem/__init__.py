"""The data that every other part shares: frozen NumPy arrays, with names attached at the edges."""

from spec_rl.problem.criteria import Average, Criterion, Discounted, FiniteHorizon, Undiscounted
from spec_rl.problem.log import Log
from spec_rl.problem.model import Choices, Model
from spec_rl.problem.names import Names
from spec_rl.problem.outcomes import Outcomes
from spec_rl.problem.policy import Policy
from spec_rl.problem.problem import Problem
from spec_rl.problem.result import Result, Stages
from spec_rl.problem.trace import TraceLine

__all__ = [
    "Average",
    "Choices",
    "Criterion",
    "Discounted",
    "FiniteHorizon",
    "Log",
    "Model",
    "Names",
    "Outcomes",
    "Policy",
    "Problem",
    "Result",
    "Stages",
    "TraceLine",
    "Undiscounted",
]
