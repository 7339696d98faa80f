"""Results as a table file."""

from collections.abc import Sequence
from itertools import chain
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from spec_rl.pipeline.solution import Solution, Solutions

RUNS_AS_FORMULA = r"^\s*[=+\-@\t\r]"
PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_csv(results: Sequence[Solution], file: BinaryIO) -> None:
    """An apostrophe keeps a spreadsheet from running a name as a formula; reading a policy back takes it off."""
    for batch, frame in enumerate(Solutions(results).frames()):
        guarded = frame.with_columns(
            _as_text(pl.nth(at)) for at, dtype in enumerate(frame.dtypes) if dtype == pl.String
        )
        guarded.columns = pl.DataFrame({"name": frame.columns}).select(_as_text(pl.col("name"))).to_series().to_list()
        guarded.write_csv(file, include_header=batch == 0)


def write_parquet(results: Sequence[Solution], file: BinaryIO) -> None:
    frames = Solutions(results).frames()
    first = next(frames)
    try:
        register_io_source(lambda *_: chain([first], frames), schema=first.schema).sink_parquet(file)
    except pl.exceptions.ComputeError as failure:  # how Polars reports a full disk
        raise OSError(str(failure)) from None


def _as_text(column: pl.Expr) -> pl.Expr:
    runs = column.str.contains(RUNS_AS_FORMULA) & ~column.str.contains(PLAIN_NUMBER)
    return pl.when(runs).then("'" + column).otherwise(column).name.keep()
