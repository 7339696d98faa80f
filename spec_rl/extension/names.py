"""How a state or an action is named in a spec or an option."""

from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from spec_rl.problem.names import label
from spec_rl.problem.spelling import plain_spelling


def _as_name(value: Any) -> str:
    whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    if whole or (isinstance(value, str) and plain_spelling(value)):
        return label(value)
    raise ValueError("should be a name: text in quotes, or a whole number")


Name = Annotated[str, BeforeValidator(_as_name), WithJsonSchema({"type": ["string", "integer"], "minLength": 1})]
