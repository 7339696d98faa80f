"""Building blocks of the schema."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import Discriminator, Field, GetPydanticSchema, Tag

T = TypeVar("T")

TAG = "\0"
"""Marks the steps that a choice of shapes adds to an error's path, which are not keys."""


AsTable = Annotated[T, Tag(TAG + "table")]
AsList = Annotated[T, Tag(TAG + "list"), Field(min_length=1)]
AsText = Annotated[T, Tag(TAG + "text")]
AsOther = Annotated[T, Tag(TAG + "other")]


def by_shape(*shapes: str, wanted: str) -> Discriminator:
    """Pick a union's member by the value's shape, so that a fault is reported once, for the form that was meant."""

    def pick(value: Any) -> str:
        kind = (
            "table"
            if isinstance(value, dict)
            else "list"
            if isinstance(value, list)
            else "text"
            if isinstance(value, str)
            else "other"
        )
        return TAG + (kind if kind in shapes else "other")

    return Discriminator(pick, custom_error_type="wrong_shape", custom_error_message=f"should be {wanted}")


Formula = Annotated[AsText[str] | AsOther[float], by_shape("text", wanted="a number or a formula")]

BOUND = r"\s*([<>≤≥])=?"
Figure = Annotated[
    Annotated[str, Tag(TAG + "bound")] | AsList[list[Annotated[str, Field(pattern=f"^{BOUND}")]]] | AsOther[float],
    Discriminator(lambda value: TAG + _figure_shape(value)),
]
"""A number, a bound such as "<= 0.1", or a list of bounds."""


def _figure_shape(value: Any) -> str:
    return (
        "list" if isinstance(value, list) else "bound" if isinstance(value, str) and re.match(BOUND, value) else "other"
    )


def number_or_schedule(**limits: Any) -> GetPydanticSchema:
    """For an option that is among its algorithm's `schedules`: `Annotated[float | str, number_or_schedule(ge=0)]`."""
    number = Annotated[float, Field(**limits)]
    either = Annotated[AsText[str] | AsOther[number], by_shape("text", wanted="a number or a formula")]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(either))
