"""A grid as its map, with values, moves and the likeliest path."""

import numpy as np

from spec_rl.figures import UNKNOWN, each_figure
from spec_rl.output import maps
from spec_rl.output.policies import Axis, Decisions
from spec_rl.output.report.pictures import shades
from spec_rl.output.report.pictures.picture import Picture, layer, records
from spec_rl.output.report.pictures.plane import SHAPES, SHAPES_A_SLICE, SIDE, Cells, plane
from spec_rl.output.wording import value_word
from spec_rl.problem import Model
from spec_rl.problem.arrays import Ints

LIKELIEST = "likeliest path from the start"
WALL, PATH = "#5b6470", "#ff5a36"


def grid(drawing: tuple[str, ...], decisions: Decisions, start: int) -> Picture:
    result, word = decisions.result, value_word(decisions.result)
    on_map, letters = maps.grid_cells(drawing, result).ravel(), np.array(list("".join(drawing)))
    has_arrows = len(letters) <= 900
    stages = min(len(result.stages.values), max(SHAPES // len(letters), 1)) if result.stages else 1
    stage, cell = np.divmod(np.arange(stages * len(letters)), len(letters))
    state, (row, column) = on_map[cell], np.divmod(cell, len(drawing[0]))
    values = np.where(
        state < 0, np.nan, (result.stages.values if result.stages else result.shown_values[None])[stage, state]
    )
    ends = np.append(np.diff(result.choices.first_pair) == 0, False)[state]
    values[ends] = np.nan
    coloured = shades.of_amounts(values).marking(letters[cell] == "#", WALL, "wall")
    coloured = coloured.marking(coloured.level < 0, shades.NOTHING, "an ending, or no state")
    path = [] if result.stages else _likeliest_path(decisions, start)
    path = [one for one in path if not np.ma.is_masked(result.states.labels[one])]
    is_lined = len(path) > 1 and len(letters) <= SHAPES_A_SLICE and max(len(drawing), len(drawing[0])) <= SIDE
    if len(path) > 1 and not is_lined:
        coloured = coloured.marking(np.isin(state, path), PATH, LIKELIEST)

    def arrows(one: int) -> str:
        """Every move that the policy may take, or that ties with it."""
        taken = decisions.policy.at(stage[one]) > 0 if result.best is None or stage[one] else result.best
        pairs = result.choices.pairs_of(state[one]) if state[one] >= 0 else ()
        return "".join(maps.ARROWS[result.choices.action_of(pair)] for pair in pairs if taken[pair])

    def tips(cells: Ints) -> list[str]:
        places = (f"row={row[one]},col={column[one]} {letters[cell[one]].strip('.')} {arrows(one)}" for one in cells)
        return [
            place + f": {word} {text}" * (text != UNKNOWN) for place, text in zip(places, each_figure(values[cells]))
        ]

    def texts(cells: Ints) -> list[str]:
        figures = np.where(np.isnan(values[cells]), "", np.char.add("\n", each_figure(values[cells], 3)))
        return [letters[cell[one]].strip(".#") + arrows(one) + text for one, text in zip(cells, figures.tolist())]

    axes = (Axis.of(name, positions) for name, positions in (("row", row), ("col", column), ("stage", stage)))
    down, across, *others = axes
    caption = f"Colour is {word}." + (
        " Where there is room, a cell shows the policy's moves, and its figure."
        if has_arrows
        else " Look a cell up for its move."
    )
    if result.stages and stages < len(result.stages.values):
        caption += f" Only the first {stages:,} of the {len(result.stages.values):,} stages are drawn."
    first = int(np.argmax(state == start))
    picture = plane(
        "The map", caption, Cells(down, across, others, first), coloured, tips, texts if has_arrows else None, True
    )
    if not (is_lined and picture.chart):
        return picture
    y, x = (np.asarray(result.states.variables[name][path]) for name in ("row", "col"))
    line = layer(
        "line",
        {"color": PATH, "strokeWidth": 3, "opacity": 0.7, "strokeCap": "round"},
        order={"field": "step", "type": "quantitative"},
    )
    picture.chart["layer"].insert(1, line | {"data": {"values": records(x=x, y=y, step=range(len(path)))}})
    return picture._replace(key=[*picture.key, (PATH, LIKELIEST)])


def _likeliest_path(decisions: Decisions, start: int) -> list[int]:
    model, choice = decisions.choices, decisions.result.choice
    if not isinstance(model, Model) or choice is None or model.start.max() < 1:
        return []
    state, path = start, {start: None}
    while (pair := choice[state]) >= 0:
        outcomes = slice(model.first_outcome[pair], model.first_outcome[pair + 1])
        state = int(model.successor[outcomes][np.argmax(model.probability[outcomes])])
        if state in path:
            break
        path[state] = None
    return list(path)
