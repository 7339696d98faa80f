"""The keys of a spec that stand beside its source."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from spec_rl.extension.names import Name
from spec_rl.extension.source import Section
from spec_rl.spec.types import AsList, AsOther, AsTable, AsText, Figure, Formula, by_shape

FORMAT = 1

Decision = Annotated[AsTable[dict[Name, Formula]] | AsOther[Name], by_shape("table", wanted="an action")]
PolicySpec = Annotated[
    AsTable[dict[Name, Decision]] | AsText[str],
    by_shape("table", "text", wanted='"uniform", a table or a file\'s path'),
]

Fraction = BeforeValidator(lambda given: repr(given) if isinstance(given, float) and given % 1 else given)
NamedDecision = Annotated[
    AsTable[dict[Name, Formula]] | AsOther[Annotated[Name, Fraction]],
    by_shape("table", wanted="an action or a formula"),
]
NamedPolicy = Annotated[
    AsTable[dict[Name, NamedDecision]] | AsText[str],
    by_shape("table", "text", wanted='"uniform", a table or a file\'s path'),
]


class ParameterFile(Section):
    """A column of a table file or, with no `column`, the whole file as a matrix."""

    file: str
    column: str | None = None
    by: Annotated[AsList[list[str]] | AsOther[str], by_shape("list", wanted="a column's name")] | None = None
    sheet: str | None = None


class MeasureTable(Section):
    """A formula of one step to add up, or a ratio of two such totals."""

    formula: Formula | None = None
    ratio: list[Formula] | None = Field(None, min_length=2, max_length=2)
    discount: float | None = Field(None, ge=0, le=1, description="In place of the spec's.")


MeasureSpec = Annotated[
    AsTable[MeasureTable] | AsText[str] | AsOther[float], by_shape("table", "text", wanted="a formula or a table")
]
Bounds = Annotated[AsList[list[str]] | AsText[str], by_shape("list", "text", wanted='a bound such as ">= 0.95"')]


class Headline(Section):
    start_value: Figure | None = None
    gain: Figure | None = None
    measures: dict[str, Figure] = {}


class ExpectPolicy(Headline):
    loss: Figure | None = None


class Expect(Headline):
    """What `spec-rl check` tests."""

    algorithm: str | None = Field(None, description="Test only this algorithm's result.")
    sweep: dict[str, Any] | None = Field(None, description="Test only the runs with these swept values.")
    values: dict[Name, Figure] = {}
    q: dict[Name, dict[Name, Figure]] = {}
    policy: dict[Name, Name] = Field({}, description="An action passes if it ties for best.")
    policies: dict[str, ExpectPolicy] = {}
    shadow_prices: dict[str, Figure] = {}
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
    measures: dict[str, MeasureSpec] = Field({}, description="Formulas of one step, to report beside the value.")
    policies: dict[str, NamedPolicy] = Field({}, description="Policies to compare with the best.")
    constraints: dict[str, Bounds] = Field({}, description='Bounds on measures, such as ">= 0.95".')
    uncertainty: dict[str, Any] = Field({}, description='Draws for parameters, such as "normal(5, 1)".')
    sweep: dict[str, Any] | None = Field(None, description='"dotted.key" = [values], or { from, to, step }.')
    expect: Expects | None = None

    @property
    def expectations(self) -> list[Expect]:
        return [self.expect] if isinstance(self.expect, Expect) else self.expect or []
