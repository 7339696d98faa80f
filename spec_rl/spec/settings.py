"""The keys of a spec that stand beside its source."""

from typing import Annotated, Any, Literal

from pydantic import Field

from spec_rl.extension.names import Name
from spec_rl.extension.source import Section
from spec_rl.spec.types import AsList, AsOther, AsTable, AsText, Formula, by_shape

FORMAT = 1

Decision = Annotated[AsTable[dict[Name, Formula]] | AsOther[Name], by_shape("table", wanted="an action")]
PolicySpec = Annotated[
    AsTable[dict[Name, Decision]] | AsText[str],
    by_shape("table", "text", wanted='"uniform", a table or a file\'s path'),
]


class ParameterFile(Section):
    """A column of a table file or, with no `column`, the whole file as a matrix."""

    file: str
    column: str | None = None
    by: Annotated[AsList[list[str]] | AsOther[str], by_shape("list", wanted="a column's name")] | None = None
    sheet: str | None = None


class Expect(Section):
    """What `spec-rl check` tests."""

    algorithm: str | None = Field(None, description="Test only this algorithm's result.")
    sweep: dict[str, Any] | None = Field(None, description="Test only the runs with these swept values.")
    values: dict[Name, float] = {}
    q: dict[Name, dict[Name, float]] = {}
    policy: dict[Name, Name] = Field({}, description="An action passes if it ties for best.")
    start_value: float | None = None
    gain: float | None = None
    tolerance: float = Field(1e-6, ge=0, description="Absolute, on top of the result's error bound.")


Expects = Annotated[
    AsList[list[Expect]] | AsTable[Expect], by_shape("list", "table", wanted="a table or a list of them")
]


class Settings(Section):
    """A tabular reinforcement-learning problem, and how to solve it."""

    schema_: str | None = Field(None, alias="$schema")
    format: Literal[1] = 1
    name: str | None = None
    description: str | None = None
    discount: float | None = Field(None, ge=0, le=1, description="Required, except under the average criterion.")
    objective: Literal["maximize", "minimize"] = Field("maximize", description="When minimising, rewards are costs.")
    horizon: int | None = Field(None, ge=1, description="The number of decisions.")
    criterion: Literal["total", "average"] = "total"
    policy: PolicySpec | None = Field(None, description='"uniform", a table of states, or the path of a saved policy.')
    algorithm: Any = Field(None, description="A name, a table with `name` and options, or a list of those.")
    parameters: dict[str, Any] = Field({}, description="Numbers, formulas, lists, tables by name, or { file = ... }.")
    sweep: dict[str, Any] | None = Field(None, description='"dotted.key" = [values], or { from, to, step }.')
    expect: Expects | None = None

    @property
    def expectations(self) -> list[Expect]:
        return [self.expect] if isinstance(self.expect, Expect) else self.expect or []
