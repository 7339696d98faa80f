"""Solve tabular reinforcement-learning problems, and logs of episodes, from a spec."""

from spec_rl.diagnostics import Diagnostic, PluginError, SpecError, error, listing, plural, quoted, warning
from spec_rl.extension.algorithm import Algorithm, Confidence, Planner, Sampler, Supports
from spec_rl.extension.hooks import hookimpl
from spec_rl.extension.learner import Controller, Learner
from spec_rl.learning import Agent, Environment, Replay, Step
from spec_rl.limits import TRACE_LINES
from spec_rl.pipeline.api import load, read_log, solve
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Log, Model, Policy, Problem, Result, Stages, TraceLine
from spec_rl.problem.findings import Finding, OffPolicy
from spec_rl.problem.signs import IN_REWARD_UNITS

__all__ = [
    "IN_REWARD_UNITS",
    "TRACE_LINES",
    "Agent",
    "Algorithm",
    "Confidence",
    "Controller",
    "Diagnostic",
    "Environment",
    "Finding",
    "Learner",
    "Log",
    "Model",
    "OffPolicy",
    "Planner",
    "PluginError",
    "Policy",
    "Problem",
    "Replay",
    "Result",
    "Sampler",
    "Solution",
    "SpecError",
    "Stages",
    "Step",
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
