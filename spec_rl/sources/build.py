"""A spec's source and policy, whichever section holds them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from spec_rl.diagnostics import Diagnostic, error, quoted, stop_on_errors, suggestion, warning
from spec_rl.problem import Log, Model, Policy
from spec_rl.sources.formula.scope import Scope
from spec_rl.spec.sections import GridSection, LogSection, ModelSection, Source
from spec_rl.spec.settings import Settings
from spec_rl.spec.validation import TOP_LEVEL_KEYS

INPUT_KEYS = ("model", "log", "rules", "grid", "parameters", "policy", "horizon")
"""The keys that `build` reads."""


class Built(NamedTuple):
    source: Model | Log
    policy: Policy | None
    warnings: list[Diagnostic]


def build(section: Source, settings: Settings, folder: Path, faults: list[Diagnostic]) -> Built:
    """Each kind of source is imported when it is needed, to keep a small run quick."""
    _require_rectangles(settings.parameters, faults)
    scope, policy = Scope(settings.parameters), None
    source: Model | Log
    if isinstance(section, ModelSection):
        from spec_rl.sources.models.section import build_model

        source = build_model(section, scope, folder, faults)
    elif isinstance(section, LogSection):
        from spec_rl.sources.logs.section import build_log

        source = build_log(section, folder, faults)
    elif isinstance(section, GridSection):
        from spec_rl.sources.models.grid import build_grid

        source = build_grid(section, scope, faults)
    else:
        from spec_rl.sources.rules.building import build_rules

        source, policy = build_rules(section, scope, faults)
        if section.final_value is not None and settings.horizon is None:
            faults.append(
                error(
                    "conflicting-keys",
                    "`final_value` needs a `horizon`. Add one, or remove it.",
                    ("rules", "final_value"),
                )
            )
    if settings.policy is not None:
        from spec_rl.sources.policies.section import build_policy

        if policy is not None:
            faults.append(error("conflicting-keys", "There is a `policy` here and in [rules]. Keep one.", ("policy",)))
        policy = build_policy(settings.policy, source, settings.horizon, scope, folder, faults)
    faults += [_unused(name, scope.used) for name in settings.parameters if name not in scope.used]
    stop_on_errors(faults)
    return Built(source, policy, faults)


def input_files(data: Mapping[str, Any], folder: Path) -> list[Path]:
    """The files that a spec reads, as far as can be told before it is validated."""
    import glob

    model, log = (section if isinstance(section := data.get(key), dict) else {} for key in ("model", "log"))
    logged = log.get("file")
    named = [model.get("edges"), data.get("policy"), *(logged if isinstance(logged, list) else [logged])]
    patterns = [name for name in named if isinstance(name, str) and name != "uniform" and "\0" not in name]
    return [
        folder / name
        for pattern in patterns
        for name in [pattern, *glob.glob(pattern, root_dir=folder, recursive=True)]
    ]


def _require_rectangles(parameters: Mapping[str, Any], faults: list[Diagnostic]) -> None:
    for name, value in parameters.items():
        if isinstance(value, list) and len({len(row) if isinstance(row, list) else 0 for row in value}) > 1:
            faults.append(
                error(
                    "invalid-value", f"The rows of {quoted(name)} need one length. Fill them up.", ("parameters", name)
                )
            )
    stop_on_errors(faults)


def _unused(name: str, used: set[str]) -> Diagnostic:
    if name in TOP_LEVEL_KEYS:
        message = (
            f"{quoted(name)} is a top-level key, but TOML put it in [parameters]. Move it above the first [table]."
        )
        return error("unknown-key", message, ("parameters", name))
    return warning(
        "unused-parameter",
        f"No formula uses {quoted(name)}.{suggestion(name, sorted(used)) or ' Use it, or remove it.'}",
        ("parameters", name),
    )
