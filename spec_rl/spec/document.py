"""A spec as plain data, with the text that it came from."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomli

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, InText, Key, Place, SpecError, error
from spec_rl.spec.files import local_file, too_large

STANDARD_INPUT = "-"
LONG_DOTTED_KEY = (
    rf"""(?m)(?:^[ \t\[]*|[{{,][ \t]*)(?:(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*\.[ \t]*){{{limits.SPEC_DEPTH}}}"""
)


@dataclass(frozen=True)
class Document:
    data: Mapping[str, Any]
    file: str | None = None
    text: str = ""
    is_json: bool = False
    folder: Path = field(default_factory=Path)
    """What the spec's paths are relative to."""
    overridden: tuple[Key, ...] = ()
    """The keys whose values no longer come from the text."""

    @classmethod
    def read(cls, path: str | Path) -> "Document":
        """Read a file, or standard input for `-`."""
        if str(path) == STANDARD_INPUT:
            name, content = "<stdin>", sys.stdin.buffer.read(limits.SPEC_BYTES + 1)
            if len(content) > limits.SPEC_BYTES:
                raise SpecError(too_large(name, limits.SPEC_BYTES, Place(name)))
        else:
            name = str(path)
            content = local_file(name, Path(), Place(name), limits.SPEC_BYTES).read_bytes()
        text = _decoded(content, name)
        is_json = name.lower().endswith(".json") or (not name.lower().endswith(".toml") and text.lstrip()[:1] == "{")
        data = _parse_json(text, name) if is_json else _parse_toml(text, name)
        if not isinstance(data, dict):
            raise SpecError(error("not-a-spec", "A spec is a JSON object, between { and }.", Place(name, 1, 1)))
        return cls(data, name, text, is_json, Path(path).parent)

    @property
    def swept(self) -> Mapping[str, Any]:
        return sweep if isinstance(sweep := self.data.get("sweep"), dict) else {}

    def located(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """The diagnostics with their keys turned into places, each once, in the order of the file."""
        diagnostics = list(diagnostics)
        if self.text and not all(isinstance(diagnostic.at, Place) for diagnostic in diagnostics):
            from spec_rl.spec.locator import Locator

            find = Locator(self.text, self.is_json).find
        else:
            find = None

        def locate(diagnostic: Diagnostic) -> Diagnostic:
            if isinstance(diagnostic.at, Place):
                return diagnostic
            key, offset = diagnostic.at if isinstance(diagnostic.at, InText) else (diagnostic.at, None)
            if find and not any(key[: len(changed)] == changed for changed in self.overridden):
                return replace(diagnostic, at=Place(self.file, *find(key, offset, diagnostic.code == "unknown-key")))
            if find and (swept := ".".join(str(part) for part in key if isinstance(part, str))) in self.swept:
                return replace(diagnostic, at=Place(self.file, *find(("sweep", swept), None, True)))
            where = f" (at {dotted(key)})" if key and diagnostic.severity == "error" else ""
            return replace(diagnostic, message=diagnostic.message + where, at=Place(self.file))

        unique = dict.fromkeys(map(locate, diagnostics))
        return sorted(unique, key=lambda one: (one.file != self.file, one.file or "", one.line or 0, one.column or 0))


def dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")


def leaves(data: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    """Everything that is not a table or a list, with its key."""
    if isinstance(data, dict | list):
        for part, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from leaves(inner, (*key, part))
    else:
        yield key, data


def require_shallow(data: Mapping[str, Any]) -> None:
    level: list[Any] = [data]
    for _ in range(limits.SPEC_DEPTH):
        groups = (part.values() if isinstance(part, Mapping) else part for part in level)
        level = [inner for group in groups for inner in group if isinstance(inner, dict | list)]
        if not level:
            return
    raise SpecError(_too_deep(()))


def _too_deep(at: Key | Place) -> Diagnostic:
    return error("too-large", f"A spec may nest at most {limits.SPEC_DEPTH} levels deep. Flatten it.", at)


def _decoded(content: bytes, name: str) -> str:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as failure:
        place = Place(
            name, content.count(b"\n", 0, failure.start) + 1, failure.start - content.rfind(b"\n", 0, failure.start)
        )
        raise SpecError(error("syntax", "This is not UTF-8 text. Save the spec as UTF-8.", place)) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse_toml(text: str, name: str) -> Any:
    # The parser's time grows as the square of a dotted key's length.
    if text.count(".") > 1000 and re.search(LONG_DOTTED_KEY, text):
        raise SpecError(_too_deep(Place(name, 1, 1)))
    try:
        return tomli.loads(text)
    except RecursionError:
        raise SpecError(_too_deep(Place(name, 1, 1))) from None
    except ValueError as failure:
        raise SpecError(_syntax_error("TOML", str(failure), text, name)) from None


def _parse_json(text: str, name: str) -> Any:
    import jiter

    try:
        return jiter.from_json(text.encode(), catch_duplicate_keys=True)
    except ValueError as failure:
        raise SpecError(_syntax_error("JSON", str(failure), text, name)) from None


def _syntax_error(language: str, complaint: str, text: str, name: str) -> Diagnostic:
    found = re.search(r" \(?at line (\d+),? column (\d+)\)?$", complaint)
    line, column = (int(found[1]), max(int(found[2]), 1)) if found else (text.rstrip().count("\n") + 1, 1)
    complaint, place = complaint[: found.start()] if found else complaint, Place(name, line, column)
    if re.search("(?i)duplicate|overwrite|twice", complaint):
        return error("duplicate-key", f"A key is given twice ({complaint}). Remove one.", place)
    written = "".join(text.split("\n")[line - 1 : line])
    if re.search("[\u2018\u2019\u201c\u201d]", written):
        hint = "Replace the curly quotes with straight ones."
    elif re.search(r"[=:]\s*-?\d+,\d", written):
        hint = "Write decimals with a point."
    else:
        hint = "Check the quotes, commas and brackets here; text needs quotes, and 0.5 its zero."
    return error("syntax", f"This is not valid {language}: {complaint}. {hint}", place)
