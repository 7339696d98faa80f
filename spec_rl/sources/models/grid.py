"""The `[grid]` section."""

import re
from dataclasses import replace

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, InText, error, quoted, stop_on_errors
from spec_rl.problem import Model, Names
from spec_rl.problem.arrays import Array, Flags, Floats, Ints
from spec_rl.problem.model import evenly
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.models.edges import Edges, assemble
from spec_rl.spec.sections import GridSection

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
DIRECTIONS = np.array([[0, 2, 3], [1, 2, 3], [2, 0, 1], [3, 0, 1]])
"""For each action: its own direction, and the two beside it."""
FLOOR, WALL, START = ".#S"
MAP = ("grid", "map")


class Cells:
    """What each cell of the map does, in reading order. An exit that applies on leaving leads to one cell more."""

    def __init__(self, section: GridSection, letters: Array, scope: Scope, faults: list[Diagnostic]) -> None:
        size = len(letters)
        self.reward, self.sends = np.zeros(size), np.arange(size)
        self.on_leave, self.terminal = np.zeros((2, size), bool)
        for letter, cell in section.cells.items():
            here, key = letters == letter, ("grid", "cells", letter)
            if len(letter) != 1 or letter == WALL or not here.any():
                faults.append(
                    error("invalid-grid", f"{quoted(letter)} is not a letter on the map. Draw it, or remove it.", key)
                )
            self.reward[here] = scope.number(cell.reward, (*key, "reward"), faults)
            self.on_leave[here] = cell.on == "leave"
            if cell.terminal and cell.on == "leave":
                self.sends[here] = size
            self.terminal[here] = cell.terminal and cell.on == "arrive"
            if cell.send_to is not None:
                target, there = np.flatnonzero(letters == cell.send_to), section.cells.get(cell.send_to)
                if (
                    cell.terminal
                    or len(target) != 1
                    or cell.send_to == WALL
                    or (there and there.send_to and there.on == "arrive")
                ):
                    message = (
                        "`send_to` needs a letter that is on the map once and sends no further, on a cell that"
                        " is not terminal."
                    )
                    faults.append(error("invalid-grid", message, (*key, "send_to")))
                else:
                    self.sends[here] = target[0]
        self.jumps: Flags = self.sends != np.arange(size)


def build_grid(section: GridSection, scope: Scope, faults: list[Diagnostic]) -> Model:
    drawing = _rows(section, faults)
    letters, width = np.array([list(row) for row in drawing]).ravel(), len(drawing[0])
    cells = Cells(section, letters, scope, faults)
    step, bump, slip = (
        scope.number(getattr(section, key), ("grid", key), faults) for key in ("step_reward", "bump_reward", "slip")
    )
    if slip < 0 or slip > 1:
        faults.append(error("invalid-probability", f"`slip` is a chance from 0 to 1, not {slip:g}.", ("grid", "slip")))
    # A cell that sends the agent on as it arrives is never stood on, so it is not a state.
    stood_on = (letters != WALL) & ~(cells.jumps & ~cells.on_leave)
    acting = np.flatnonzero(stood_on & ~cells.terminal)
    if not len(acting) or (~stood_on & (letters == START)).any():
        faults.append(error("invalid-grid", "The map needs a cell to move from, and `S` cannot send on arrival.", MAP))
    stop_on_errors(faults)

    target, reward = _moves(acting, letters, width, cells, bump)
    kept = np.append(stood_on, (cells.sends == len(letters)).any())
    state = np.cumsum(kept) - 1
    row, column = np.divmod(np.flatnonzero(stood_on), width)
    states = Names({"row": row, "col": column})
    shares = [1 - slip, slip / 2, slip / 2]
    edges = Edges(
        states=states.with_blank("end") if kept[-1] else states,
        actions=Names(list(MOVES)),
        source=np.repeat(state[acting], DIRECTIONS.size),
        action=np.tile(np.repeat(np.arange(4), 3), len(acting)),
        target=state[target[:, DIRECTIONS]].ravel(),
        probability=np.tile(shares, 4 * len(acting)),
        has_probability=True,
        reward=step + reward[:, DIRECTIONS].ravel(),
        place=lambda *_: MAP,
    )
    start = np.zeros(len(edges.states), bool)
    start[state[np.flatnonzero(letters == START) if START in letters else acting]] = True
    model, _ = assemble(edges, evenly(start), np.zeros(len(start), bool), faults)
    return replace(model, drawing=drawing, default_start=START not in letters)


def _moves(here: Ints, letters: Array, width: int, cells: Cells, bump: float) -> tuple[Ints, Floats]:
    """Where each direction leads from each cell, and what it pays beyond the step."""
    down, right = np.array(list(MOVES.values())).T
    here, height = here[:, None], len(letters) // width
    row, column = here // width + down, here % width + right
    there = np.clip(row, 0, height - 1) * width + np.clip(column, 0, width - 1)
    blocked = (there == here) | (letters[there] == WALL)
    arrives = ~cells.on_leave[there]
    target = np.where(blocked, here, np.where(arrives, cells.sends[there], there))
    reward = np.where(blocked, bump, cells.reward[there] * arrives)
    jumps = cells.jumps[here]
    return np.where(jumps, cells.sends[here], target), np.where(jumps, 0, reward) + (cells.reward * cells.on_leave)[
        here
    ]


def _rows(section: GridSection, faults: list[Diagnostic]) -> tuple[str, ...]:
    """Spaces only lay the map out."""
    lines = [(found.start(), found[0]) for found in re.finditer(r"\S.*", section.map)]
    rows = tuple("".join(line.split()) for _, line in lines)
    if not 1 <= sum(map(len, rows)) <= limits.STATES:
        faults.append(error("invalid-grid", f"The map needs from 1 to {limits.STATES:,} cells.", MAP))
    for (offset, _), row in zip(lines, rows):
        if len(row) != len(rows[0]):
            message = f"This row has {len(row)} cells, and the first has {len(rows[0])}. Fill it up with `#`."
            faults.append(error("invalid-grid", message, InText(MAP, offset)))
    for letter in sorted(set("".join(rows)) - {FLOOR, WALL, START, *section.cells}):
        message = f"The map uses {quoted(letter)}, which is not in `cells`. Add it there, or draw `.`, `#` or `S`."
        faults.append(error("invalid-grid", message, InText(MAP, section.map.index(letter))))
    stop_on_errors(faults)
    return rows
