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
WRITTEN_CELLS = 900


class Map:
    """Its cells are the drawing's, for one stage after another."""

    def __init__(self, drawing: tuple[str, ...], decisions: Decisions) -> None:
        self.decisions, self.result, self.word = decisions, decisions.result, value_word(decisions.result)
        result, size = self.result, len(drawing) * len(drawing[0])
        self.size, self.stages = size, min(result.horizon or 1, max(SHAPES // size, 1))
        self.stage, place = np.divmod(np.arange(self.stages * size), size)
        self.row, self.column = np.divmod(place, len(drawing[0]))
        self.letter = np.array(list("".join(drawing)))[place]
        self.state = maps.grid_cells(drawing, result).ravel()[place]
        acts = np.append(np.diff(result.choices.first_pair) > 0, False)[self.state]
        values = result.stages.values if result.stages else result.shown_values[None]
        self.value = np.where(acts, values[self.stage, self.state], np.nan)

    def picture(self, start: int) -> Picture:
        coloured = shades.of_amounts(self.value).marking(self.letter == "#", WALL, "wall")
        coloured = coloured.marking(coloured.level < 0, shades.NOTHING, "an ending, or no state")
        path = self._likeliest_path(start)
        is_small = self.size <= SHAPES_A_SLICE and max(self.row.max(), self.column.max()) < SIDE
        if not is_small:
            coloured = coloured.marking(np.isin(self.state, path), PATH, LIKELIEST)
        down, across, stage = map(Axis.of, ("row", "col", "stage"), (self.row, self.column, self.stage))
        cells = Cells(down, across, [stage], int(np.argmax(self.state == start)))
        texts = self._texts if self.size <= WRITTEN_CELLS else None
        picture = plane("The map", self._caption(), cells, coloured, self._tips, texts, is_map=True)
        return self._with_line(picture, path) if is_small and path else picture

    def _caption(self) -> str:
        written = "Where there is room, a cell shows the policy's moves, and its figure."
        moves = written if self.size <= WRITTEN_CELLS else "Look a cell up for its move."
        horizon = self.result.horizon or 1
        cut = f" Only the first {self.stages:,} of the {horizon:,} stages are drawn." * (self.stages < horizon)
        return f"Colour is {self.word}. {moves}{cut}"

    def _arrows(self, cell: int) -> str:
        """Every move that the policy may take, or that ties with it."""
        stage, state, best, choices = self.stage[cell], self.state[cell], self.result.best, self.result.choices
        taken = self.decisions.policy.at(stage) > 0 if best is None or stage else best
        pairs = choices.pairs_of(state) if state >= 0 else ()
        return "".join(maps.ARROWS[choices.action_of(pair)] for pair in pairs if taken[pair])

    def _tips(self, cells: Ints) -> list[str]:
        return [
            f"row={self.row[cell]},col={self.column[cell]} {self.letter[cell].strip('.')} {self._arrows(cell)}"
            + f": {self.word} {figure}" * (figure != UNKNOWN)
            for cell, figure in zip(cells, each_figure(self.value[cells]))
        ]

    def _texts(self, cells: Ints) -> list[str]:
        return [
            str(self.letter[cell]).strip(".#") + self._arrows(cell) + f"\n{figure}" * (figure != UNKNOWN)
            for cell, figure in zip(cells, each_figure(self.value[cells], 3))
        ]

    def _likeliest_path(self, start: int) -> list[int]:
        """Of states on the map; none under a horizon, or if it goes nowhere."""
        model, choice = self.decisions.choices, self.result.choice
        if not isinstance(model, Model) or choice is None or model.start.max() < 1 or self.result.stages:
            return []
        state, path = start, {start: None}
        while (pair := choice[state]) >= 0:
            outcomes = slice(model.first_outcome[pair], model.first_outcome[pair + 1])
            state = int(model.successor[outcomes][np.argmax(model.probability[outcomes])])
            if state in path or np.ma.is_masked(model.states.labels[state]):
                break
            path[state] = None
        return list(path) if len(path) > 1 else []

    def _with_line(self, picture: Picture, path: list[int]) -> Picture:
        assert picture.chart is not None
        y, x = (np.asarray(self.result.states.variables[name][path]) for name in ("row", "col"))
        style = {"color": PATH, "strokeWidth": 3, "opacity": 0.7, "strokeCap": "round"}
        line = layer("line", style, order={"field": "step", "type": "quantitative"})
        picture.chart["layer"].insert(1, line | {"data": {"values": records(x=x, y=y, step=range(len(path)))}})
        return picture._replace(key=[*picture.key, (PATH, LIKELIEST)])
