"""What an answer says beyond its values. Each finding knows its own sign change, JSON and sentences."""

from spec_rl.problem.findings.finding import Finding, FindingContext
from spec_rl.problem.findings.logs import Assumptions, LogSummary, Notes, OffPolicy
from spec_rl.problem.findings.marks import Baseline, Curve, Grade, Unfinished

__all__ = [
    "Assumptions",
    "Baseline",
    "Curve",
    "Finding",
    "FindingContext",
    "Grade",
    "LogSummary",
    "Notes",
    "OffPolicy",
    "Unfinished",
]
