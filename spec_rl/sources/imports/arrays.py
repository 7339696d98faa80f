"""`.npz` files in pymdptoolbox's and QuantEcon's layouts."""

import zipfile
import zlib
from pathlib import Path
from typing import NoReturn

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Place, SpecError, error
from spec_rl.extension.source import Imported
from spec_rl.problem import Model
from spec_rl.problem.arrays import Array
from spec_rl.spec.files import local_file

LAYOUTS = (
    "Save `P` (actions, states, states) and `R` as in pymdptoolbox; or `Q` (states, actions, states) and `R`, or"
    " `Q`, `R`, `s_indices` and `a_indices`, as in QuantEcon."
)


def from_npz(name: str) -> Imported:
    arrays = _load(name)
    try:
        state, action, transitions, reward = _pairs(arrays)
        discount = next((float(arrays[key].item()) for key in ("discount", "beta", "gamma") if key in arrays), None)
    except (KeyError, ValueError, IndexError, TypeError):
        shapes = ", ".join(f"`{key}` {array.shape}" for key, array in arrays.items())
        _refuse(name, f"The arrays ({shapes}) fit no known layout. {LAYOUTS}")
    possible = (reward != -np.inf).all(axis=1)  # QuantEcon's mark for an action that is not available
    state, action, transitions, reward = (column[possible] for column in (state, action, transitions, reward))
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
    return Imported(f"Imported from {Path(name).name}.", edges, [], discount=discount)


def _pairs(arrays: dict[str, Array]) -> tuple[Array, Array, Array, Array]:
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
    # The names decide the order of the axes, since the shapes cannot where there are as many actions as states.
    transitions = arrays["q"] if "q" in arrays else arrays["p"].transpose(1, 0, 2)
    states, actions, successors = map(int, transitions.shape)
    if reward.ndim == 3 and "q" not in arrays:
        reward = reward.transpose(1, 0, 2)
    elif reward.shape == (states,):
        reward = np.repeat(reward[:, None], actions, axis=1)
    if successors != states or reward.shape not in ((states, actions), transitions.shape):
        raise ValueError
    state, action = np.divmod(np.arange(states * actions), actions)
    return state, action, transitions.reshape(-1, states).astype(float), reward.reshape(states * actions, -1)


def _load(name: str) -> dict[str, Array]:
    path = local_file(name, Path(), Place(name), limits.TABLE_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.UNZIPPED_BYTES:
                raise SpecError(
                    error(
                        "too-large",
                        f"The arrays are over {limits.UNZIPPED_BYTES // 2**30} GiB. Use `Model.from_pairs`.",
                        Place(name),
                    )
                )
        with np.load(path, allow_pickle=False) as saved:
            return {key.lower(): np.asarray(saved[key]) for key in saved.files}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as failure:
        _refuse(name, f"This is not an .npz of plain, dense arrays ({failure}). {LAYOUTS}")


def _refuse(name: str, message: str) -> NoReturn:
    raise SpecError(error("invalid-import", message, Place(name)))
