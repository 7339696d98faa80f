"""Strict JSON, with the same keys whatever the outcome."""

from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from spec_rl.diagnostics import Diagnostic
from spec_rl.pipeline.batch import Report
from spec_rl.spec.settings import FORMAT

FIELD_DEPTH = 3
"""How deep the fields of a result lie."""


def render(report: Report) -> str:
    return envelope("results", [result.to_dict() for result in report.results], report.diagnostics)


def envelope(key: str, content: Any, diagnostics: Iterable[Diagnostic]) -> str:
    return dumps({"format": FORMAT, key: content, "diagnostics": [diagnostic.to_dict() for diagnostic in diagnostics]})


def dumps(data: Any, depth: int = 0) -> str:
    """ASCII only, so that no locale can garble it and no name can drive a terminal.

    The outer levels are joined here, so that no single native call is long enough to delay Ctrl-C.
    """
    margin = "\n" + "  " * depth
    if data and depth < FIELD_DEPTH and isinstance(data, dict | list):
        keys = [f"{dumps(key)}: " for key in data] if isinstance(data, dict) else [""] * len(data)
        items = (
            key + dumps(item, depth + 1) for key, item in zip(keys, data.values() if isinstance(data, dict) else data)
        )
        opening, closing = "{}" if isinstance(data, dict) else "[]"
        return f"{opening}{margin}  {f',{margin}  '.join(items)}{margin}{closing}"
    if isinstance(data, str):  # a file's name may not be valid Unicode
        data = data.encode(errors="replace").decode()
    return to_json(data, indent=2, ensure_ascii=True, inf_nan_mode="null", fallback=str).decode().replace("\n", margin)
