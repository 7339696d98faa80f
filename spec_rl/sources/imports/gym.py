"""Gymnasium's tabular environments."""

import warnings
from typing import Any

import numpy as np

from spec_rl.diagnostics import Place, SpecError, error, missing_extra, quoted
from spec_rl.extension.source import Imported

END = "end"
Row = tuple[int, int, float, int, float, bool]


def from_gymnasium(name: str) -> Imported:
    """Gymnasium ends an episode on a transition, and a spec in a state.

    A state is terminal if every arrival that can happen ends the episode. An ending anywhere else leads to `end`.
    """
    environment = _make(name)
    inner = environment.unwrapped
    if not isinstance(getattr(inner, "P", None), dict):
        message = f"{quoted(name)} has no table of transitions (`P`). FrozenLake, CliffWalking and Taxi have one."
        raise SpecError(error("invalid-import", message, Place(None)))
    rows: list[Row] = [
        (int(state), int(action), float(chance), int(successor), float(reward), bool(ended))
        for state, actions in inner.P.items()
        for action, outcomes in actions.items()
        for chance, successor, reward, ended in outcomes
        if chance > 0
    ]
    start = getattr(inner, "initial_state_distrib", None)
    alive = _alive(rows, set(inner.P) if start is None else set(np.flatnonzero(start).tolist()))
    terminal = {successor for *_, successor, _, ended in rows if ended} - alive
    rows = [row for row in rows if row[0] not in terminal]
    targets: list[int | str] = [
        END if ended and successor not in terminal else successor for *_, successor, _, ended in rows
    ]
    state, action, probability, _, reward, _ = map(np.array, zip(*rows))
    edges = {
        "from": state,
        "action": action,
        "to": np.array(list(map(str, targets))),
        "probability": probability,
        "reward": reward,
    }
    endings: list[int | str] = [*sorted(terminal), *([END] if END in targets else [])]
    return Imported(
        f"Gymnasium's {name}, with its numbers for states and actions.",
        edges,
        endings,
        start,
        None,
        environment.spec.max_episode_steps,
    )


def _make(name: str) -> Any:
    try:
        import gymnasium
    except ImportError:
        raise missing_extra("This needs Gymnasium", "gym") from None
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(name)
    except (gymnasium.error.Error, ImportError, ValueError) as failure:
        raise SpecError(
            error("invalid-import", f"Gymnasium cannot make {quoted(name)}: {failure}", Place(None))
        ) from None


def _alive(rows: list[Row], starts: set[int]) -> set[int]:
    """The states in which an episode can be under way."""
    onward: dict[int, list[int]] = {}
    for state, _, _, successor, _, ended in rows:
        onward.setdefault(state, []).extend([] if ended else [successor])
    found = list(starts)
    for state in found:
        found += onward.pop(state, ())
    return set(found)
