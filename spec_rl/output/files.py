"""Writing files so that nothing is lost."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from spec_rl.diagnostics import Place, SpecError, error
from spec_rl.sources.build import input_files
from spec_rl.spec.document import Document

TABLES = (".csv", ".parquet")


def require_writable(path: Path, documents: Iterable[Document] = ()) -> None:
    """Refuse, before any work is done, a path that is an input or cannot be written as a plain file."""
    for document in documents:
        for source in [Path(document.file or ""), *input_files(document.data, document.folder)]:
            with suppress(OSError):
                if path.samefile(source):
                    raise _refusal(path, "It is an input of this run. Choose another name")
    try:
        if not path.resolve().parent.is_dir() or (path.exists() and not path.is_file()):
            raise _refusal(path, "Its folder must exist, and it must not be a folder, a device or a pipe")
        with _draft(path.resolve()) as trial:  # only trying tells whether the folder takes a new file
            trial.write_bytes(b"\n")
    except OSError as failure:
        raise _refusal(path, str(failure.strerror)) from None


def write_whole(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """Write beside the file and then swap, so that a failure or an interruption leaves an earlier one whole."""
    target = path.resolve()
    try:
        with _draft(target) as draft:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                write(file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as failure:
        raise _refusal(path, f"{failure.strerror or failure}. An earlier file of that name is unchanged") from None


def require_new(paths: Iterable[Path]) -> None:
    if taken := next((path for path in paths if os.path.lexists(path)), None):
        raise _refusal(taken, "It exists already. Choose another name, or remove it")


def create(files: dict[Path, bytes]) -> None:
    """Write new files, or none at all if one exists."""
    require_new(files)
    for path, content in files.items():
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, lambda file, content=content: file.write(content))  # type: ignore[misc]


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """A name beside the target, under which nothing is left."""
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def _refusal(path: Path, reason: str) -> SpecError:
    return SpecError(error("cannot-write", f"Cannot write this file. {reason}.", Place(str(path))))
