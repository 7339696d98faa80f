"""How a table of results titles its variables and guards its names, which reading a policy back must undo."""

import re
from collections.abc import Collection

import numpy as np

from spec_rl.problem import Names
from spec_rl.problem.arrays import Ints

RESERVED = re.compile("(?i)spec|algorithm|stage|state|value|action|low|high|visits|count|probability|baseline|verdict")


def free_title(name: str, prefix: str, taken: Collection[str]) -> str:
    return f"{prefix}.{name}" if RESERVED.fullmatch(name) or name in taken else name


def find_saved(known: Names, names: Names) -> Ints:
    """A name saved for a spreadsheet may carry the apostrophe that keeps it from being run as a formula."""
    found = known.find_all(names)
    missing = np.flatnonzero(found < 0)
    found[missing] = known.find_all(name.removeprefix("'") for name in names.take(missing))
    return found
