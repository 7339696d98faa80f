"""The questions that are built with a source."""

from pathlib import Path
from typing import Any

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, SpecError, error, stop_on_errors
from spec_rl.problem import Log, Model
from spec_rl.problem.questions import Questions
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.models.further import set_aside
from spec_rl.sources.parameters import Parameters
from spec_rl.sources.questions.measures import build_measures, formulas_of, malformed
from spec_rl.sources.questions.policies import build_named
from spec_rl.spec.settings import Settings


def asked_of(settings: Settings, name: str, section: Any) -> tuple[Asked, Any]:
    """What is asked of a section, and the part of that section which is its own."""
    stop_on_errors(malformed(settings.measures))
    if (len(settings.measures) + 1) * (len(settings.policies) + 1) > limits.COMPARED_FIGURES:
        message = f"Each policy gets each measure, and the limit is {limits.COMPARED_FIGURES:,} figures. Ask for fewer."
        raise SpecError(error("too-large", message, ("policies" if settings.policies else "measures",)))
    formulas = formulas_of(settings.measures)
    section, edge_keys = set_aside(section, formulas) if name == "model" and formulas else (section, {})
    return Asked(formulas, settings.policies, edge_keys), section


def build_questions(
    settings: Settings,
    asked: Asked,
    source: Model | Log,
    parameters: Parameters,
    folder: Path,
    faults: list[Diagnostic],
) -> Questions:
    policies = {
        name: asked.built_policies.get(name)
        or build_named(name, given, source, settings.horizon, Scope(parameters), folder, faults)
        for name, given in settings.policies.items()
    }
    measures = build_measures(settings.measures, asked, source, parameters, faults)
    return Questions(measures, {name: one for name, one in policies.items() if one}, sample=asked.sample)
