"""Rows that agree on some columns, with each distinct row held once."""

from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Ints, offsets
from spec_rl.sources.formula.nodes import Columns
from spec_rl.sources.rules.variables import alike


class Groups(NamedTuple):
    group: Ints
    """Each row's group."""
    size: int
    columns: Columns
    """A value for each group."""

    @classmethod
    def apart(cls, columns: Columns, rows: int) -> "Groups":
        return cls(np.arange(rows, dtype=np.int32), rows, columns)

    @classmethod
    def of(cls, columns: Columns, rows: int) -> "Groups":
        """Rows that all differ keep their order."""
        group, example = alike(columns.values(), rows)
        return cls.apart(columns, rows) if len(example) == rows else cls(group, len(example), take(columns, example))

    @classmethod
    def joined(cls, parts: list["Groups"], merge: bool = True) -> "Groups":
        """The rows of all the parts, one after another. The list is emptied, to free them."""
        if len(parts) == 1:
            return parts.pop()
        first = offsets(np.array([part.size for part in parts])).tolist()
        group = np.concatenate([part.group + begin for part, begin in zip(parts, first)])
        columns = {node: np.concatenate([part.columns.pop(node) for part in parts]) for node in list(parts[0].columns)}
        parts.clear()
        if not merge:
            return cls(group, first[-1], columns)
        whole = cls.of(columns, first[-1])
        return whole._replace(group=group if whole.size == first[-1] else whole.group[group])


def take(columns: Columns, rows: Ints | slice) -> Columns:
    return {node: values[rows] for node, values in columns.items()}
