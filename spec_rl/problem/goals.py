"""What a result says about reaching a model's goals."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from spec_rl.problem.arrays import Flags, Floats
from spec_rl.problem.model import Model

PATHS_PER_STATE = 5
PATH_STEPS = 2_000_000
"""Paths are listed until they hold this many states in all: their total can grow as the square of a model."""


def q_percent(q: Floats) -> Floats | None:
    """Q as a percentage of its largest entry."""
    largest = float(np.fmax.reduce(q, initial=0.0))
    return q / largest * 100 if largest > 0 else None


def best_paths(model: Model, best: Flags) -> dict[str, list[list[str]]]:
    """A few paths by the `best` pairs to a goal from each start, where the moves are certain."""
    moves = _certain_moves(model, best)
    names, stops = model.states.text, (model.goals | model.terminal).tolist()
    paths: dict[str, list[list[str]]] = {}
    steps = iter(range(PATH_STEPS))
    for state in np.flatnonzero(model.start).tolist():
        found = islice(_paths_from(state, moves, stops, steps), PATHS_PER_STATE)
        if named := [[names[visited] for visited in path] for path in found]:
            paths[names[state]] = named
    return paths


def _certain_moves(model: Model, best: Flags) -> list[list[int]]:
    """Where each state's best moves lead, among those from which an ending can be reached."""
    pairs = np.flatnonzero(best & (np.diff(model.first_outcome) == 1))
    edges = list(
        dict.fromkeys(zip(model.pair_state[pairs].tolist(), model.successor[model.first_outcome[pairs]].tolist()))
    )
    sources: dict[int, list[int]] = {}
    for state, successor in edges:
        sources.setdefault(successor, []).append(state)
    ending = np.flatnonzero(model.goals | model.terminal).tolist()
    for state in ending:
        ending.extend(sources.pop(state, ()))
    useful = set(ending)
    moves: list[list[int]] = [[] for _ in range(len(model.states))]
    for state, successor in edges:
        if successor in useful:
            moves[state].append(successor)
    return moves


def _paths_from(start: int, moves: list[list[int]], stops: list[bool], steps: Iterator[int]) -> Iterator[list[int]]:
    path = {start: iter(moves[start])}
    while path and next(steps, None) is not None:
        successor = next(path[next(reversed(path))], None)
        if successor is None:
            path.popitem()
        elif stops[successor]:
            yield [*path, successor]
        elif successor not in path:
            path[successor] = iter(moves[successor])
