"""Strict JSON, with the same keys whatever the outcome."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import to_json

from spec_rl.diagnostics import Diagnostic
from spec_rl.pipeline.batch import Report
from spec_rl.pipeline.solution import Solution
from spec_rl.spec.settings import FORMAT

FIELD_DEPTH = 3
"""How deep the fields of a result lie."""


def render(report: Report) -> Iterator[str]:
    """In blocks of whole lines, each to be ended with a line break."""
    return _blocks(_enveloped("results", list(map(_entry, report.results)), report.diagnostics))


def envelope(key: str, content: Any, diagnostics: Iterable[Diagnostic]) -> str:
    return dumps(_enveloped(key, content, diagnostics))


def dumps(data: Any) -> str:
    return "\n".join(_blocks(data))


def _enveloped(key: str, content: Any, diagnostics: Iterable[Diagnostic]) -> dict[str, Any]:
    return {"format": FORMAT, key: content, "diagnostics": [diagnostic.to_dict() for diagnostic in diagnostics]}


def _entry(result: Solution) -> dict[str, Any]:
    return result.to_dict_with(result.stages and result.named_stages())


def _blocks(data: Any, depth: int = 0, key: str = "", comma: str = "") -> Iterator[str]:
    """The outer levels are laid out here, so that no single native call is long enough to delay Ctrl-C."""
    margin = "  " * depth
    if isinstance(data, Iterator):  # one list, in batches that are not empty
        items = (_native(batch, margin)[2 : -len(margin) - 2] for batch in data)
        yield f"{margin}{key}["
        held = next(items)
        for following in items:
            yield held + ","
            held = following
        yield f"{held}\n{margin}]{comma}"
    elif data and depth < FIELD_DEPTH and isinstance(data, dict | list):
        keys = [f"{_native(key)}: " for key in data] if isinstance(data, dict) else [""] * len(data)
        opening, closing = "{}" if isinstance(data, dict) else "[]"
        yield margin + key + opening
        for count, (name, item) in enumerate(zip(keys, data.values() if isinstance(data, dict) else data), 1):
            yield from _blocks(item, depth + 1, name, "," * (count < len(data)))
        yield margin + closing + comma
    else:
        yield f"{margin}{key}{_native(data, margin)}{comma}"


def _native(data: Any, margin: str = "") -> str:
    """ASCII only, so that no locale can garble it and no name can drive a terminal."""
    if isinstance(data, str):  # a file's name may not be valid Unicode
        data = data.encode(errors="replace").decode()
    text = to_json(data, indent=2, ensure_ascii=True, inf_nan_mode="null", fallback=str)
    return text.decode().replace("\n", "\n" + margin)
