"""What to say about a crash in a plugin's code, or on a worker."""

import sys

from spec_rl.diagnostics import Place

PLUMBING = {"spec_rl", "pluggy", "pydantic", *sys.stdlib_module_names}


def in_brief(failure: BaseException) -> str:
    said = str(failure).partition("\n")[0][:300].rstrip(".")
    return f"{type(failure).__name__}: {said}"


def line_at_fault(failure: BaseException) -> Place | None:
    """The last line that ran in the first package that the core called."""
    import traceback

    lines = [
        (package, Place(frame.f_code.co_filename, line))
        for frame, line in traceback.walk_tb(failure.__traceback__)
        if (package := str(frame.f_globals.get("__name__")).partition(".")[0]) not in PLUMBING
    ]
    return next((place for package, place in reversed(lines) if package == lines[0][0]), None)
