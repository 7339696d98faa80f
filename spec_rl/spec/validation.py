"""From Pydantic's errors to diagnostics, carrying on where it is safe so that one run shows every fault."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, listing, quoted, stop_on_errors, suggestion
from spec_rl.spec.document import dotted
from spec_rl.spec.keys import top_level_keys
from spec_rl.spec.types import TAG

M = TypeVar("M", bound=BaseModel)
SYMBOLS = {"alpha": "learning_rate", "gamma": "discount", "n": "steps", "tau": "temperature", "c": "bonus"}
Number = Callable[[str, Key], float]
"""Works out a formula of the parameters."""

MOST_ERRORS = 100
WANTED = {
    "dict_type": "should be a table",
    "model_type": "should be a table",
    "list_type": "should be a list, in square brackets",
    "float_type": "should be a number",
    "int_type": "should be a whole number",
    "string_type": "should be text, in quotes",
    "bool_type": "should be true or false, without quotes",
    "finite_number": "should be a finite number",
}


def validate(
    schema: type[M], data: Any, at: Key, faults: list[Diagnostic], number: Number | None = None
) -> tuple[M | None, list[Key]]:
    """The valid part of the data, if the faulty keys can be left out; and which those were."""
    try:
        return schema.model_validate(data), []
    except ValidationError as failure:
        data = with_numbers(data, failure, at, number)  # copied only now, since a section may be large
    try:
        return schema.model_validate(data), []
    except ValidationError as failure:
        faults += explain(failure, schema, at)
        removed = [_key(problem["loc"]) for problem in failure.errors()]
    try:
        for key in removed:
            _remove(data, key)
        return schema.model_validate(data), removed
    except (ValidationError, LookupError, TypeError):
        return None, removed


def validated(schema: type[M], data: Any, at: Key) -> M:
    """The data if all of it is valid, or else a `SpecError`."""
    faults: list[Diagnostic] = []
    section, _ = validate(schema, data, at, faults)
    if section is None or faults:
        raise SpecError(*faults)
    return section


def with_numbers(data: Any, failure: ValidationError, at: Key, number: Number | None) -> Any:
    """A copy in which text that stands where a number goes is the value of that formula."""
    data, faults = with_integers(data), list[Diagnostic]()
    for problem in failure.errors() if number else ():
        if number and problem["type"] in ("float_type", "int_type") and isinstance(problem["input"], str):
            *outer, last = key = _key(problem["loc"])
            try:
                with suppress(LookupError, TypeError):  # a plugin's union adds steps to the path that are not keys
                    holder = reduce(getitem, outer, data)
                    if holder[last] == problem["input"]:
                        holder[last] = with_integers(number(problem["input"], (*at, *key)))
            except SpecError as fault:
                faults += fault.diagnostics
    stop_on_errors(faults[:MOST_ERRORS])
    return data


def with_integers(data: Any) -> Any:
    """A copy in which whole floats are integers. JSON Schema takes 1e4 for one, and Pydantic's strict mode does not."""
    if isinstance(data, dict):
        return {key: with_integers(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(with_integers, data))
    return int(data) if isinstance(data, float) and data.is_integer() and abs(data) <= 2**64 else data


def explain(failure: ValidationError, schema: type[BaseModel], at: Key) -> Iterator[Diagnostic]:
    for problem in failure.errors()[:MOST_ERRORS]:
        inner = _key(problem["loc"])
        key = (*at, *inner)
        name = next((part for part in reversed(key) if isinstance(part, str)), "the spec")
        if problem["type"] == "extra_forbidden":
            yield _unknown_key(key, _keys_at(schema, inner[:-1]) if at or len(inner) > 1 else top_level_keys())
        elif problem["type"] == "missing":
            yield error("missing-key", f"`{name}` is missing from `{dotted(key[:-1])}`. Add it.", key[:-1])
        else:
            said = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").replace(" after validation", "")
            wanted = WANTED.get(problem["type"], said[0].lower() + said[1:])
            subject = f"An entry of `{name}`" if key and isinstance(key[-1], int) else f"`{name}`"
            joint = " " if wanted.startswith("should") else ": "
            yield error("invalid-value", f"{subject}{joint}{wanted}{_given(problem['input'])}.", key)


def _given(value: Any) -> str:
    if isinstance(value, Mapping | list):
        return ""
    return f", not {quoted(value) if isinstance(value, str) else str(value).lower()[:40]}"


def key_suggestion(name: str, known: list[str]) -> str:
    """A textbook's symbol looks nothing like its key."""
    if (meant := SYMBOLS.get(name.casefold())) == "discount":
        return ' Did you mean "discount", at the top level?'
    return f" Did you mean {quoted(meant)}?" if meant and meant in known else suggestion(name, known)


def _unknown_key(key: Key, known: list[str]) -> Diagnostic:
    name = str(key[-1])
    if len(key) > 1 and name in top_level_keys():
        hint = " It belongs at the top level: in TOML, move it above the first [table]."
    else:
        hint = key_suggestion(name, known) or f" The keys here are {listing(known, 20)}."
    return error("unknown-key", f"{quoted(name)} is not a key here.{hint}", key)


def _key(location: tuple[str | int, ...]) -> Key:
    return tuple(part for part in location if not (isinstance(part, str) and (part.startswith(TAG) or part == "[key]")))


def _keys_at(schema: type[BaseModel], key: Key) -> list[str]:
    for part in key:
        if isinstance(part, str) and part in schema.model_fields:
            schema = next(_sections_in(schema.model_fields[part].annotation), schema)
    return [field.alias or name for name, field in schema.model_fields.items()]


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)


def _remove(data: Any, key: Key) -> None:
    """Drop the nearest named entry that holds the fault. Lists keep their length, so that later places stay right."""
    while key and isinstance(key[-1], int):
        key = key[:-1]
    for part in key[:-1]:
        data = data[part]
    if isinstance(data, dict):
        data.pop(key[-1], None)
