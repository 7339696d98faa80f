"""Where a process can stay for ever, and where it cannot help doing so."""

import numpy as np

from spec_rl.numerics.graph import Graph, stays_put
from spec_rl.numerics.kernels import Kernel
from spec_rl.problem import Model
from spec_rl.problem.arrays import Flags, Ints, per_run, read_only, spread


def end_components(model: Model, allowed: Flags) -> tuple[Ints, Flags]:
    """Where allowed pairs can keep the process for ever: a label for each state (or -1), and the pairs that stay."""
    waiting = allowed.copy()
    waiting[allowed] = stays_put(model, np.flatnonzero(allowed))
    inside, size = allowed & ~waiting, len(model.states)
    label: Ints = np.arange(size)
    if inside.any():
        arrivals = Graph(model.first_outcome, model.successor).reversed(size)
        while True:
            _drop_dead_ends(arrivals, model.pair_state, inside, np.ones(size, bool))
            label = Graph.of(model, inside).components().label[:size] if inside.any() else np.arange(size)
            leaving = may_leave(model, label)
            if not inside[leaving].any():
                break
            inside[leaving] = False
    inside |= waiting
    return np.where(per_run(np.logical_or, inside, model.first_pair), label, -1), inside


def may_leave(model: Model, label: Ints) -> Flags:
    """The pairs that can lead to a state with another label."""
    crossing = label[model.successor] != spread(label[model.pair_state], model.first_outcome)
    return per_run(np.logical_or, crossing, model.first_outcome)


def surely_ending(model: Model, label: Ints, inside: Flags) -> Flags:
    """The states from which some policy is sure to reach a terminal one, given all the model's end components.

    With each component taken as one state, nothing loops but a state with no way out.
    """
    size = len(label)
    group = np.where(label < 0, np.arange(size), size + label)
    loops = np.bincount(group[label >= 0], minlength=group.max() + 1) > 0
    arrivals = Graph(model.first_outcome, group[model.successor]).reversed(len(loops))
    left = _drop_dead_ends(arrivals, group[model.pair_state], ~inside, loops)
    ending: Flags = model.terminal | (left[group] > 0)
    return ending


def _drop_dead_ends(arrivals: Graph, owner: Ints, kept: Flags, mortal: Flags) -> Ints:
    """Drop each pair that may lead to a node with none left, and return how many each node keeps.

    Of the nodes that have none to begin with, only the `mortal` count.
    """
    left = np.bincount(owner[kept], minlength=len(mortal))
    queue, dead = np.empty(len(left), np.int32), np.flatnonzero(mortal & (left == 0))
    queue[: len(dead)] = dead
    _drop.sized(2 * len(arrivals.neighbour))(arrivals, read_only(owner.astype(np.int32)), kept, left, queue, len(dead))
    return left


@Kernel
def _drop(arrivals: Graph, owner: Ints, kept: Flags, left: Ints, queue: Ints, tail: int) -> None:
    while tail:
        tail -= 1
        node = queue[tail]
        for edge in range(arrivals.first[node], arrivals.first[node + 1]):
            pair = arrivals.neighbour[edge]
            if kept[pair]:
                kept[pair] = False
                left[owner[pair]] -= 1
                if left[owner[pair]] == 0:
                    queue[tail] = owner[pair]
                    tail += 1
