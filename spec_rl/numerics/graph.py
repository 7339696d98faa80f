"""Which states can lead to which."""

from typing import NamedTuple

import numpy as np

from spec_rl.numerics.bellman import Rows
from spec_rl.numerics.kernels import Kernel, signed
from spec_rl.problem import Model
from spec_rl.problem.arrays import Flags, Ints, offsets, owners, per_run, read_only, spread


class Graph(NamedTuple):
    """Node `n` leads to `neighbour[first[n]:first[n + 1]]`."""

    first: Ints
    neighbour: Ints

    @classmethod
    def of(cls, model: Model, allowed: Flags | None = None) -> "Graph":
        """States, joined by the outcomes of the allowed pairs."""
        if allowed is None:
            return cls(model.first_outcome[model.first_pair], model.successor)
        first_outcome = offsets(np.diff(model.first_outcome) * allowed)
        return cls(first_outcome[model.first_pair], model.successor[spread(allowed, model.first_outcome)])

    def reversed(self, size: int | None = None) -> "Graph":
        """Every edge turned round. `size` is the number of nodes that edges lead to, if they are of another kind."""
        size = len(self.first) - 1 if size is None else size
        turned = Graph(np.zeros(size + 2, np.int32), np.empty(len(self.neighbour), np.int32))
        _reverse.sized(3 * len(self.neighbour))(self._typed(), turned)
        return Graph(turned.first[:-1], turned.neighbour)

    def distances(self, sources: Flags) -> Ints:
        """The fewest edges from a source to each node, or -1."""
        distance = sources.astype(np.int32) - 1
        _search.sized(len(self.neighbour) + 2 * len(sources))(self._typed(), distance, np.empty_like(distance))
        return distance

    def reaches(self, targets: Flags) -> Flags:
        """The nodes from which a target can be reached."""
        return self.reversed().distances(targets) >= 0 if targets.any() and not targets.all() else targets.copy()

    def components(self) -> Ints:
        """A label that nodes share when each can reach the other."""
        from scipy.sparse import csgraph, csr_array

        size = len(self.first) - 1
        matrix = csr_array((np.ones(len(self.neighbour), bool), self.neighbour, self.first), (size, size), copy=True)
        matrix.sum_duplicates()
        return csgraph.connected_components(matrix, connection="strong")[1]

    def closed_classes(self) -> Ints:
        """A label for the nodes of each component that no edge leaves, and -1 for the others."""
        label = self.components()
        leaving = spread(label, self.first) != label[self.neighbour]
        return np.where(np.isin(label, spread(label, self.first)[leaving]), -1, label)

    def _typed(self) -> "Graph":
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


def stays_put(model: Model) -> Flags:
    """The pairs that lead only back to their own state."""
    pairs: Flags = model.successor[model.first_outcome[:-1]] == model.pair_state
    if (pairs & (np.diff(model.first_outcome) > 1)).any():
        pairs &= ~per_run(
            np.logical_or, model.successor != spread(model.pair_state, model.first_outcome), model.first_outcome
        )
    return pairs


def endings(model: Model) -> Flags:
    """Terminal states, goals, and states that can only stay put for nothing."""
    ends = model.terminal | model.goals
    _mark_resting.sized(4 * len(ends))(Rows.of(model), ends)
    return ends


@Kernel
def _mark_resting(rows: Rows, ends: Flags) -> None:
    for state in range(len(ends)):
        outcome = signed(rows.first_outcome[rows.first_pair[state]])
        last = signed(rows.first_outcome[rows.first_pair[state + 1]])
        while outcome < last and rows.successor[outcome] == state:
            outcome += 1
        if outcome == last:
            pays = False
            for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
                pays |= rows.reward[pair] != 0
            ends[state] |= not pays


def end_components(model: Model, allowed: Flags) -> tuple[Ints, Flags]:
    """Where allowed pairs can keep the process for ever: a label for each state (or -1), and the pairs that stay."""
    waiting = allowed & stays_put(model)
    inside = allowed & ~waiting
    label: Ints = np.arange(len(model.states))
    if inside.any():
        arrivals = Graph(model.first_outcome, model.successor).reversed(len(label))._typed()
        queue, work = np.empty(len(label), np.int32), 2 * len(model.successor)
        while True:
            left = np.bincount(model.pair_state[inside], minlength=len(label))
            _drop_dead_ends.sized(work)(arrivals, model.pair_state, inside, left, queue)
            label = Graph.of(model, inside).components() if inside.any() else np.arange(len(label))
            crossing = label[model.successor] != spread(label[model.pair_state], model.first_outcome)
            leaving = owners(model.first_outcome)[crossing]
            if not inside[leaving].any():
                break
            inside[leaving] = False
    inside |= waiting
    return np.where(per_run(np.logical_or, inside, model.first_pair), label, -1), inside


@Kernel
def _drop_dead_ends(arrivals: Graph, pair_state: Ints, inside: Flags, left: Ints, queue: Ints) -> None:
    """Drop every pair that may lead to a state with none left, so that a long chain goes in one round."""
    tail = 0
    for state in range(len(left)):
        if left[state] == 0:
            queue[tail] = state
            tail += 1
    while tail:
        tail -= 1
        state = queue[tail]
        for edge in range(arrivals.first[state], arrivals.first[state + 1]):
            pair = arrivals.neighbour[edge]
            if inside[pair]:
                inside[pair] = False
                left[pair_state[pair]] -= 1
                if left[pair_state[pair]] == 0:
                    queue[tail] = pair_state[pair]
                    tail += 1
