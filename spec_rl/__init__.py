"""Solve tabular reinforcement-learning problems, and logs of episodes, from a spec."""

from spec_rl.asking import explain, export, forecast, report, sensitivity, simulate
from spec_rl.diagnostics import Diagnostic, Place, PluginError, SpecError, error, listing, plural, quoted, warning
from spec_rl.extension.algorithm import Algorithm, Confidence, Planner, Sampler, Supports
from spec_rl.extension.hooks import hookimpl
from spec_rl.extension.learner import Controller, Learner
from spec_rl.extension.names import Name
from spec_rl.extension.source import Context, Imported, Importer, Source
from spec_rl.learning import Agent, Environment, Replay, Step
from spec_rl.limits import LEARNED_STEPS, RUNS, TRACE_LINES
from spec_rl.pipeline.api import load, read_log, run, solve
from spec_rl.pipeline.builders import Edge, LoggedStep, log_from_episodes, model_from_edges
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Log, Model, Policy, Problem, Result, Stages, TraceLine
from spec_rl.problem.findings import Finding, FindingContext, OffPolicy
from spec_rl.problem.signs import IN_REWARD_UNITS
from spec_rl.sources.schedules import Schedule
from spec_rl.spec.types import Formula, number_or_schedule

__all__ = [
    "IN_REWARD_UNITS",
    "LEARNED_STEPS",
    "RUNS",
    "TRACE_LINES",
    "Agent",
    "Algorithm",
    "Confidence",
    "Context",
    "Controller",
    "Diagnostic",
    "Edge",
    "Environment",
    "Finding",
    "FindingContext",
    "Formula",
    "Imported",
    "Importer",
    "Learner",
    "Log",
    "LoggedStep",
    "Model",
    "Name",
    "OffPolicy",
    "Place",
    "Planner",
    "PluginError",
    "Policy",
    "Problem",
    "Replay",
    "Result",
    "Sampler",
    "Schedule",
    "Solution",
    "Source",
    "SpecError",
    "Stages",
    "Step",
    "Supports",
    "TraceLine",
    "error",
    "explain",
    "export",
    "forecast",
    "hookimpl",
    "listing",
    "load",
    "log_from_episodes",
    "model_from_edges",
    "number_or_schedule",
    "plural",
    "quoted",
    "read_log",
    "report",
    "run",
    "sensitivity",
    "simulate",
    "solve",
    "warning",
]
