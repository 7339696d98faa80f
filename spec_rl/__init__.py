"""Solve tabular reinforcement-learning problems, and logs of episodes, from a spec."""

from spec_rl.diagnostics import Diagnostic, PluginError, SpecError, error, listing, plural, quoted, warning
from spec_rl.extension.algorithm import IN_REWARD_UNITS, Algorithm, Confidence, Planner, Sampler, Supports
from spec_rl.extension.hooks import hookimpl
from spec_rl.extension.learners.base import Controller, Learner
from spec_rl.limits import TRACE_LINES
from spec_rl.pipeline.api import load, read_log, solve
from spec_rl.problem import Log, Model, OffPolicy, Policy, Problem, Result, Stages, TraceLine

__all__ = [
    "IN_REWARD_UNITS",
    "TRACE_LINES",
    "Algorithm",
    "Confidence",
    "Controller",
    "Diagnostic",
    "Learner",
    "Log",
    "Model",
    "OffPolicy",
    "Planner",
    "PluginError",
    "Policy",
    "Problem",
    "Result",
    "Sampler",
    "SpecError",
    "Stages",
    "Supports",
    "TraceLine",
    "error",
    "hookimpl",
    "listing",
    "load",
    "plural",
    "quoted",
    "read_log",
    "solve",
    "warning",
]
