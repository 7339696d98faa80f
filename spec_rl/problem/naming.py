"""A result with names in place of indices."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from spec_rl.problem.arrays import Array, Floats, Ints
from spec_rl.problem.goals import best_paths, q_percent
from spec_rl.problem.model import Choices

if TYPE_CHECKING:
    from spec_rl.problem.result import Result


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


def number(value: float | None) -> float | None:
    return float(value) + 0.0 if value is not None and math.isfinite(value) else None


def verdict(difference: tuple[float, float] | None, less_is_better: bool) -> str:
    if difference is None or difference[0] <= 0 <= difference[1]:
        return "cannot tell"
    return "better" if (difference[1] < 0) == less_is_better else "worse"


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
    values, start_value, gain, loss, loss_interval = result.baseline
    figures = {"start_value": number(start_value), "gain": number(gain), "loss": number(loss)}
    judged = {"loss_interval": _interval(loss_interval), "verdict": result.off_policy and verdict(loss_interval, True)}
    return {"values": _by_state(result.choices, values), **figures, **judged}


def _log(result: Result) -> dict[str, Any] | None:
    if result.log is None:
        return None
    evidence, (observed, extrapolated, markov) = None, result.assumptions or (None, None, None)
    if result.off_policy is not None:
        figures = result.off_policy._asdict()
        words = {"basis": figures.pop("basis"), "verdict": result.verdict}
        interval = _interval(figures.pop("difference_interval"))
        evidence = {name: number(one) for name, one in figures.items()} | {"difference_interval": interval} | words
    return {
        **result.log,
        "action_counts": _by_pair(result.choices, result.counts),
        "observed_value": number(observed),
        "extrapolated_share": number(extrapolated),
        "markov": markov,
        "notes": list(result.notes),
        "off_policy": evidence,
    }
