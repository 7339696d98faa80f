"""Arrays in the layouts of pymdptoolbox, QuantEcon and MATLAB's MDP toolbox."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spec_rl.diagnostics import listing, quoted, suggestion
from spec_rl.extension.source import Imported
from spec_rl.problem import Model
from spec_rl.problem.arrays import Array, Floats
from spec_rl.problem.probabilities import SUM_TOLERANCE
from spec_rl.sources.imports.saved import load_mat, load_npz, refuse

LAYOUTS = (
    "A model needs transitions `P` with an axis of actions and two of states, and rewards `R` by state and action;"
    " or `Q`, `R`, `s_indices` and `a_indices`, as in QuantEcon. Say which is which with `--arrays P=name,R=name`."
)
ROLES = ("P", "Q", "R", "s_indices", "a_indices", "discount", "start")
Axes = tuple[int, int, int]
"""Those of the state, the action and the next state."""
ACTION_FIRST, STATE_FIRST, ACTION_LAST = (1, 0, 2), (0, 1, 2), (0, 2, 1)


def from_arrays(name: str, chosen: Mapping[str, str]) -> Imported:
    """`chosen` names the array that plays a role, where it is not named like the role."""
    matlab = name.lower().endswith(".mat")
    saved = load_mat(name) if matlab else load_npz(name)
    arrays = _by_role(saved, chosen, name)
    if "p" in arrays and "Q" not in chosen and (matlab or "P" in chosen):
        arrays.pop("q", None)  # it may well be a table of action values
    try:
        state, action, transitions, reward = _pairs(arrays, ACTION_LAST if matlab else ACTION_FIRST)
        discount = next((float(arrays[key].item()) for key in ("discount", "beta", "gamma") if key in arrays), None)
    except (KeyError, ValueError, IndexError, TypeError):
        shapes = ", ".join(f"`{key}` {array.shape}" for key, array in saved.items())
        refuse(name, f"The arrays ({shapes}) fit no known layout. {LAYOUTS}")
    start = _start(arrays["start"], transitions.shape[1], name) if "start" in chosen else None
    possible = (reward != -np.inf).all(axis=1)  # QuantEcon's mark for an action that is not available
    state, action, transitions, reward = (column[possible] for column in (state, action, transitions, reward))
    if not np.allclose(transitions.sum(axis=1), 1) and all(
        np.allclose(transitions[action == one].sum(axis=0), 1) for one in np.unique(action)
    ):
        refuse(
            name,
            "The columns of the transitions sum to 1, and the rows do not. Transpose them: row = from, column = to.",
        )
    Model.from_pairs(state, action, transitions, reward.mean(axis=1))
    pair, successor = np.nonzero(transitions)
    paid = np.broadcast_to(reward, transitions.shape)[pair, successor]
    edges = {
        "from": state[pair],
        "action": action[pair],
        "to": successor,
        "probability": transitions[pair, successor],
        "reward": paid,
    }
    return Imported(f"Imported from {Path(name).name}.", edges, [], start, discount)


def _by_role(saved: dict[str, Array], chosen: Mapping[str, str], name: str) -> dict[str, Array]:
    for role, key in chosen.items():
        if role not in ROLES:
            refuse(name, f"{quoted(role)} is not a role in `--arrays`. They are {listing(ROLES, 10)}.")
        if key not in saved:
            hint = suggestion(key, saved) or f" It has {listing(list(saved), 20) or 'none'}."
            refuse(name, f"This file has no array of numbers named {quoted(key)}.{hint}")
    # Of `R` and `r`, the one that is spelled like the role comes last, and stays.
    others = sorted((key for key in saved if key not in chosen.values()), key=ROLES.__contains__)
    fields = [key.rpartition(".")[2].lower() for key in others]  # a struct's go by their own names, if those differ
    short = {field: saved[key] for field, key in zip(fields, others) if fields.count(field) == 1}
    return (
        short | {key.lower(): saved[key] for key in others} | {role.lower(): saved[key] for role, key in chosen.items()}
    )


def _pairs(arrays: dict[str, Array], usual: Axes) -> tuple[Array, Array, Array, Array]:
    """Each pair's state, action and row of transitions; and its reward, as one column or one for each successor."""
    reward = arrays["r"].astype(float)
    if "s_indices" in arrays:
        transitions = arrays["q"].reshape(len(reward), -1)
        return (
            arrays["s_indices"].reshape(len(reward)),
            arrays["a_indices"].reshape(len(reward)),
            transitions.astype(float),
            reward.reshape(-1, 1),
        )
    given = arrays["q"] if "q" in arrays else arrays["p"]
    axes = STATE_FIRST if "q" in arrays else _axes(given, usual)
    transitions = given.transpose(axes)
    states, actions, successors = map(int, transitions.shape)
    if reward.ndim == 3:
        reward = reward.transpose(axes)
    elif reward.shape == (actions, states) and actions != states:
        reward = reward.T
    elif reward.shape == (states,):
        reward = np.repeat(reward[:, None], actions, axis=1)
    if successors != states or reward.shape not in ((states, actions), transitions.shape):
        raise ValueError
    state, action = np.divmod(np.arange(states * actions), actions)
    return state, action, transitions.reshape(-1, states).astype(float), reward.reshape(states * actions, -1)


def _axes(transitions: Array, usual: Axes) -> Axes:
    """The shape shows the order, except with as many actions as states. Then the format's usual order holds."""
    fitting = [
        axes
        for axes in (ACTION_FIRST, STATE_FIRST, ACTION_LAST)
        if transitions.shape[axes[0]] == transitions.shape[axes[2]]
    ]
    return fitting[0] if len(fitting) == 1 else usual


def _start(given: Array, states: int, name: str) -> Floats:
    start = given.ravel()
    if start.dtype.kind not in "biuf" or len(start) != states:
        refuse(name, f"`start` needs a probability for each of the {states:,} states, and its shape is {given.shape}.")
    if not ((start >= 0).all() and abs(start.sum() - 1) <= SUM_TOLERANCE):
        refuse(name, f"The probabilities in `start` must be from 0 to 1 and sum to 1, and they sum to {start.sum():g}.")
    return start.astype(float)
