"""A grid's values and arrows, cell by cell."""

import numpy as np

from spec_rl.figures import UNKNOWN, figures
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Model
from spec_rl.problem.arrays import Ints

ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}


def drawing_of(result: Solution) -> tuple[str, ...] | None:
    return result.choices.drawing if isinstance(result.choices, Model) else None


def grid_cells(drawing: tuple[str, ...], result: Solution) -> Ints:
    """The state of each cell of the map, or -1."""
    row, column = (np.ma.filled(result.states.variables[name], -1) for name in ("row", "col"))
    cells, states = np.full((len(drawing), len(drawing[0])), -1), np.flatnonzero(row >= 0)
    cells[row[states], column[states]] = states
    return cells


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
