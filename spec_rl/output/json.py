"""Strict JSON, with the same keys whatever the outcome."""

from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from spec_rl.diagnostics import Diagnostic
from spec_rl.run.batch import Report
from spec_rl.spec.settings import FORMAT


def render(report: Report) -> str:
    return envelope("results", [result.to_dict() for result in report.results], report.diagnostics)


def envelope(key: str, content: Any, diagnostics: Iterable[Diagnostic]) -> str:
    return dumps({"format": FORMAT, key: content, "diagnostics": [diagnostic.to_dict() for diagnostic in diagnostics]})


def dumps(data: Any) -> str:
    """ASCII only, so that no locale can garble it and no name can drive a terminal."""
    try:
        return to_json(data, indent=2, ensure_ascii=True, inf_nan_mode="null", fallback=str).decode()
    except ValueError:  # a file's name that is not valid Unicode
        import json

        return json.dumps(data, indent=2, default=str)
