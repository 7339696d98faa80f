"""Nested dissection (George, 1973): an order in which eliminating a lattice-like chain fills in little."""

from typing import NamedTuple

import numpy as np

from spec_rl.numerics.graph import Graph
from spec_rl.numerics.kernels import Kernel, signed
from spec_rl.problem.arrays import Flags, Ints

LEAF = 16
ASIDE = -1


class Work(NamedTuple):
    order: Ints
    starts: Flags
    """The places at which a group begins."""
    part: Ints
    """For each node that has no group yet, the place at which its part begins."""
    waiting: Ints
    """Two entries for each part still to be split: its first place, and the one after its last."""
    pool: Ints
    queue: Ints
    levels: Ints


def dissected(graph: Graph) -> tuple[Ints, Ints]:
    """An undirected graph's nodes in order, and the offsets of their groups. A group follows the parts it separates."""
    size = len(graph.first) - 1
    hub = np.diff(graph.first) > 20 + 3 * size**0.5  # which would put every node near every other
    order = np.append(np.flatnonzero(~hub), np.flatnonzero(hub)).astype(np.uint32)
    rest, starts = size - int(hub.sum()), np.zeros(size + 1, bool)
    starts[[0, rest, size]] = True
    scratch = (np.empty(size + 2, kind) for kind in (np.int32, np.uint32, np.uint32, np.int32))
    work = Work(order, starts, np.where(hub, ASIDE, 0).astype(np.int32), *scratch)
    _dissect.sized(20 * len(graph.neighbour))(graph, rest, work)
    return order, np.flatnonzero(starts)


def _levels(graph: Graph, work: Work, root: int, part: int, mark: int) -> int:
    """Queue what the root reaches in its part, marking it. Returns the number of levels, whose offsets it notes."""
    work.queue[0], work.part[root], work.levels[0] = root, mark, 0
    count, head, tail = 0, 0, 1
    while head < tail:
        count += 1
        work.levels[count] = end = tail
        for slot in range(head, end):
            node = work.queue[slot]
            for edge in range(graph.first[node], graph.first[node + 1]):
                other = graph.neighbour[edge]
                if work.part[other] == part:
                    work.part[other], work.queue[tail] = mark, other
                    tail += 1
        head = end
    return count


def _separator(levels: Ints, count: int) -> int:
    """The level that is smallest for how evenly it splits the rest, or else the middle one."""
    best, least = 0, 1e300
    while 2 * levels[best + 1] < levels[count]:
        best += 1
    for level in range(count):
        before, after = levels[level], levels[count] - levels[level + 1]
        if 5 * min(before, after) > levels[count] and levels[level + 1] - before < least * before * after:
            best, least = level, (levels[level + 1] - before) / (1.0 * before * after)
    return best


def _lay(work: Work, begin: int, end: int, place: int, held: int, split: bool) -> int:
    """Put a stretch of the queue at a place in the order, to be split later or not. Returns the entries waiting."""
    split = split and end - begin > LEAF
    work.starts[place] = True
    for slot in range(begin, end):
        work.order[place + slot - begin], work.part[work.queue[slot]] = work.queue[slot], place if split else ASIDE
    work.waiting[held], work.waiting[held + 1] = place, place + end - begin
    return held + 2 * split


@Kernel
def _dissect(graph: Graph, size: int, work: Work) -> None:
    work.waiting[0], work.waiting[1], held = 0, size, 2
    while held:
        held -= 2
        low, high = signed(work.waiting[held]), signed(work.waiting[held + 1])
        for slot in range(low, high):
            work.pool[slot], work.part[work.order[slot]] = work.order[slot], ASIDE - 1
        place = low
        for slot in range(high - 1, low - 1, -1):
            if work.part[work.pool[slot]] != ASIDE - 1:
                continue
            # The last node that one search finds is far from the middle, so a search from there has narrow levels.
            count = _levels(graph, work, work.pool[slot], ASIDE - 1, ASIDE - 2)
            found = signed(work.levels[count])
            if found > 8 * LEAF:
                count = _levels(graph, work, work.queue[found - 1], ASIDE - 2, ASIDE)
            level = _separator(work.levels, count)
            begin, end = (signed(work.levels[level]), signed(work.levels[level + 1])) if found > LEAF else (0, found)
            held = _lay(work, 0, begin, place, held, True)
            held = _lay(work, end, found, place + begin, held, True)
            held = _lay(work, begin, end, place + found - (end - begin), held, False)
            place += found
