"""Checks on what an algorithm returns, so that nonsense is blamed on its plugin and never shown."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np

from spec_rl.extension.registry import require_diagnostics
from spec_rl.problem import Average, FiniteHorizon, Model, Problem, Result, Stages, TraceLine, Undiscounted
from spec_rl.problem.arrays import Array, Ints
from spec_rl.problem.findings import Finding, FindingContext


def verified(result: Any, problem: Problem) -> Result:
    """The result with its arrays as NumPy's, or a `ValueError` that says what is wrong with it."""
    _require(isinstance(result, Result), f"it returned {type(result).__name__}, not a `spec_rl.Result`")
    choices, criterion = problem.choices, problem.optimality
    states, pairs = len(choices.states), len(choices.pair_action)
    shapes: dict[str, tuple[type, *tuple[int, ...]]] = {
        "values": (float, states),
        "error_bounds": (float, states),
        "gains": (float, states),
        "q": (float, pairs),
        "intervals": (float, states, 2),
        "choice": (int, states),
        "visits": (int, states),
        "eligible": (bool, pairs),
    }
    _require(result.values is not None, "`values` is missing")
    checked: Result = replace(
        result, **{name: _array(name, getattr(result, name), *shape) for name, shape in shapes.items()}
    )
    if isinstance(problem.source, Model) and not (isinstance(criterion, Undiscounted) or problem.source.staged):
        _require(not np.isnan(checked.values).any(), "`values` holds NaN, although the model is known")
    if not isinstance(criterion, Average):
        _require(not checked.values[problem.source.terminal].any(), "a terminal state's value is not 0")
    if checked.choice is not None:
        _require_legal(checked.choice, choices.first_pair)
    for name, kind, words in (("stages", FiniteHorizon, "a horizon"), ("gain", Average, "the average criterion")):
        is_given, is_due = getattr(result, name) is not None, isinstance(criterion, kind)
        _require(
            is_given == is_due, f"`{name}` {'goes only with' if is_given else 'is missing, and is due under'} {words}"
        )
    if result.stages is not None:
        _require(isinstance(result.stages, Stages), "`stages` is not a `spec_rl.Stages`")
        _require(np.shape(result.stages.values) == (problem.horizon, states), "`stages` has the wrong shape")
    bound = result.error_bound
    _require(bound is None or 0 <= bound < math.inf, f"`error_bound` is {bound}")
    _require(result.start_interval is None or len(result.start_interval) == 2, "`start_interval` needs two ends")
    _require(
        all(isinstance(line, TraceLine) and str(line) for line in result.trace or ()), "`trace` needs `TraceLine`s"
    )
    for finding in result.findings:
        _require_finding(finding, FindingContext(choices, criterion, math.nan))
    require_diagnostics(list(result.diagnostics))
    figures = {name: getattr(result, name) for name in ("error_bound", "gain", "start_value")}
    numbers: dict[str, Any] = {name: float(figure) for name, figure in figures.items() if figure is not None}
    return replace(checked, **numbers)


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _array(name: str, given: Any, kind: type, *shape: int) -> Array | None:
    if given is None:
        return None
    array: Array = np.asarray(given, float if kind is float else None)
    _require(array.shape == shape, f"`{name}` has the shape {array.shape}, not {shape}")
    _require(
        kind is float or array.dtype.kind in ("b" if kind is bool else "iu"), f"`{name}` must hold {kind.__name__}s"
    )
    _require(kind is not float or not np.isinf(array).any(), f"`{name}` is infinite somewhere")
    return array


def _require_finding(finding: Any, context: FindingContext) -> None:
    """It is shown much later, so it is tried out now, while its plugin can be blamed."""
    _require(isinstance(finding, Finding), "`findings` needs `spec_rl.Finding`s")
    lines = finding.negated().summary(context)
    _require(
        not isinstance(lines, str) and all(isinstance(line, str) for line in lines),
        "a summary must yield its sentences",
    )
    json.dumps(finding.to_dict(context), allow_nan=False)


def _require_legal(choice: Ints, first_pair: Ints) -> None:
    legal = (choice == -1) | ((first_pair[:-1] <= choice) & (choice < first_pair[1:]))
    _require(legal.all(), f"`choice` gives state {np.argmin(legal)} a pair that is not one of its own")
