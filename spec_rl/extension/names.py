"""How a state or an action is named in a spec or an option."""

from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema


def _as_name(value: Any) -> str:
    if type(value) is int or (isinstance(value, str) and value.strip()):
        return str(value)
    raise ValueError("should be a name: text in quotes, or a whole number")


Name = Annotated[str, BeforeValidator(_as_name), WithJsonSchema({"type": ["string", "integer"], "minLength": 1})]
