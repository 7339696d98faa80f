"""Python objects in a frame's cells as text, so that equal ones are one name and different ones are not."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import polars as pl

BUILT_IN = {str, int, float, bool, type(None)}


def written(cells: Iterable[Any]) -> pl.Series:
    return pl.Series([None if cell is None else str(_built_in(cell)) for cell in cells], dtype=pl.String)


def _built_in(cell: Any) -> Any:
    """NumPy abridges a long array and spells out a number's type, and a set prints in any order."""
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, Mapping):
        return dict(sorted(map(_built_in, cell.items()), key=repr))
    if isinstance(cell, Set):
        return sorted(map(_built_in, cell), key=repr)
    if isinstance(cell, list | tuple) and not BUILT_IN.issuperset(map(type, cell)):
        return getattr(cell, "_make", list if isinstance(cell, list) else tuple)(map(_built_in, cell))
    return cell
