"""What a run's findings mean for its exit status."""

import os
from collections.abc import Sequence

from spec_rl.diagnostics import Diagnostic, Place, error, has_errors

TOOL_FAULTS = {"plugin-fault", "worker-fault", "missing-extra", "cannot-write", "internal-fault"}


def exit_status(found: Sequence[Diagnostic], strict: bool = False) -> int:
    """0 if all is well, 1 for a finding, and 2 for a fault of the tool or a plugin."""
    if any(diagnostic.severity == "error" and diagnostic.code in TOOL_FAULTS for diagnostic in found):
        return 2
    return int(has_errors(found) or (strict and bool(found)))


def unexpected(failure: Exception, file: str | None = None) -> Diagnostic:
    """A message in place of a traceback, unless the user asked for that."""
    if isinstance(failure, MemoryError):
        return error(
            "too-large", "This does not fit in memory. Use a smaller problem, or a larger machine.", Place(file)
        )
    if os.environ.get("SPEC_RL_DEBUG"):
        raise failure
    advice = "" if isinstance(failure, OSError) else " Set SPEC_RL_DEBUG=1 to see where, and report it."
    return error("internal-fault", f"{type(failure).__name__}: {failure}.{advice}", Place(file))
