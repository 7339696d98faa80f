"""`[policies]`: each is read as the top-level `policy` is."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from spec_rl.diagnostics import Diagnostic, InText, SpecError, error, quoted
from spec_rl.problem import Log, Model, Policy
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.policies.section import build_policy


def build_named(
    name: str,
    given: Any,
    source: Model | Log,
    horizon: int | None,
    scope: Scope,
    folder: Path,
    faults: list[Diagnostic],
) -> Policy | None:
    found: list[Diagnostic] = []
    if (
        isinstance(given, str)
        and source.actions.variables
        and given != "uniform"
        and not re.search(r"\.[^\W\d]", given)
    ):
        example = f"{name} = {{ {next(iter(source.actions.variables))} = {quoted(given)} }}"
        faults.append(
            error("invalid-policy", f"A formula goes with its decision, as in `{example}`.", ("policies", name))
        )
        return None
    try:
        return build_policy(given, source, horizon, scope, folder, found, only_if_reached=True)
    except SpecError as failure:
        found += failure.diagnostics
        return None
    finally:
        faults += [of_named(name, fault) for fault in found]


def of_named(name: str, fault: Diagnostic) -> Diagnostic:
    """Point a fault of the top-level `policy` at a named one."""
    match fault.at:
        case InText(("policy", *rest), offset):
            return replace(fault, at=InText(("policies", name, *rest), offset))
        case ("policy", *rest) if type(fault.at) is tuple:
            return replace(fault, at=("policies", name, *rest))
    return fault
