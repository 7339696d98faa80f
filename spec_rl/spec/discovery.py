"""Finding the specs under the paths that a user names."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spec_rl.diagnostics import Diagnostic, Place, SpecError, error
from spec_rl.spec.document import Document
from spec_rl.spec.sections import SECTIONS

REQUIRED_KEYS = {"discount", "criterion", *SECTIONS}


@dataclass
class Found:
    documents: list[Document] = field(default_factory=list)
    faults: list[Diagnostic] = field(default_factory=list)
    skipped: int = 0
    """Files in folders that parse, but are not specs."""


def find_specs(paths: Iterable[str]) -> Found:
    found, seen = Found(), set()
    for given in paths:
        in_folder = os.path.isdir(given)  # noqa: PTH112 - pathlib's test raises on an overlong name
        for path in _beneath(given) if in_folder else [given]:
            if os.path.normpath(path) in seen:
                continue
            seen.add(os.path.normpath(path))
            try:
                document = Document.read(path)
            except SpecError as failure:
                if in_folder and failure.diagnostics[0].code == "not-a-spec":
                    found.skipped += 1
                else:
                    found.faults += failure.diagnostics
                continue
            if in_folder and not REQUIRED_KEYS & document.data.keys():
                found.skipped += 1
            else:
                found.documents.append(document)
    if not found.documents and not found.faults:
        message = "No spec was found. A spec is a .toml or .json file with a `discount` and a source."
        found.faults.append(error("no-specs", message, Place(None)))
    return found


def _beneath(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_private(Path(parent, name)))
        yield from (str(Path(parent, name)) for name in sorted(files) if name.lower().endswith((".toml", ".json")))


def _is_private(folder: Path) -> bool:
    return folder.name.startswith(".") or any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))  # noqa: PTH110
