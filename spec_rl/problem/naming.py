"""Arrays as plain data, with names in place of indices and `None` for what is unknown."""

import math
from collections.abc import Mapping
from itertools import compress, pairwise
from typing import Any

import numpy as np

from spec_rl.figures import percent
from spec_rl.problem.arrays import Array, Flags, Floats, Ints
from spec_rl.problem.model import Choices
from spec_rl.problem.policy import Chances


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
    return None if choice is None else _policies(choices, choice[None], values[None])[0]


def by_stage(choices: Choices, values: Floats, choice: Ints | None) -> list[dict[str, Any]]:
    states, entries = choices.states.text, iter(plain(values.ravel()))
    policies = [None] * len(values) if choice is None else _policies(choices, choice, values)
    # Each `zip` takes one stage's entries, since it stops at the last state.
    return [{"values": dict(zip(states, entries)), "policy": policy} for policy in policies]


def _policies(choices: Choices, choice: Ints, values: Floats) -> list[dict[str, str | None]]:
    """One for each row. Terminal states are left out, and a state with nothing to recommend has `None`."""
    states, chosen = choices.states.text, choice >= 0
    actions = np.full(choice.shape, None)
    actions[chosen] = np.array(choices.actions.text, object)[choices.pair_action[choice[chosen]]]
    listed = (chosen | np.isnan(values)).tolist()
    return [dict(compress(zip(states, row), keep)) for row, keep in zip(actions.tolist(), listed)]


def flagged_actions(choices: Choices, flags: Flags | None) -> dict[str, list[str]] | None:
    if flags is None:
        return None
    pairs, states, actions = np.flatnonzero(flags), choices.states.text, choices.actions.text
    named: dict[str, list[str]] = {}
    for state, action in zip(choices.pair_state[pairs].tolist(), choices.pair_action[pairs].tolist()):
        named.setdefault(states[state], []).append(actions[action])
    return named


def mixes(choices: Choices, chances: Chances) -> dict[int, dict[str, dict[str, float]]]:
    """By stage, state and action."""
    named: dict[int, dict[str, dict[str, float]]] = {}
    states, actions = choices.states.take(choices.pair_state[chances.pair]), choices.pair_action[chances.pair]
    rows = zip(chances.stage.tolist(), states, choices.actions.take(actions), chances.probability.tolist())
    for stage, state, action, probability in rows:
        named.setdefault(stage, {}).setdefault(state, {})[action] = probability
    return named


def mixed_actions(choices: Choices, probability: Floats, state: int) -> str:
    """A state's action, or its actions with their chances."""
    pairs = [pair for pair in choices.pairs_of(state) if probability[pair]]
    return " or ".join(
        choices.action_of(one) + f" ({percent(probability[one], 4)})" * (len(pairs) > 1) for one in pairs
    )
