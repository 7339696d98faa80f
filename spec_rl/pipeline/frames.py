"""A result as a tidy table: a row for each state, and for each stage under a horizon."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from spec_rl.problem import Choices, Names, Result
from spec_rl.problem.arrays import Array
from spec_rl.problem.findings import Baseline, LogSummary
from spec_rl.sources.policies.columns import free_title


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed")


def frame_of(result: Result, choices: Choices, constants: dict[str, Any], sweep: Mapping[str, Any]) -> pl.DataFrame:
    values, choice = result.stages or (result.values[None], None if result.choice is None else result.choice[None])
    stage, state = np.divmod(np.arange(values.size), len(result.values))
    columns: dict[str, Any] = {"stage": stage} if result.stages else {}
    _add_names(columns, "state", choices.states, pl.Series(state))
    columns["value"] = values.ravel() + 0.0
    if choice is not None:
        pair = pl.Series(choice.ravel()).replace(-1, None)
        _add_names(columns, "action", choices.actions, pl.Series(choices.pair_action).gather(pair))
        if (log := result.finding(LogSummary)) and log.action_counts is not None:
            columns["count"] = pl.Series(log.action_counts).gather(pair)
    if result.intervals is not None:
        columns["low"], columns["high"] = result.intervals[state].T
    if result.visits is not None:
        columns["visits"] = result.visits[state]
    if (baseline := result.finding(Baseline)) and not result.stages:
        columns["baseline"] = baseline.values

    for key, value in sweep.items():
        constants[free_title(key, "sweep", columns)] = (
            json.dumps(value, default=str) if isinstance(value, list | dict) else value
        )
    return (
        pl.DataFrame(columns)
        .fill_nan(None)
        .select(*(pl.lit(value).alias(name) for name, value in constants.items()), pl.all())
    )


def _add_names(columns: dict[str, Any], role: str, names: Names, rows: pl.Series) -> None:
    """A column of names, and one for each of their variables."""
    columns[role] = _text(names).gather(rows)
    for variable, values in names.variables.items():
        columns[free_title(variable, role, columns)] = _series(values).gather(rows)


def _series(column: Array) -> pl.Series:
    return pl.Series(column.tolist(), dtype=pl.String) if column.dtype.kind in "OU" else pl.Series(column)


def _text(names: Names) -> pl.Series:
    """Numbers become text inside Polars, which is far quicker than a million Python strings."""
    columns = names.variables or {"": names.labels}
    if any(column.dtype.kind != "i" for column in columns.values()):
        return pl.Series(names.text, dtype=pl.String)
    parts = [
        pl.lit(f"{name}=" if name else "") + pl.lit(pl.Series(column)).cast(pl.String)
        for name, column in columns.items()
    ]
    return pl.select(pl.concat_str(parts, separator=",")).to_series()
