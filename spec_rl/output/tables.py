"""Results as one tidy table: a row for each state of each result, and of each stage under a horizon."""

import json
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from spec_rl.pipeline.sweeps import labels
from spec_rl.problem import Names, Result
from spec_rl.problem.arrays import Array
from spec_rl.sources.policies.columns import free_title

RUNS_AS_FORMULA = r"^\s*[=+\-@\t\r]"
PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_csv(results: Sequence[Result], file: BinaryIO) -> None:
    """An apostrophe keeps a spreadsheet from running a name as a formula; reading a policy back takes it off."""
    frame = tidy(results)
    guarded = frame.with_columns(_as_text(pl.nth(at)) for at, dtype in enumerate(frame.dtypes) if dtype == pl.String)
    guarded.columns = pl.DataFrame({"name": frame.columns}).select(_as_text(pl.col("name"))).to_series().to_list()
    guarded.write_csv(file)


def write_parquet(results: Sequence[Result], file: BinaryIO) -> None:
    try:
        tidy(results).write_parquet(file)
    except pl.exceptions.ComputeError as failure:  # how Polars reports a full disk
        raise OSError(str(failure)) from None


def tidy(results: Sequence[Result]) -> pl.DataFrame:
    several = len({result.spec for result in results}) > 1
    frames = [_frame(result, label, several) for result, label in zip(results, labels(results))]
    return pl.concat(frames, how="diagonal_relaxed")


def _as_text(column: pl.Expr) -> pl.Expr:
    runs = column.str.contains(RUNS_AS_FORMULA) & ~column.str.contains(PLAIN_NUMBER)
    return pl.when(runs).then("'" + column).otherwise(column).name.keep()


def _frame(result: Result, label: str, with_spec: bool) -> pl.DataFrame:
    values, choice = result.stages or (result.values[None], None if result.choice is None else result.choice[None])
    stage, state = np.divmod(np.arange(values.size), len(result.values))
    columns: dict[str, Any] = {"stage": stage} if result.stages else {}
    _add_names(columns, "state", result.states, pl.Series(state))
    columns["value"] = values.ravel() + 0.0
    if choice is not None:
        pair = pl.Series(choice.ravel()).replace(-1, None)
        _add_names(columns, "action", result.choices.actions, pl.Series(result.choices.pair_action).gather(pair))
        if result.counts is not None:
            columns["count"] = pl.Series(result.counts).gather(pair)
    if result.intervals is not None:
        columns["low"], columns["high"] = result.intervals[state].T
    if result.visits is not None:
        columns["visits"] = result.visits[state]
    if result.baseline is not None and not result.stages:
        columns["baseline"] = result.baseline.values

    constants = {"spec": (result.spec or "").encode(errors="replace").decode()} if with_spec else {}
    constants["algorithm"] = label
    if result.verdict:
        constants["verdict"] = result.verdict
    for key, value in (result.sweep or {}).items():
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
