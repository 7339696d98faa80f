"""Problems whose answers are known, each chosen to expose a kind of mistake."""

from dataclasses import replace
from typing import Any

import numpy as np

from spec_rl.problem import Log, Model, Names, Problem
from spec_rl.problem.arrays import offsets

Spec = dict[str, Any]


def _model(discount: float, *edges: tuple[str, str, str, float, float]) -> Spec:
    keys = ("from", "action", "to", "probability", "reward")
    return {"discount": discount, "model": {"terminal": ["end"], "edges": [dict(zip(keys, edge)) for edge in edges]}}


def patience(discount: float) -> Spec:
    """A large reward two steps away: the discount decides both the values and the best action."""
    return _model(
        discount,
        ("here", "take", "end", 1, 3),
        ("here", "wait", "near", 1, 0),
        ("near", "walk", "there", 1, 0),
        ("there", "take", "end", 1, 8),
    )


def revisits(discount: float) -> Spec:
    """A state that is visited again and again, so that its last visit's return is far below its value."""
    return _model(
        discount,
        ("round", "go", "round", 0.75, 1),
        ("round", "go", "out", 0.25, 1),
        ("out", "go", "end", 0.5, -1),
        ("out", "go", "end", 0.5, 2),
    )


def gamble(discount: float) -> Spec:
    """Chance in both moves and rewards, so that different seeds must give different samples."""
    return _model(
        discount,
        ("low", "safe", "end", 1, 1),
        ("low", "bold", "high", 0.6, 0.37),
        ("low", "bold", "end", 0.4, -1),
        ("high", "safe", "end", 1, 2),
        ("high", "bold", "high", 0.5, 2.11),
        ("high", "bold", "end", 0.5, 3),
    )


def lopsided_log(cut: bool) -> Problem:
    """Every reward is a loss, so a 0 would look best. `hall` never tried `stay`, and `cellar` has no steps."""
    walks, stays = 20, 20
    log = Log(
        states=Names(["porch", "hall", "stairs", "cellar"][: 2 + 2 * cut]),
        actions=Names(["go", "stay"]),
        state=np.array([0, 1] * walks + [0] * stays + [2] * cut),
        action=np.array([0, 0] * walks + [1] * stays + [0] * cut),
        reward=np.array([-1, -2] * walks + [-5] * stays + [-1] * cut),
        propensity=np.array([0.5, 1] * walks + [0.5] * stays + [1] * cut),
        first_step=offsets(np.array([2] * walks + [1] * (stays + cut))),
        last_state=np.array([-1] * (walks + stays) + [3] * cut),
        terminal=np.zeros(2 + 2 * cut, bool),
    )
    return Problem(log, 0.9)


def restarting(model: Model) -> Model:
    """A model whose last state is terminal, with that state left out and the way there leading to the first."""
    return replace(
        model,
        states=model.states[:-1],
        first_pair=model.first_pair[:-1],
        outcomes=replace(model.outcomes, successor=model.successor % (len(model.states) - 1)),
        start=model.start[:-1],
        goals=model.goals[:-1],
    )
