"""Results as one tidy table: a row for each state of each result, and of each stage under a horizon."""

import json
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from spec_rl.problem import Names, Result
from spec_rl.problem.arrays import Array
from spec_rl.run.sweeps import labels

RESERVED = {
    "spec",
    "algorithm",
    "stage",
    "state",
    "value",
    "action",
    "low",
    "high",
    "visits",
    "count",
    "probability",
    "baseline",
}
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
    by_state = {"state": _text(result.states)}
    by_state |= {
        f"state.{name}" if name.casefold() in RESERVED else name: _series(column)
        for name, column in result.states.variables.items()
    }
    figures: dict[str, Any] = {"value": values.ravel()}
    if choice is not None:
        action = _series(np.append(result.choices.pair_action, -1)[choice.ravel()]).replace(-1, None)
        figures["action"] = _text(result.choices.actions).gather(action)
        for name, column in result.choices.actions.variables.items():
            figures[f"action.{name}" if name.casefold() in RESERVED or name in by_state else name] = _series(
                column
            ).gather(action)
        if result.counts is not None:
            figures["count"] = _series(np.append(result.counts, -1)[choice.ravel()]).replace(-1, None)
    once = {} if result.intervals is None else {"low": result.intervals[:, 0], "high": result.intervals[:, 1]}
    once |= {} if result.visits is None else {"visits": result.visits}
    once |= {} if result.baseline is None or result.stages else {"baseline": result.baseline.values}

    stage, state = np.divmod(np.arange(values.size), len(result.values))
    frame = pl.DataFrame(
        {
            **({"stage": stage} if result.stages else {}),
            **{name: column.gather(state) for name, column in by_state.items()},
            **figures,
            **{name: column[state] for name, column in once.items()},
        }
    )
    point = {
        key: json.dumps(value, default=str) if isinstance(value, list | dict) else value
        for key, value in (result.sweep or {}).items()
    }
    spec = {"spec": (result.spec or "").encode(errors="replace").decode()} if with_spec else {}
    constants = {**spec, "algorithm": label} | {
        f"sweep.{key}" if key in [*frame.columns, *RESERVED] else key: value for key, value in point.items()
    }
    return frame.fill_nan(None).select(*(pl.lit(value).alias(name) for name, value in constants.items()), pl.all())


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
