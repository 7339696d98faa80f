"""The keys that an edge may have for the sake of a measure."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, error
from spec_rl.problem.arrays import Array
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.mentions import mentions
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.moves import ROLES

OWN_KEYS = ("from", "to", "probability", *ROLES)


def further_names(formulas: Mapping[Key, str | float]) -> dict[str, bool]:
    """The names that may be such keys, and whether each holds names."""
    return {name: is_text for name, is_text in mentions(formulas).items() if name not in OWN_KEYS}


def set_aside(section: Any, formulas: Mapping[Key, str | float]) -> tuple[Any, dict[str, list[Any]]]:
    """The section without the keys that measures use, so that any other is still refused; and those keys."""
    edges = section.get("edges") if isinstance(section, dict) else None
    if not (isinstance(edges, list) and all(isinstance(edge, dict) for edge in edges)):
        return section, {}
    names = [name for name in further_names(formulas) if any(name in edge for edge in edges)]
    plain = [{key: value for key, value in edge.items() if key not in names} for edge in edges]
    return section | {"edges": plain}, {name: [edge.get(name) for edge in edges] for name in names}


def read_keys(asked: Asked, scope: Scope, faults: list[Diagnostic]) -> dict[str, Array]:
    """An edge that lacks a key has 0, or no name."""

    def number(given: Any, key: Key) -> float:
        if isinstance(given, str) or (isinstance(given, int | float) and abs(given) < 1e308):
            return scope.number(given, key, faults)
        faults.append(error("invalid-value", f"`{key[-1]}` should be a finite number or a formula.", key))
        return 0

    is_text = further_names(asked.formulas)
    return {
        name: np.array(["" if one is None else str(one) for one in given], object)
        if is_text[name]
        else np.array([number(one or 0, ("model", "edges", row, name)) for row, one in enumerate(given)], float)
        for name, given in asked.edge_keys.items()
    }
