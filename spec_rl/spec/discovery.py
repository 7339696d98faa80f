"""Finding the specs under the paths that a user names."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, Place, SpecError, error
from spec_rl.spec.document import Document
from spec_rl.spec.keys import section_names


@dataclass
class Found:
    documents: list[Document] = field(default_factory=list)
    faults: list[Diagnostic] = field(default_factory=list)
    skipped: int = 0
    """Files in folders that are not specs."""


def find_specs(paths: Iterable[str]) -> Found:
    found, seen, marks = Found(), set(), {"discount", "criterion", *section_names()}
    for given in paths:
        in_folder = os.path.isdir(given)  # noqa: PTH112 - pathlib's test raises on an overlong name
        for path in _beneath(given) if in_folder else [given]:
            if os.path.normpath(path) in seen:
                continue
            seen.add(os.path.normpath(path))
            try:
                document = Document.read(path)
            except SpecError as failure:
                if in_folder and _is_other_json(path, failure.diagnostics[0].code, marks):
                    found.skipped += 1
                else:
                    found.faults += failure.diagnostics
                continue
            if in_folder and not marks & document.data.keys():
                found.skipped += 1
            else:
                found.documents.append(document)
    if not found.documents and not found.faults:
        message = "No spec was found. A spec is a .toml or .json file with a `discount` and a source."
        found.faults.append(error("no-specs", message, Place(None)))
    return found


def _is_other_json(path: str, code: str, marks: set[str]) -> bool:
    """Other tools' JSON may have comments, or be huge. It is taken for a broken spec only if it has a spec's key."""
    if code == "unreadable-file" or not path.lower().endswith(".json"):
        return False
    with Path(path).open("rb") as file:
        text = file.read(limits.SPEC_BYTES).replace(b"\0", b"").decode(errors="replace")  # which may be UTF-16
    return code == "not-a-spec" or not re.search(rf"\b({'|'.join(map(re.escape, marks))})\W?\s*[:=]", text)


def _beneath(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_private(Path(parent, name)))
        yield from (str(Path(parent, name)) for name in sorted(files) if name.lower().endswith((".toml", ".json")))


def _is_private(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name == "node_modules":
        return True
    return any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))  # noqa: PTH110
