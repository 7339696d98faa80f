"""A spec's source and policy, whichever section holds them."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error, has_errors, stop_on_errors
from spec_rl.extension.registry import blamed_on, installed
from spec_rl.extension.source import Source, texts_in
from spec_rl.problem import Log, Model, Policy
from spec_rl.problem.questions import Questions
from spec_rl.sources.asked import Asked
from spec_rl.sources.context import BuildContext, in_section
from spec_rl.sources.formula.lookup import Lookup
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.parameters import Parameters
from spec_rl.spec.keys import SETTINGS, source_of
from spec_rl.spec.settings import Settings
from spec_rl.spec.validation import validated

SHAPING = ("parameters", "policy", "horizon", "measures", "policies")
"""The settings that go into a source."""


class Built(NamedTuple):
    source: Model | Log
    policy: Policy | None
    warnings: list[Diagnostic]
    used: frozenset[str]
    """The parameters that went into it."""
    from_files: dict[str, Lookup]
    questions: Questions
    """As yet without the constraints, which do not change the source."""


def build(
    section: Source, settings: Settings, asked: Asked, parameters: Parameters, folder: Path, faults: list[Diagnostic]
) -> Built:
    scope = Scope(parameters)
    context = BuildContext(section.name, folder, scope, settings.horizon, _endless(dict(settings)), asked)
    source, policy = _run(section, context), context.policy
    faults += [in_section(section.name, fault) for fault in context.faults]
    if settings.policy is not None:
        from spec_rl.sources.policies.section import build_policy

        if policy is not None:
            message = f"There is a `policy` here and in [{section.name}]. Keep one."
            faults.append(error("conflicting-keys", message, ("policy",)))
        policy = build_policy(settings.policy, source, settings.horizon, scope, folder, faults)
    stop_on_errors(faults)
    questions = Questions()
    if settings.measures or settings.policies:
        from spec_rl.sources.questions.building import build_questions

        questions = build_questions(settings, asked, source, parameters, folder, faults)
    return Built(source, policy, faults, frozenset(parameters.known), parameters.from_files, questions)


def build_inputs(data: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a spec that `build` reads."""
    read = {key: data[key] for key in data if key not in SETTINGS or key in SHAPING}
    discount = data.get("discount")
    return read | {"discount": "rules" in data and (discount if isinstance(discount, str) else _endless(data))}


def _endless(settings: Mapping[str, Any]) -> bool:
    return settings.get("horizon") is None and settings.get("discount") in (None, 1)


def input_files(data: Mapping[str, Any], folder: Path) -> list[Path]:
    """The files that a spec reads. Where its source is at fault, any text may name one."""
    import glob

    try:
        kind = source_of(data)
        with blamed_on_source(kind):
            named = list(map(str, validated(kind, data[kind.name], ()).input_files()))
    except SpecError:
        named = texts_in([value for key, value in data.items() if key not in SETTINGS])
    named += Parameters.of(data, folder).files()
    policies = [data.get("policy"), *(given.values() if isinstance(given := data.get("policies"), dict) else ())]
    named += [policy for policy in policies if isinstance(policy, str) and policy != "uniform"]
    return [
        folder / name
        for pattern in dict.fromkeys(named)
        if "\0" not in pattern
        for name in [pattern, *glob.glob(pattern, root_dir=folder, recursive=True)]
    ]


def blamed_on_source(kind: type[Source]) -> AbstractContextManager[None]:
    return blamed_on(installed().sources.describe(kind.name, kind))


def _run(section: Source, context: BuildContext) -> Model | Log:
    try:
        with blamed_on_source(type(section)):
            source = _decoded(section, context)
            if not isinstance(source, Model if section.builds == "model" else Log):
                raise TypeError(f'it returned {type(source).__name__}, and declares `builds = "{section.builds}"`')
            rows = source.pair_action if isinstance(source, Model) else source.state
            if not has_errors(context.faults) and (source.reward.shape != rows.shape or np.isnan(source.reward).any()):
                raise ValueError("`reward` needs a number for each pair or step")
    except SpecError as failure:
        found = [in_section(section.name, fault) for fault in [*context.faults, *failure.diagnostics]]
        raise type(failure)(*found) from failure.__cause__
    if isinstance(source, Log) and source.diagnostics:
        context.faults += source.diagnostics
        return replace(source, diagnostics=())
    return source


def _decoded(section: Source, context: BuildContext) -> Model | Log:
    """A file in another encoding is the user's to mend, and no fault of the plugin's."""
    try:
        return section.build(context)
    except UnicodeDecodeError as failure:
        message = f"A file of [{section.name}] is not {failure.encoding} text. Save it in that encoding."
        raise SpecError(error("unreadable-file", message)) from None
