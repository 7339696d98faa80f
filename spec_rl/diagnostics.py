"""What is wrong with a spec, where, and how to fix it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

Key = tuple[str | int, ...]
"""A path into a spec, such as ``("model", "edges", 3, "to")``."""


class Place(NamedTuple):
    """A position in a file, counted from 1."""

    file: str | None
    line: int | None = None
    column: int | None = None


class InText(NamedTuple):
    """A character inside the text at a key, counted from 0."""

    key: Key
    offset: int


Where = Key | InText | Place


@dataclass(frozen=True)
class Diagnostic:
    """One finding. It is raised at a key, which the core turns into a place once it knows the file."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    at: Where = ()

    @property
    def place(self) -> Place:
        return self.at if isinstance(self.at, Place) else Place(None)

    @property
    def file(self) -> str | None:
        return self.place.file

    @property
    def line(self) -> int | None:
        return self.place.line

    @property
    def column(self) -> int | None:
        return self.place.column

    def to_dict(self) -> dict[str, Any]:
        return {"severity": self.severity, "code": self.code, "message": self.message, **self.place._asdict()}

    def __str__(self) -> str:
        place = ":".join(str(part) for part in self.place if part is not None)
        return printable(f"{place}{': ' if place else ''}{self.severity}[{self.code}]: {self.message}")


def error(code: str, message: str, at: Where = ()) -> Diagnostic:
    """A fault that stops the run. The message should say how to fix it."""
    return Diagnostic("error", code, message, at)


def warning(code: str, message: str, at: Where = ()) -> Diagnostic:
    """A doubt that stops the run only under ``--strict``."""
    return Diagnostic("warning", code, message, at)


class SpecError(Exception):
    """The spec is invalid, or its problem has no answer."""

    results: Sequence[Any] = ()
    """From `spec_rl.run`: the results of the runs that did not fail."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class PluginError(SpecError):
    """A plugin is at fault, not the spec."""


def missing_extra(needs: str, extra: str) -> SpecError:
    """For a failed import of an optional package."""
    return SpecError(error("missing-extra", f'{needs}: pip install "spec-rl[{extra}]".', Place(None)))


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def stop_on_errors(diagnostics: list[Diagnostic]) -> None:
    """Hand everything gathered so far over to a `SpecError`, if any of it is an error."""
    if has_errors(diagnostics):
        failure = SpecError(*diagnostics)
        diagnostics.clear()
        raise failure


def quoted(name: object) -> str:
    """Users' text for a message, cut short if it is long."""
    text = str(name)
    return f'"{text if len(text) <= 80 else text[:77] + "..."}"'


def listing(names: Sequence[object], most: int = 5) -> str:
    """A few names, and how many more there are."""
    shown = ", ".join(map(quoted, islice(names, most)))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that proposes the nearest known name, or nothing."""
    from difflib import get_close_matches

    folded = {other.casefold(): other for other in islice(known, 5_000) if other != name}
    nearest = get_close_matches(name.casefold()[:100], folded, n=1)
    return f" Did you mean {quoted(folded[nearest[0]])}?" if nearest else ""


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal or start a line of its own."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
