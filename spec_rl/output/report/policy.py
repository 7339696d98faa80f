"""Pictures of decisions: the map with arrows, the policy over its variables, and the Q matrix."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from spec_rl.figures import figures
from spec_rl.output import policies
from spec_rl.output.report.canvas import ACCENT, SHADES, Picture, canvas, ink_on, label_ticks, picture, short
from spec_rl.output.wording import value_word
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Model
from spec_rl.problem.arrays import Floats, Ints
from spec_rl.problem.names import label

LABELLED_CELLS = 700
MOST_POINTS = 1_000
MATRIX_STATES = 40
MATRIX_ACTIONS = 16
PLANE_SIDE = 150


def grid(result: Solution) -> Picture | None:
    if not (drawing := policies.drawing_of(result)):
        return None
    states, letters = policies.grid_cells(drawing, result), np.array([list(row) for row in drawing])
    axes = canvas(8, float(np.clip(7 * len(drawing) / len(drawing[0]) + 0.3, 1.5, 6)))
    image = _heat(axes, np.append(result.values, np.nan)[states], value_word(result))
    axes.imshow(np.where(letters == "#", 0.75, np.nan), cmap="Greys", vmin=0, vmax=1, interpolation="nearest")
    policy = result.policy
    for (row, column), state in np.ndenumerate(states) if states.size <= LABELLED_CELLS else ():
        arrow = (
            ""
            if policy is None or state < 0 or policy[state] < 0
            else policies.ARROWS[result.choices.actions[policy[state]]]
        )
        ink = ink_on(image.to_rgba(result.values[state])) if state >= 0 else "#b3261e"
        size = min(15, 260 / max(states.shape))
        axes.text(
            column, row, short(drawing[row][column].strip(".#")) + arrow, ha="center", va="center", color=ink, size=size
        )
    if len(path := _likeliest_path(result)) > 1:
        row, column = (np.zeros(len(result.values) + 1) for _ in range(2))
        row[states], column[states] = np.indices(states.shape)
        axes.plot(column[path], row[path], color="#e8590c", lw=5, alpha=0.55, solid_capstyle="round")
    axes.set_axis_off()
    return picture(
        axes, "The map", "Colour is value. Arrows are the policy, and the line is its likeliest path from the start."
    )


def _likeliest_path(result: Solution) -> list[int]:
    model = result.choices
    if not isinstance(model, Model) or result.choice is None or model.start.max() < 1:
        return []
    state = int(np.argmax(model.start))
    path = {state: None}
    while (pair := result.choice[state]) >= 0:
        outcomes = slice(model.first_outcome[pair], model.first_outcome[pair + 1])
        state = int(model.successor[outcomes][np.argmax(model.probability[outcomes])])
        if state in path or model.states[state] == "end":
            break
        path[state] = None
    return list(path)


def over_variables(result: Solution) -> Picture | None:
    variables, policy, actions = result.states.variables, result.policy, result.choices.actions
    if policy is None or not result.choices.has_choices or len(variables) not in (1, 2) or policies.drawing_of(result):
        return None
    numeric = len(actions.variables) == 1 and actions.labels.dtype.kind != "O"
    used = np.unique(policy[policy >= 0])
    level = np.where(policy >= 0, actions.labels[policy] if numeric else np.searchsorted(used, policy), np.nan)
    decision = short(",".join(actions.variables) or "action")
    axes = (
        _along_one(result, level, decision)
        if len(variables) == 1
        else _across_two(result, level, decision, None if numeric else used)
    )
    if len(variables) == 1 and not numeric:
        label_ticks(axes.yaxis, actions.take(used))
    return picture(axes, "The policy", f"The decision over {' and '.join(variables)}.")


def _along_one(result: Solution, level: Floats, decision: str) -> Axes:
    ((name, values),), axes = result.states.variables.items(), canvas(8, 3)
    shown = np.arange(0, len(values), -(-len(values) // MOST_POINTS))
    if values.dtype.kind == "O":
        axes.plot(shown, level[shown], "o", color=ACCENT)
        label_ticks(axes.xaxis, values, 10)
    else:
        shown = shown[np.argsort(values[shown])]
        axes.step(values[shown], level[shown], where="mid", color=ACCENT)
    axes.set(xlabel=short(name), ylabel=decision)
    return axes


def _across_two(result: Solution, level: Floats, decision: str, named: Ints | None) -> Axes:
    rows, columns, states = policies.plane(result, PLANE_SIDE, PLANE_SIDE)
    axes, cells = canvas(8, float(np.clip(1 + 0.3 * len(rows), 2.2, 6))), np.append(level, np.nan)[states]
    if named is not None and len(named) <= 10:
        colours = colormaps["tab10"]
        image = axes.imshow(cells, cmap=colours, vmin=-0.5, vmax=9.5, aspect="auto", interpolation="none")
        keys = [
            Patch(color=colours(rank), label=short(result.choices.actions[action])) for rank, action in enumerate(named)
        ]
        axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        image = _heat(axes, cells, decision, aspect="auto")
    if named is None and max(cells.shape) <= 25:
        _write_cells(axes, image, cells, 7)
    axes.invert_yaxis()
    for axis, name, values in zip((axes.yaxis, axes.xaxis), result.states.variables, (rows, columns)):
        axis.set_label_text(short(name))
        label_ticks(
            axis,
            list(map(label, values.tolist())),
            21 if values.dtype.kind == "i" and np.abs(values).max() < 100 else 10,
        )
    return axes


def q_matrix(result: Solution) -> Picture | None:
    choices = result.choices
    too_large = len(choices.states) > MATRIX_STATES or len(choices.actions) > MATRIX_ACTIONS
    if result.q is None or too_large or not choices.has_choices or policies.drawing_of(result):
        return None
    cells = np.full((len(choices.states), len(choices.actions)), np.nan)
    cells[choices.pair_state, choices.pair_action] = result.q
    acting = np.diff(choices.first_pair) > 0
    axes = canvas(float(np.clip(2.5 + 0.9 * cells.shape[1], 5, 8)), 0.9 + 0.3 * int(acting.sum()))
    _write_cells(axes, _heat(axes, cells[acting], "Q", aspect="auto"), cells[acting], 8)
    label_ticks(axes.yaxis, choices.states.take(acting), MATRIX_STATES)
    label_ticks(axes.xaxis, choices.actions)
    axes.tick_params("x", rotation=30 * (max(map(len, choices.actions)) * cells.shape[1] > 60))
    axes.set(xlabel="action", ylabel="state")
    return picture(
        axes, "The Q matrix", f"The {value_word(result)} of each action. A blank cell is not available, or unknown."
    )


def _heat(axes: Axes, cells: Floats, meaning: str, **options: Any) -> Any:
    image = axes.imshow(cells, cmap=SHADES, interpolation="none" if cells.size < 50_000 else "auto", **options)
    axes.figure.colorbar(image, ax=axes, label=meaning, shrink=0.9)
    return image


def _write_cells(axes: Axes, image: Any, cells: Floats, size: float) -> None:
    rows, columns = np.nonzero(~np.isnan(cells))
    for row, column, text in zip(rows.tolist(), columns.tolist(), figures(cells[rows, columns], 4)):
        axes.text(
            column, row, text, ha="center", va="center", size=size, color=ink_on(image.to_rgba(cells[row, column]))
        )
