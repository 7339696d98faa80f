"""Places where a model may be cut off only to keep a variable within its range."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from spec_rl.diagnostics import Where
from spec_rl.problem.arrays import Array, Flags


class Clip(NamedTuple):
    variable: str
    edge: float
    at: Where
    touched: Callable[[Mapping[str, Array]], Flags]
    """Which pairs are up against it, from their states' and actions' variables. It can be pickled."""
