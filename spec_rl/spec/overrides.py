"""Changing a spec's keys from outside: `--set`, `-a`, and the points of a sweep."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import tomli

from spec_rl.diagnostics import Key, SpecError, Where, error, listing, quoted
from spec_rl.extension.registry import installed
from spec_rl.spec.document import Document
from spec_rl.spec.validation import key_suggestion

OptionsOf = Callable[[str], Collection[str] | None]
"""An algorithm's options, or `None` for one that is unknown, which validation will report."""


def parse_assignment(text: str) -> tuple[str, Any]:
    """`key=value`, where a value that is not TOML is taken as text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise ValueError(f"{quoted(text)} should look like dotted.key=value")
    try:
        return key.strip(), tomli.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value


def algorithm_entries(data: Mapping[str, Any]) -> list[Any]:
    """The spec's algorithms as a list, with names turned into tables and the default filled in."""
    is_log = any(kind.builds == "log" for name, kind in installed().sources.usable.items() if name in data)
    default, given = default_algorithm(is_log, data), data.get("algorithm")
    entries = given if isinstance(given, list) else [{} if given is None else given]
    named = [{"name": entry} if isinstance(entry, str) else entry for entry in entries]
    return [{"name": default, **entry} if isinstance(entry, dict) else entry for entry in named]


def default_algorithm(is_log: bool, settings: Mapping[str, Any]) -> str:
    has_policy = settings.get("policy") is not None
    if not is_log:
        return "policy-evaluation" if has_policy else "optimal"
    if settings.get("criterion") == "average" or (has_policy and settings.get("horizon") is not None):
        return "policy-evaluation"  # only the counted model can tell
    return "doubly-robust" if has_policy else "first-visit-mc"


def with_algorithms(document: Document, names: Sequence[str]) -> Document:
    return with_path(document, ("algorithm",), list(names)) if names else document


def with_value(document: Document, key: str, value: Any, options_of: OptionsOf, at: Where = ()) -> Document:
    """`algorithm.option` reaches every algorithm that has the option."""
    path = _split(key)
    if len(path) != 2 or path[0] != "algorithm" or isinstance(path[1], int):
        return with_path(document, path, value, at)
    option, entries = path[1], algorithm_entries(document.data)
    known = [options_of(str(entry["name"])) if isinstance(entry, dict) else None for entry in entries]
    offered = [() if options is None else ["name", *options] for options in known]
    if None not in known and not any(option in options for options in offered):
        owners = [name for name in installed().algorithms if option in (options_of(name) or ())]
        hint = key_suggestion(option, [name for options in offered for name in options])
        hint = f" It belongs to {listing(owners)}." if owners else hint
        message = (
            f"No algorithm of this spec has the option {quoted(option)}.{hint or ' See `spec-rl algorithms NAME`.'}"
        )
        raise SpecError(error("unknown-key", message, at))
    entries = [{**entry, option: value} if option in options else entry for entry, options in zip(entries, offered)]
    changed = tuple(("algorithm", index, option) for index in range(len(entries)))
    return replace(document, data={**document.data, "algorithm": entries}, overridden=document.overridden + changed)


def _split(key: str) -> Key:
    """A part may be quoted, as in TOML; otherwise it may hold anything but a dot."""
    try:
        nested: Any = tomli.loads(f"{key} = 0") if '"' in key or "'" in key else None
    except ValueError:
        nested = None
    path: list[str] = []
    while isinstance(nested, dict) and nested:
        ((part, nested),) = nested.items()
        path.append(part)
    parts = path or key.split(".")
    return tuple(int(part) if parts[0] == "algorithm" and part.isdecimal() else part for part in parts)


def with_path(document: Document, path: Key, value: Any, at: Where = ()) -> Document:
    reached: list[str | int] = []

    def assign(container: Any, rest: Key) -> Any:
        if not rest:
            return value
        part = rest[0]
        if isinstance(container, list) and str(part).isdecimal() and int(part) < len(container):
            reached.append(index := int(part))
            return [*container[:index], assign(container[index], rest[1:]), *container[index + 1 :]]
        if not isinstance(container, Mapping | None):
            where = quoted(".".join(map(str, reached)))
            raise SpecError(error("unknown-key", f"{where} has no entry {quoted(part)} to set. Correct the key.", at))
        reached.append(part)
        return {**(container or {}), part: assign((container or {}).get(part), rest[1:])}

    data = document.data
    if len(path) > 2 and path[0] == "algorithm":
        data = {**data, "algorithm": algorithm_entries(data)}
    return replace(document, data=assign(data, path[:64]), overridden=(*document.overridden, tuple(reached)))
