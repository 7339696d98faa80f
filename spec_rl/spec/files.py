"""The one door through which input files are opened."""

import re
import stat
from pathlib import Path

from spec_rl.diagnostics import Diagnostic, Place, SpecError, Where, error, quoted, suggestion


def local_file(name: str, folder: Path, at: Where, most_bytes: int) -> Path:
    """The path of a plain file on this machine, of an acceptable size."""
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise SpecError(error("unreadable-file", f"{quoted(name)} is a URL. Download it, and give its path.", at))
    path = folder / name
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            message = f"{quoted(name)} is a folder, a device or a pipe. Give the path of a plain file."
            raise SpecError(error("unreadable-file", message, at))
        path.open("rb").close()
    except FileNotFoundError:
        hint = suggestion(path.name, (other.name for other in path.parent.glob("*")))
        hint = hint or (" A path in a spec is relative to the spec." if not isinstance(at, Place) else "")
        raise SpecError(error("unreadable-file", f"There is no file {quoted(path)}.{hint}", at)) from None
    except (OSError, ValueError) as failure:
        raise SpecError(error("unreadable-file", f"Cannot read {quoted(name)}: {failure}.", at)) from None
    if status.st_size > most_bytes:
        raise SpecError(too_large(name, most_bytes, at))
    return path


def too_large(name: str, most_bytes: int, at: Where) -> Diagnostic:
    message = (
        f"{quoted(name)} is over the limit of {most_bytes // 2**20:,} MiB."
        " Keep large data in table files, and split those."
    )
    return error("too-large", message, at)
