"""Finding the state that someone typed."""

import numpy as np

from spec_rl.diagnostics import SpecError, error, listing, quoted, suggestion
from spec_rl.problem import Names
from spec_rl.problem.arrays import Floats
from spec_rl.problem.spelling import plain_spelling


def find_state(states: Names, name: str) -> int:
    """Variables may come in any order, and a sole variable needs no name."""
    if not states.variables or name == states.blank:
        if (found := states.find(name)) is not None:
            return found
        hint = suggestion(name, states) or f" The states are {listing(states, 10)}."
        raise SpecError(error("unknown-state", f"{quoted(name)} is not a state.{hint}"))
    given = _variables(states, name)
    distance = sum((_distance(states, variable, text) for variable, text in given.items()), np.zeros(len(states)))
    nearest = int(np.argmin(distance))
    if distance[nearest] == 0 and given.keys() == states.variables.keys():
        return nearest
    if (found := states.find(name)) is not None:  # its values hold commas or equals signs
        return found
    hint = f" Give {listing(list(states.variables), 10)} a value each." * (given.keys() != states.variables.keys())
    raise SpecError(
        error("unknown-state", f"{quoted(name)} is not a state.{hint} The nearest is {quoted(states[nearest])}.")
    )


def _variables(states: Names, name: str) -> dict[str, str]:
    if "=" not in name and len(states.variables) == 1:
        return dict.fromkeys(states.variables, name.strip())
    parts = (part.partition("=") for part in name.split(","))
    return {variable.strip(): text.strip() for variable, _, text in parts if variable.strip() in states.variables}


def _distance(states: Names, variable: str, text: str) -> Floats:
    """From 0 for the very value, to about 1 for the furthest."""
    column = np.ma.asarray(states.variables[variable])
    if column.dtype.kind in "OU":
        values, codes = np.unique(column.astype(str), return_inverse=True)
        hint = suggestion(text, values.tolist())
        apart = [
            0 if plain_spelling(one) == plain_spelling(text) else 0.5 if quoted(one) in hint else 1 for one in values
        ]
        return np.array(apart, float)[codes]
    try:
        gap = np.abs(np.ma.filled(column.astype(float), np.inf) - float(text))
    except ValueError:
        return np.ones(len(states))
    return np.where(gap <= 1e-12 * np.abs(column).max(), 0, gap / (np.ptp(column.compressed()) or 1))
