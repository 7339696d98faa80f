"""Array types, and arithmetic on runs of rows that offsets mark."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.integer[Any]]]
Flags: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

MACHINE_EPSILON = float(np.finfo(np.float64).eps)
BLOCK = 1 << 15


def read_only(array: Array) -> Array:
    """A view that cannot be written. Numba compiles a loop again for one that can, so its inputs are kept alike."""
    view = array.view()
    view.flags.writeable = False
    return view


def freeze(owner: object, **dtypes: type) -> None:
    """Make a frozen dataclass's arrays read-only, contiguous and of the given types, copying only when needed."""
    for field, dtype in dtypes.items():
        if (array := getattr(owner, field)) is not None:
            object.__setattr__(owner, field, read_only(np.ascontiguousarray(array, dtype)))


def padded(values: Array, length: int, filler: float) -> Array:
    return values if len(values) == length else np.pad(values, (0, length - len(values)), constant_values=filler)


def offsets(lengths: Ints | Flags) -> Ints:
    """Where each run starts, and where the last one ends."""
    first = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=first[1:])
    return first


def spread(values: Array, first: Ints) -> Array:
    """Each run's value, once for each of its rows."""
    return np.repeat(values, np.diff(first))


def owners(first: Ints) -> Ints:
    """The run that each row belongs to."""
    return spread(np.arange(len(first) - 1, dtype=np.int32), first)


def positions(first: Ints) -> Ints:
    """Each row's index within its run."""
    index: Ints = np.arange(first[-1]) - spread(first[:-1], first)
    return index


def rows_of(first: Ints, runs: Ints) -> tuple[Ints, Ints]:
    """The rows of the given runs, one run after another, and their new offsets."""
    begin = first[runs]
    lengths = first[runs + 1] - begin
    gathered = offsets(lengths)
    return np.repeat(begin - gathered[:-1], lengths) + np.arange(gathered[-1]), gathered


def per_run(operation: np.ufunc, values: Array, first: Ints, empty: float = 0) -> Array:
    """Reduce each run with `np.add`, `np.maximum` or the like."""
    filled = first[1:] > first[:-1]
    if filled.all():
        return operation.reduceat(values, first[:-1])
    reduced = np.full(len(filled), empty, values.dtype)
    reduced[filled] = operation.reduceat(values, first[:-1][filled])
    return reduced


def first_flagged(flags: Flags, first: Ints) -> Ints:
    """Each run's first flagged row, or -1."""
    rows = np.flatnonzero(flags)
    found: Ints = np.append(rows, len(flags))[np.searchsorted(rows, first[:-1])]
    return np.where(found < first[1:], found, -1)


def first_largest(values: Array, first: Ints) -> Ints:
    """Each run's first row with its largest known value, or -1."""
    return first_flagged(values == spread(per_run(np.fmax, values, first), first), first)


def chosen(figures: Floats, choice: Ints) -> Floats:
    """Each run's figure at its chosen row, or 0 for -1."""
    return np.where(choice >= 0, figures.take(choice), 0.0) if len(figures) else np.zeros(len(choice))


def batches(first: Ints, rows: int) -> Iterator[tuple[int, int]]:
    """Ranges of whole runs with about `rows` rows each, to keep temporary arrays small."""
    low, runs = 0, len(first) - 1
    while low < runs:
        target = first.dtype.type(min(int(first[low]) + rows, int(first[-1])))
        high = max(int(np.searchsorted(first, target, "right")) - 1, low + 1)
        yield low, high
        low = high


def lookup(table: Array, indices: Ints) -> Array:
    """`table[indices]`, in blocks: NumPy would first copy all the indices into 64 bits."""
    found = np.empty(len(indices), table.dtype)
    for begin in range(0, len(indices), BLOCK):
        np.take(table, indices[begin : begin + BLOCK], out=found[begin : begin + BLOCK], mode="clip")
    return found


def present(keys: Ints, size: int) -> Flags:
    """Which keys of `range(size)` occur. In a long log all of them usually do early on, and the search then stops."""
    used, block = np.zeros(size, bool), max(BLOCK, size)
    for begin in range(0, len(keys), block):
        used[keys[begin : begin + block]] = True
        if used.all():
            break
    return used


def distinct(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """The keys in use, which lie in `range(size)`, in order; and each row's position among them."""
    if size > 8 * len(keys) + 1024:
        order = sort_order(keys)
        ordered, position = keys[order], np.empty(len(keys), np.int32)
        new = np.ones(len(keys), bool)
        new[1:] = ordered[1:] != ordered[:-1]
        position[order] = np.cumsum(new, dtype=np.int32) - 1
        return ordered[new].astype(np.int64), position
    used = present(keys, size)
    return np.flatnonzero(used), lookup(np.cumsum(used, dtype=np.int32) - 1, keys)


def sort_order(keys: Ints) -> Ints:
    """A stable argsort of keys from 0 up. Where the row number fits beside the key, a plain sort is far quicker."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed: Ints = np.left_shift(keys, bits, dtype=np.int64)
    for begin in range(0, len(keys), BLOCK):
        packed[begin : begin + BLOCK] |= np.arange(begin, min(begin + BLOCK, len(keys)))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def group_rows(*columns: tuple[Ints, int]) -> tuple[Ints, Ints]:
    """Group rows that agree on every `(codes, size)` column: each row's group, and a row of each group.

    Groups are numbered in the order of their codes.
    """
    key, size = columns[0]
    for codes, count in columns[1:]:
        if size * count >= 2**62:
            used, key = distinct(key, size)
            size = len(used)
        key, size = key * np.int64(count) + codes, size * count
    used, group = distinct(key, size)
    example = np.empty(len(used), np.int64)
    example[group] = np.arange(len(group))
    return group, example


def total(values: Floats | Ints | Flags, groups: Ints, count: int) -> Floats:
    """The sum of each group's values."""
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def ratio(numerator: Array, denominator: Array, otherwise: float = np.nan) -> Floats:
    """Divide, with `otherwise` where there is nothing to divide by."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, otherwise, float)
    np.divide(numerator, denominator, out=quotient, where=denominator != 0)
    return quotient


def magnitude(values: Floats) -> float:
    """The size of the largest known value."""
    return float(max(np.fmax.reduce(values, None, initial=0.0), -np.fmin.reduce(values, None, initial=0.0)))
