"""Strongly connected components, by Tarjan's search in Pearce's (2016) form."""

from typing import NamedTuple

import numpy as np

from spec_rl.numerics.kernels import Kernel, signed
from spec_rl.problem.arrays import Ints, owners

PLACED = 2**31 - 1


class Components(NamedTuple):
    """Component `c` has the nodes `order[first[c]:first[c + 1]]`, and leads only to itself and to earlier ones.

    Within it, nodes stand in depth-first post-order, so that all but a few edges lead to an earlier node.
    """

    order: Ints
    first: Ints
    place: Ints
    """Where each node stands in `order`."""

    @property
    def label(self) -> Ints:
        return owners(self.first)[self.place]


class Search(NamedTuple):
    earliest: Ints
    """0 until a node is met; then the earliest open node that it is known to reach; then `PLACED`."""
    path: Ints
    """Three entries for each open node: itself, its next edge, and when it was met."""
    waiting: Ints
    """Finished nodes whose component is still open."""


def strong_components(first: Ints, neighbour: Ints, sorted_already: bool) -> Components:
    """The search is quickest if it begins where edges lead. That is usually the last node, unless they are sorted."""
    size = len(first) - 1
    found = Components(np.empty(size, np.uint32), np.empty(size + 1, np.int32), np.empty(size, np.uint32))
    search = Search(np.zeros(size, np.uint32), np.empty(3 * size, np.uint32), np.empty(size, np.uint32))
    count = _search.sized(2 * len(neighbour) + 10 * size)(first, neighbour, sorted_already, search, found)
    return found._replace(first=found.first[: count + 1])


@Kernel
def _search(first: Ints, neighbour: Ints, forward: bool, search: Search, found: Components) -> int:
    earliest, path, waiting = search
    clock = held = placed = count = found.first[0] = 0
    for turn in range(len(earliest)):
        root = turn if forward else len(earliest) - 1 - turn
        if earliest[root]:
            continue
        clock += 1
        node, edge, met, depth = root, signed(first[root]), clock, 0
        earliest[node] = low = met
        while True:
            last = signed(first[node + 1])
            while edge < last and earliest[neighbour[edge]]:
                low = min(low, signed(earliest[neighbour[edge]]))
                edge += 1
            earliest[node] = low
            if edge < last:
                path[depth], path[depth + 1], path[depth + 2] = node, edge, met
                clock, depth, node = clock + 1, depth + 3, signed(neighbour[edge])
                edge, met = signed(first[node]), clock
                earliest[node] = low = met
                continue
            waiting[held] = node
            held += 1
            if low == met:
                bottom = held - 1
                while bottom and earliest[waiting[bottom - 1]] >= met:
                    bottom -= 1
                for slot in range(bottom, held):
                    member = waiting[slot]
                    found.order[placed], found.place[member], earliest[member] = member, placed, PLACED
                    placed += 1
                held, count = bottom, count + 1
                found.first[count] = placed
            if not depth:
                break
            depth -= 3
            node, edge, met = signed(path[depth]), signed(path[depth + 1]), signed(path[depth + 2])
            low = signed(earliest[node])
    return count
