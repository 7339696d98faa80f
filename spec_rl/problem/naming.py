"""A result with names in place of indices."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from spec_rl.problem.arrays import Array, Flags, Floats, Ints
from spec_rl.problem.model import Choices, Model

if TYPE_CHECKING:
    from spec_rl.problem.result import Result

PATHS_PER_STATE = 5
PATH_STEPS = 2_000_000
"""Paths are listed until they hold this many states in all: their total can grow as the square of a model."""
NOTEBOOK_ROWS = 30


def to_dict(result: Result) -> dict[str, Any]:
    choices, grade, curve = result.choices, result.grade, result.curve
    return {
        "spec": result.spec,
        "algorithm": result.algorithm,
        "options": dict(result.options),
        "sweep": result.sweep and dict(result.sweep),
        "values": _by_state(choices, result.values),
        "q": _by_pair(choices, result.q),
        "policy": _policy(choices, result.choice, result.values),
        "best_actions": _best_actions(result),
        "q_percent": _by_pair(choices, q_percent(result)),
        "paths": best_paths(result),
        "start_value": number(result.start_value),
        "start_interval": _interval(result.start_interval),
        "gain": number(result.gain),
        "stages": _stages(result),
        "error_bound": result.error_bound,
        "intervals": None
        if result.intervals is None
        else dict(zip(choices.states, map(_interval, result.intervals.tolist()))),
        "visits": _by_state(choices, result.visits),
        "grade": grade and {"value_error": number(grade.value_error), "policy_loss": number(grade.policy_loss)},
        "curve": curve
        and {"steps": _known(curve.steps), "reward": _known(curve.reward), "start_value": _known(curve.start_value)},
        "baseline": _baseline(result),
        "log": _log(result),
        "trace": None if result.trace is None else [line.to_dict() for line in result.trace],
    }


def q_percent(result: Result) -> Floats | None:
    """Q as a percentage of its largest entry, for a model with goals."""
    if result.q is None or not (isinstance(result.choices, Model) and result.choices.goals.any()):
        return None
    largest = float(np.fmax.reduce(result.q, initial=0.0))
    return result.q / largest * 100 if largest > 0 else None


def best_paths(result: Result) -> dict[str, list[list[str]]] | None:
    """A few best paths to a goal from each start, where the moves are certain."""
    model, best = result.choices, result.best
    if best is None or result.stages or not (isinstance(model, Model) and model.goals.any()):
        return None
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


def number(value: float | None) -> float | None:
    return float(value) + 0.0 if value is not None and math.isfinite(value) else None


def _interval(ends: Any) -> list[float] | None:
    return None if ends is None or math.isnan(ends[0]) else [float(ends[0]), float(ends[1])]


def _known(array: Array) -> list[Any]:
    entries: list[Any] = (array + 0).tolist()
    for unknown in np.flatnonzero(~np.isfinite(array)).tolist():
        entries[unknown] = None
    return entries


def _by_state(choices: Choices, array: Array | None) -> dict[str, Any] | None:
    return None if array is None else dict(zip(choices.states, _known(array)))


def _action_names(choices: Choices) -> list[str]:
    names: list[str] = np.array(choices.actions.text, object)[choices.pair_action].tolist()
    return names


def _by_pair(choices: Choices, array: Array | None) -> dict[str, dict[str, Any]] | None:
    if array is None:
        return None
    actions, entries = _action_names(choices), _known(array)
    runs = zip(choices.states, pairwise(choices.first_pair.tolist()))
    return {state: dict(zip(actions[low:high], entries[low:high])) for state, (low, high) in runs if high > low}


def _policy(choices: Choices, choice: Ints | None, values: Floats) -> dict[str, str | None] | None:
    """Terminal states are left out, and a state with nothing to recommend is null."""
    if choice is None:
        return None
    actions = np.array([*choices.actions, None], object)[np.append(choices.pair_action, -1)[choice]]
    listed = ((choice >= 0) | np.isnan(values)).tolist()
    return {state: action for state, action, keep in zip(choices.states, actions.tolist(), listed) if keep}


def _best_actions(result: Result) -> dict[str, list[str]] | None:
    if result.best is None:
        return None
    choices, pairs = result.choices, np.flatnonzero(result.best)
    states, actions = choices.states.text, choices.actions.text
    best: dict[str, list[str]] = {}
    for state, action in zip(choices.pair_state[pairs].tolist(), choices.pair_action[pairs].tolist()):
        best.setdefault(states[state], []).append(actions[action])
    return best


def _stages(result: Result) -> list[dict[str, Any]] | None:
    if result.stages is None:
        return None
    values, choice = result.stages
    return [
        {
            "values": _by_state(result.choices, row),
            "policy": None if choice is None else _policy(result.choices, choice[stage], row),
        }
        for stage, row in enumerate(values)
    ]


def _baseline(result: Result) -> dict[str, Any] | None:
    if result.baseline is None:
        return None
    values, start_value, gain, loss = result.baseline
    figures = {"start_value": number(start_value), "gain": number(gain), "loss": number(loss)}
    return {"values": _by_state(result.choices, values), **figures}


def _log(result: Result) -> dict[str, Any] | None:
    if result.log is None:
        return None
    evidence = None
    if result.off_policy is not None:
        figures = result.off_policy._asdict()
        interval = _interval(figures.pop("difference_interval"))
        evidence = {name: number(figure) for name, figure in figures.items()} | {"difference_interval": interval}
    return {**result.log, "action_counts": _by_pair(result.choices, result.counts), "off_policy": evidence}


def to_html(result: Result) -> str:
    from html import escape

    def figure(value: float) -> str:
        return "unknown" if math.isnan(value) else f"{value:.6g}"

    shown = range(min(len(result.values), NOTEBOOK_ROWS))
    columns = {"state": result.states[: len(shown)].text, "value": [figure(result.values[state]) for state in shown]}
    if result.intervals is not None:
        columns["interval"] = [" to ".join(dict.fromkeys(map(figure, result.intervals[state]))) for state in shown]
    if result.choice is not None:
        columns["action"] = [
            result.choices.action_of(pair) if pair >= 0 else "" for pair in result.choice[: len(shown)]
        ]
    caption = result.algorithm + (
        f": {len(shown)} of {len(result.values):,} states" if len(shown) < len(result.values) else ""
    )
    header = "".join(f"<th>{name}</th>" for name in columns)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in zip(*columns.values()))
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption><tr>{header}</tr>{rows}</table>'
