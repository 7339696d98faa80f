"""Nested dissection (George, 1973): an order in which eliminating a lattice-like chain fills in little."""

import math
from typing import NamedTuple

import numpy as np

from spec_rl.numerics.graph import Graph
from spec_rl.numerics.kernels import Kernel, signed
from spec_rl.problem.arrays import Flags, Ints

LEAF = 16


class Work(NamedTuple):
    order: Ints
    starts: Flags
    """The places at which a group begins."""
    mark: Ints
    """1 in the part that is being split, and more once a search has been there."""
    waiting: Ints
    """Two entries for each part still to be split: its first place, and the one after its last."""
    pool: Ints
    queue: Ints
    levels: Ints
    """The offsets in the queue of the nodes at each distance."""


def dissected(graph: Graph) -> tuple[Ints, Ints]:
    """An undirected graph's nodes in order, and the offsets of their groups. A group follows the parts it separates."""
    size = len(graph.first) - 1
    hub = np.diff(graph.first) > 20 + 3 * size**0.5  # which would put every node near every other
    order = np.append(np.flatnonzero(~hub), np.flatnonzero(hub)).astype(np.uint32)
    rest, starts = size - int(hub.sum()), np.zeros(size + 1, bool)
    starts[[0, rest, size]] = True
    scratch = (np.empty(size + 2, kind) for kind in (np.int32, np.uint32, np.uint32, np.int32))
    work = Work(order, starts, np.zeros(size, np.int8), *scratch)
    _dissect.sized(20 * len(graph.neighbour))(graph, rest, work)
    return order, np.flatnonzero(starts)


def _search(graph: Graph, work: Work, root: int, mark: int) -> int:
    """Queue what the root reaches among nodes with its mark, raising theirs. Returns the number of levels."""
    work.queue[0], work.mark[root] = root, mark + 1
    count = head = work.levels[0] = 0
    tail = 1
    while head < tail:
        count += 1
        work.levels[count] = end = tail
        for slot in range(head, end):
            for edge in range(graph.first[work.queue[slot]], graph.first[work.queue[slot] + 1]):
                other = graph.neighbour[edge]
                if work.mark[other] == mark:
                    work.mark[other], work.queue[tail] = mark + 1, other
                    tail += 1
        head = end
    return count


@Kernel
def _dissect(graph: Graph, size: int, work: Work) -> None:
    order, starts, mark, waiting, pool, queue, levels = work
    waiting[0], waiting[1], held = 0, size, 2
    while held:
        held -= 2
        place = low = signed(waiting[held])
        high = signed(waiting[held + 1])
        for slot in range(low, high):
            pool[slot], mark[order[slot]] = order[slot], 1
        for slot in range(high - 1, low - 1, -1):
            root = signed(pool[slot])
            if mark[root] != 1:
                continue
            # The last node that one search finds is far from the middle, so a search from there has narrow levels.
            for search in range(1, 3 if high - low > 8 * LEAF else 2):
                count = _search(graph, work, root, search)
                found = signed(levels[count])
                root = signed(queue[found - 1])
            # The separator is the level that is smallest for how evenly it splits the rest, or else the middle one.
            begin, end, least = 0, found, math.inf
            for level in range(count if found > LEAF else 0):
                before, upto = signed(levels[level]), signed(levels[level + 1])
                cost = (upto - before) / ((before + 1.0) * (found - upto + 1))
                even = 5 * before > found and 5 * upto < 4 * found
                if (even and cost < least) or (least == math.inf and 2 * before < found):
                    begin, end, least = before, upto, cost if even else least
            for first, last, separates in ((0, begin, 0), (end, found, 0), (begin, end, 1)):
                starts[place], waiting[held], waiting[held + 1] = True, place, place + last - first
                held += 2 * (last - first > LEAF and not separates)
                for queued in range(first, last):
                    order[place], mark[queue[queued]] = queue[queued], 0
                    place += 1
