"""Other tools' models, as columns of edges that `spec-rl import` can write out."""

from typing import NamedTuple

from spec_rl.problem.arrays import Array, Floats


class Imported(NamedTuple):
    description: str
    edges: dict[str, Array]
    """The columns of an edge table."""
    terminal: list[int | str]
    start: Floats | None = None
    discount: float | None = None
    step_limit: int | None = None
