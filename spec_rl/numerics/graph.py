"""Which states can lead to which."""

from typing import NamedTuple

import numpy as np

from spec_rl.numerics.afterstates import with_afterstates
from spec_rl.numerics.components import Components, strong_components
from spec_rl.numerics.kernels import Kernel
from spec_rl.problem import Model
from spec_rl.problem.arrays import Flags, Ints, offsets, padded, per_run, read_only, rows_of, spread


class Graph(NamedTuple):
    """Node `n` leads to `neighbour[first[n]:first[n + 1]]`."""

    first: Ints
    neighbour: Ints

    @classmethod
    def of(cls, model: Model, allowed: Flags | None = None) -> "Graph":
        """States, joined by the outcomes of the allowed pairs. Rows that pairs share are further nodes."""
        if model.outcomes.row is not None:
            model = with_afterstates(model)
            allowed = None if allowed is None else padded(allowed, len(model.reward), True)
        if allowed is None:
            return cls(model.first_outcome[model.first_pair], model.successor)
        first_outcome = offsets(np.diff(model.first_outcome) * allowed)
        return cls(first_outcome[model.first_pair], model.successor[spread(allowed, model.first_outcome)])

    def reversed(self, size: int | None = None) -> "Graph":
        """Every edge turned round. `size` is the number of nodes that edges lead to, if they are of another kind."""
        size = len(self.first) - 1 if size is None else size
        turned = Graph(np.zeros(size + 2, np.int32), np.empty(len(self.neighbour), np.int32))
        _reverse.sized(3 * len(self.neighbour))(self.typed(), turned)
        return Graph(turned.first[:-1], turned.neighbour)

    def distances(self, sources: Flags) -> Ints:
        """The fewest edges from a source to each node, or -1."""
        distance = padded(sources, len(self.first) - 1, False).astype(np.int32) - 1
        _search.sized(len(self.neighbour) + 2 * len(sources))(self.typed(), distance, np.empty_like(distance))
        return distance[: len(sources)]

    def reaches(self, targets: Flags) -> Flags:
        """The nodes from which a target can be reached."""
        return self.reversed().distances(targets) >= 0 if targets.any() and not targets.all() else targets.copy()

    def components(self, sorted_already: bool = False) -> Components:
        return strong_components(*self.typed(), sorted_already)

    def closed_classes(self) -> Ints:
        """A label for the nodes of each component that no edge leaves, and -1 for the others."""
        label = self.components().label
        if not label.any():
            return label
        source, left = spread(label, self.first), np.zeros(len(label), bool)
        left[source[source != label.take(self.neighbour)]] = True
        return np.where(left.take(label), -1, label)

    def typed(self) -> "Graph":
        """One type for every graph, so that each loop is compiled once."""
        return Graph(*(read_only(array.astype(np.int32, copy=False).view(np.uint32)) for array in self))


@Kernel
def _reverse(graph: Graph, turned: Graph) -> None:
    for target in graph.neighbour:
        turned.first[target + 2] += 1
    for node in range(2, len(turned.first)):
        turned.first[node] += turned.first[node - 1]
    for node in range(len(graph.first) - 1):
        for edge in range(graph.first[node], graph.first[node + 1]):
            slot = graph.neighbour[edge] + 1
            turned.neighbour[turned.first[slot]] = node
            turned.first[slot] += 1


@Kernel
def _search(graph: Graph, distance: Ints, queue: Ints) -> None:
    head = tail = 0
    for node in range(len(distance)):
        if distance[node] == 0:
            queue[tail] = node
            tail += 1
    while head < tail < len(queue):
        node = queue[head]
        head += 1
        for edge in range(graph.first[node], graph.first[node + 1]):
            target = graph.neighbour[edge]
            if distance[target] < 0:
                distance[target] = distance[node] + 1
                queue[tail] = target
                tail += 1


def stays_put(model: Model, pairs: Ints) -> Flags:
    """Which of these pairs lead only back to their own state."""
    outcomes, state = model.outcomes, np.searchsorted(model.first_pair, pairs, "right") - 1
    staying: Flags = outcomes.successor[outcomes.first[outcomes.rows(pairs)]] == state
    likely = outcomes.of_pairs(pairs[staying]).unshared
    staying[staying] = ~per_run(np.logical_or, likely.successor != spread(state[staying], likely.first), likely.first)
    return staying


def endings(model: Model) -> Flags:
    """Terminal states, goals, and states that can only stay put for nothing."""
    ends, outcomes = model.terminal | model.goals, model.outcomes
    if model.reward.all():
        return ends
    firsts = outcomes.successor.take(
        outcomes.first.take(outcomes.rows(model.first_pair[:-1]), mode="clip"), mode="clip"
    )
    likely = np.flatnonzero(firsts == np.arange(len(ends), dtype=np.int32))
    pairs, first = rows_of(model.first_pair, likely)
    ends[likely] |= ~per_run(np.logical_or, (model.reward[pairs] != 0) | ~stays_put(model, pairs), first)
    return ends
