"""A saved name that a spreadsheet would run as a formula starts with an apostrophe."""

import re

from spec_rl.problem import Names

RUNS_AS_FORMULA = r"\s*[=+\-@\t\r]"


def unguarded(names: Names) -> Names:
    """Without those apostrophes, unless that would make two names one."""
    if names.variables or names.labels.dtype.kind == "i" or not any(name[:1] == "'" for name in names):
        return names
    bare = [name[1:] if re.match(f"'{RUNS_AS_FORMULA}", name) and name[1:] not in names else name for name in names]
    return Names(bare)
