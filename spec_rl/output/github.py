"""Annotations for GitHub Actions."""

import os
from pathlib import Path

from spec_rl.diagnostics import Diagnostic, printable
from spec_rl.output.text.summary import summary
from spec_rl.pipeline.batch import Report


def render(report: Report, mode: str) -> str:
    """GitHub shows only ten annotations of a kind for each step, so the total comes last."""
    return "\n".join([*map(annotation, report.diagnostics), summary(report, mode)])


def annotation(diagnostic: Diagnostic) -> str:
    file = diagnostic.file and _in_repository(diagnostic.file)
    fields = {"file": file, "line": diagnostic.line, "col": diagnostic.column, "title": diagnostic.code}
    properties = ",".join(f"{name}={_escaped(str(value), ':,')}" for name, value in fields.items() if value is not None)
    return f"::{diagnostic.severity} {properties}::{_escaped(diagnostic.message)}"


def _escaped(text: str, also: str = "") -> str:
    for character in "%\r\n" + also:
        text = text.replace(character, f"%{ord(character):02X}")
    return printable(text)


def _in_repository(file: str) -> str:
    path = Path(file).resolve()
    checkout = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    root = checkout or Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
