"""The keys of the four built-in sections."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidatorFunctionWrapHandler, WrapValidator

from spec_rl import limits
from spec_rl.extension.names import Name
from spec_rl.extension.source import Section
from spec_rl.spec.types import AsList, AsOther, AsTable, AsText, Formula, by_shape


class Step(Section):
    """One step of an episode. A last step with no reward says where the episode stopped."""

    state: Name
    action: Name | None = None
    propensity: float | None = Field(None, gt=0, le=1, description="The probability with which the action was chosen.")
    reward: float | None = None


Episode = Annotated[AsList[list[Step]] | AsText[str], by_shape("list", "text", wanted="text or a list of steps")]
Texts = Annotated[AsList[list[str]] | AsOther[str], by_shape("list", wanted="text")]


def _only_false(value: Any) -> Any:
    if value is not False:
        raise ValueError("should be a column's name in quotes, or false")
    return value


NoColumn = Annotated[Literal[False], BeforeValidator(_only_false)]
Column = Annotated[AsText[str] | AsOther[NoColumn], by_shape("text", wanted="a column's name, or false")]
SomeColumns = Annotated[
    AsList[list[str]] | AsText[str] | AsOther[NoColumn], by_shape("list", "text", wanted="columns' names, or false")
]
LastStep = Literal["survived", "unknown"]
Terminal = Annotated[AsText[str] | AsOther[list[Name]], by_shape("text", wanted="a list of states, or a condition")]


class Columns(Section):
    """The column that plays each role, or false if none does. One that is named like its role needs no entry."""

    episode: SomeColumns | None = None
    step: Column | None = None
    state: Texts | None = None
    action: SomeColumns | None = None
    reward: str | None = None
    next_state: SomeColumns | None = None
    terminated: Column | None = None
    truncated: Column | None = None
    propensity: Column | None = None


def is_frame(given: object) -> bool:
    """A pandas, Polars or Arrow table."""
    return hasattr(type(given), "columns")


def _or_a_frame(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return given if is_frame(given) else validate(given)


class LogSection(Section):
    episodes: list[Episode] | None = Field(None, min_length=1, description='Such as "A+3 -> B-4 -> end".')
    file: Annotated[Texts | None, WrapValidator(_or_a_frame)] = Field(
        None, description="A path, a glob or a list of table files, with a step in each row."
    )
    sheet: str | None = Field(None, description="The sheet to read from a workbook.")
    columns: Columns | None = None
    let: dict[str, Formula] = Field({}, description="Names for formulas of the columns. One may play a role.")
    where: str | None = Field(None, description="A condition on the columns. Only the rows that meet it are read.")
    terminal: Terminal | None = Field(None, description="States that close an episode: a list, or a condition.")
    ending: Literal["terminated", "truncated", "lapsed"] | None = Field(
        None, description="What the end of an episode means where the data does not say."
    )
    last_step: LastStep | None = Field(
        None, description="What the last row of a cut episode shows, where the data cannot: that it went on, or not."
    )
    history: int = Field(1, ge=1, le=limits.HISTORY, description="How many of the latest states make up the state.")
    one_step: bool = Field(False, description="Every row is a terminated episode of its own.")


class Real(Section):
    """A real variable, on evenly spaced points that include both ends."""

    low: Formula = Field(alias="from")
    high: Formula = Field(alias="to")
    points: Formula


Value = Annotated[AsText[str] | AsOther[float], by_shape("text", wanted="a number or a name")]
Range = Annotated[
    AsList[list[Value]] | AsText[str] | AsTable[Real],
    by_shape("list", "text", "table", wanted='"low..high", a list of numbers or names, or { from, to, points }'),
]
Distribution = Annotated[
    AsTable[dict[Name, Formula]] | AsText[str],
    by_shape("table", "text", wanted="a distribution or a table of outcomes"),
]
Assignments = dict[str, Formula]
FirstValue = Annotated[
    AsTable[dict[Name, Formula]] | AsText[str] | AsOther[float],
    by_shape("table", "text", wanted="a number, a formula or a draw"),
]
FirstStates = Annotated[
    AsTable[dict[str, FirstValue]] | AsList[list[dict[str, FirstValue]]],
    by_shape("table", "list", wanted="a table with a value for each variable, or a list of those"),
]


class RulesSection(Section):
    state: dict[str, Range] = Field(min_length=1, description='Each variable\'s range: "low..high", a list, or real.')
    action: dict[str, Range] = Field({}, description="Each decision's range, which may depend on the state.")
    random: dict[str, Distribution] = Field({}, description='Draws, such as "poisson(3)".')
    let: Assignments = Field({}, description="Names for formulas.")
    next: Assignments = Field({}, description="Each variable's next value; one left out keeps its own.")
    reward: Formula
    terminal: str | None = Field(None, description="A condition on the state.")
    allowed: str | None = Field(None, description="A condition on the state and the action.")
    final_value: Formula | None = Field(None, description="What the last state is worth, under a horizon.")
    start: FirstStates | None = Field(None, description="The first state, or a list. Only what it reaches is built.")
    policy: Assignments | None = Field(None, description="A rule of thumb, reported as the optimum's baseline.")

    @property
    def is_discretised(self) -> bool:
        has_points = any(isinstance(one, Real) for one in (*self.state.values(), *self.action.values()))
        return has_points or any(re.search(r"\b(points|step)\s*=[^=]", str(one)) for one in self.random.values())


class Cell(Section):
    """What a letter on the map does."""

    reward: Formula = 0.0
    terminal: bool = False
    send_to: str | None = Field(None, description="The letter of the cell that it moves the agent to.")
    on: Literal["arrive", "leave"] = "arrive"


class GridSection(Section):
    map: str = Field(description="`.` is floor, `#` a wall, and `S` a start.")
    cells: dict[str, Cell] = Field({}, description="The other letters.")
    step_reward: Formula = Field(0.0, description="Paid on every move.")
    bump_reward: Formula = Field(0.0, description="Paid on top when a wall or the edge stops the move.")
    slip: Formula = Field(0.0, description="The chance of going sideways, split evenly.")


class Edge(Section):
    """One outcome of taking an action in a state."""

    source: Name = Field(alias="from")
    to: Name
    action: Name | None = Field(None, description="Without it, a certain edge is a choice named after its destination.")
    probability: Formula | None = Field(None, description='1 by default; may be text such as "1/3".')
    reward: Formula = 0.0


Edges = Annotated[AsList[list[Edge]] | AsText[str], by_shape("list", "text", wanted="a list of edges or a file's path")]
Start = Annotated[
    AsTable[dict[Name, Formula]] | AsList[list[Name]] | AsOther[Name], by_shape("table", "list", wanted="a state")
]
Rows = Annotated[
    AsList[list[list[Formula]]] | AsText[str], by_shape("list", "text", wanted="a list of rows or a file's path")
]
Matrices = Annotated[
    AsTable[Annotated[dict[Name, Rows], Field(min_length=1)]] | AsList[list[list[Formula]]] | AsText[str],
    by_shape("table", "list", "text", wanted="a list of rows, a file's path, or a table of those by action"),
]
Sheets = Annotated[AsTable[dict[Name, str]] | AsOther[str], by_shape("table", wanted="a sheet's name")]


class EdgeColumns(Section):
    """The column that plays each role, or false if none does. One that is named like its role needs no entry."""

    source: Texts | None = Field(None, alias="from")
    to: Texts | None = None
    action: SomeColumns | None = None
    probability: Column | None = None
    reward: Column | None = None


def _not_a_matrix(edges: Any) -> Any:
    if isinstance(edges, list) and edges and all(isinstance(row, list) for row in edges):
        raise ValueError("should list tables such as { from = 0, to = 1 }. Give a matrix as `matrix` or `reward_table`")
    return edges


class ModelSection(Section):
    edges: Annotated[Edges | None, BeforeValidator(_not_a_matrix)] = Field(
        None, description="A list of edges, or the path of a table file with their columns."
    )
    columns: EdgeColumns | None = None
    matrix: Matrices | None = Field(None, description="Transition probabilities: row = from, column = to.")
    reward: Formula | None = Field(None, description="With `matrix`: a formula of `state`, `action` and `next_state`.")
    reward_table: Rows | None = Field(None, description="The rewards of certain moves: row = from, column = to.")
    no_edge: Formula | None = Field(None, description="The number that marks a missing edge in `reward_table`.")
    sheet: Sheets | None = Field(None, description="The sheet to read from a workbook, or one for each action.")
    states: list[Name] | None = Field(
        None, min_length=1, description="Every state, in order; any other name is an error."
    )
    terminal: list[Name] = Field([], description="States where the episode ends, worth 0.")
    goals: list[Name] = Field([], description="States where a simulated episode stops, but which keep their value.")
    start: Start | None = Field(None, description="A state, a list of states, or a probability for each.")

    def files(self) -> list[str]:
        matrices = self.matrix.values() if isinstance(self.matrix, dict) else [self.matrix]
        return [given for given in (self.edges, self.reward_table, *matrices) if isinstance(given, str)]
