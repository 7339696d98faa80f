"""A policy in the shape of its problem: ranges of one variable, a table of two, or arrows on a map."""

from itertools import pairwise

import numpy as np

from spec_rl.figures import UNKNOWN, figures
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Model
from spec_rl.problem.arrays import Array, Ints
from spec_rl.problem.names import label

ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}


def drawing_of(result: Solution) -> tuple[str, ...] | None:
    return result.choices.drawing if isinstance(result.choices, Model) else None


def grid_cells(drawing: tuple[str, ...], result: Solution) -> Ints:
    """The state of each cell of the map, or -1."""
    names = (f"row={row},col={column}" for row in range(len(drawing)) for column in range(len(drawing[0])))
    return result.states.find_all(names).reshape(len(drawing), -1)


def arrows(drawing: tuple[str, ...], result: Solution) -> list[str]:
    """A cell that is not plain floor keeps its letter, beside its arrow."""
    policy, rows = result.policy, []
    assert policy is not None
    for letters, states in zip(drawing, grid_cells(drawing, result)):
        moves = [
            "" if state < 0 or policy[state] < 0 else ARROWS[result.choices.actions[policy[state]]] for state in states
        ]
        rows.append(" ".join(f"{letter.strip('.') + move:>2}" for letter, move in zip(letters, moves)))
    return rows


def value_map(drawing: tuple[str, ...], result: Solution) -> list[str]:
    """A cell that is no state keeps its letter."""
    states, values = grid_cells(drawing, result), result.shown_values
    cells = np.array([list(row) for row in drawing], object)
    cells[states >= 0] = ["?" if text == UNKNOWN else text for text in figures(values[states[states >= 0]], 4)]
    width = max(map(len, cells.flat))
    return [" ".join(cell.rjust(width) for cell in row) for row in cells]


def ranges(result: Solution) -> list[str]:
    """For a state of one variable: runs with one action, or with one total of the variable and the action."""
    ((variable, values),), policy, actions = result.states.variables.items(), result.policy, result.choices.actions
    assert policy is not None
    texts = np.array([*actions, "(terminal)"], object)[policy]
    texts[(policy < 0) & np.isnan(result.values)] = "(unknown)"
    if len(actions.variables) == 1 and values.dtype.kind == actions.labels.dtype.kind == "i":
        totals = np.where(policy >= 0, values + actions.labels[policy], np.nan)
        follows = (np.diff(totals) == 0) & (np.diff(values) == 1)
        three = np.flatnonzero(follows[1:] & follows[:-1])
        for state in np.unique([three, three + 1, three + 2]):
            # The run's last state often does nothing, like those after it, and reads better among them.
            if state + 1 == len(policy) or policy[state] != policy[state + 1]:
                texts[state] = f"{next(iter(actions.variables))}={totals[state]:.0f} - {variable}"
    breaks = (texts[1:] != texts[:-1]) | (values.dtype.kind == "O")
    runs = pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(texts)])
    return [
        f"{variable} {'..'.join(dict.fromkeys(map(label, values[[low, high - 1]].tolist())))}: {texts[low]}"
        for low, high in runs
    ]


def plane(result: Solution, most_rows: int, most_columns: int) -> tuple[Array, Array, Ints]:
    """For a state of two variables: their values, thinned evenly to fit, and the state at each crossing or -1."""
    axes = []
    for column, most in zip(result.states.variables.values(), (most_rows, most_columns)):
        values = (
            np.array(list(dict.fromkeys(column.tolist())), object) if column.dtype.kind == "O" else np.unique(column)
        )
        values = values[:: -(-len(values) // most)]
        position = np.full(len(column), -1)
        for index, value in enumerate(values):
            position[column == value] = index
        axes.append((values, position))
    (rows, row), (columns, column) = axes
    states, shown = np.full((len(rows), len(columns)), -1), np.flatnonzero((row >= 0) & (column >= 0))
    states[row[shown], column[shown]] = shown
    return rows, columns, states


def short_action(result: Solution, action: int) -> str:
    """Without its variables' names."""
    actions = result.choices.actions
    return (
        ",".join(label(column[action : action + 1].tolist()[0]) for column in actions.variables.values())
        or actions[action]
    )
