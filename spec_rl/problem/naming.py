"""Arrays as plain data, with names in place of indices and `None` for what is unknown."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from spec_rl.problem.arrays import Array, Flags, Floats, Ints
from spec_rl.problem.model import Choices


def plain(data: Any) -> Any:
    if isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "iuf":
        entries = (data + 0).tolist()
        for unknown in np.flatnonzero(~np.isfinite(data)).tolist():
            entries[unknown] = None
        return entries
    if isinstance(data, np.ndarray | np.generic):
        return plain(data.tolist())
    if isinstance(data, Mapping):
        return {key: plain(part) for key, part in data.items()}
    if isinstance(data, list | tuple):
        return list(map(plain, data))
    if isinstance(data, float):
        return data + 0.0 if math.isfinite(data) else None
    return data


def by_state(choices: Choices, array: Array | None) -> dict[str, Any] | None:
    if array is not None and array.ndim == 2:  # intervals
        return {state: None if math.isnan(row[0]) else row for state, row in zip(choices.states, array.tolist())}
    return None if array is None else dict(zip(choices.states, plain(array)))


def by_pair(choices: Choices, array: Array | None) -> dict[str, dict[str, Any]] | None:
    if array is None:
        return None
    actions, entries = np.array(choices.actions.text, object)[choices.pair_action].tolist(), plain(array)
    runs = zip(choices.states, pairwise(choices.first_pair.tolist()))
    return {state: dict(zip(actions[low:high], entries[low:high])) for state, (low, high) in runs if high > low}


def chosen_actions(choices: Choices, choice: Ints | None, values: Floats) -> dict[str, str | None] | None:
    """Terminal states are left out, and a state with nothing to recommend has `None`."""
    if choice is None:
        return None
    actions = np.array([*choices.actions, None], object)[np.append(choices.pair_action, -1)[choice]]
    listed = ((choice >= 0) | np.isnan(values)).tolist()
    return {state: action for state, action, keep in zip(choices.states, actions.tolist(), listed) if keep}


def flagged_actions(choices: Choices, flags: Flags | None) -> dict[str, list[str]] | None:
    if flags is None:
        return None
    pairs, states, actions = np.flatnonzero(flags), choices.states.text, choices.actions.text
    named: dict[str, list[str]] = {}
    for state, action in zip(choices.pair_state[pairs].tolist(), choices.pair_action[pairs].tolist()):
        named.setdefault(states[state], []).append(actions[action])
    return named
