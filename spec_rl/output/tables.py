"""Table files, whose format follows their suffix."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from spec_rl.diagnostics import Place, SpecError, error
from spec_rl.output.files import TABLES, write_whole
from spec_rl.pipeline.frames import named
from spec_rl.questions.columns import Columns
from spec_rl.sources.tables.guard import RUNS_AS_FORMULA

PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def require_table_name(path: Path, *others: str) -> Path:
    if path.suffix.lower() not in (suffixes := (*TABLES, *others)):
        raise SpecError(error("cannot-write", f"The name must end in {', '.join(suffixes)}.", Place(str(path))))
    return path


def frame_of(columns: Columns) -> pl.DataFrame:
    return pl.DataFrame(
        {title: named(one[0]).text.gather(one[1]) if isinstance(one, tuple) else one for title, one in columns.items()}
    )


def write_columns(columns: Columns, path: Path) -> None:
    write_whole(path, partial(write_frames, iter([frame_of(columns)]), path))


def write_frames(frames: Iterator[pl.DataFrame], path: Path, file: BinaryIO) -> None:
    """Batches of rows, all with the same columns."""
    (_write_csv if path.suffix.lower() == ".csv" else _write_parquet)(frames, file)


def _write_csv(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    """An apostrophe keeps a spreadsheet from running a name as a formula; reading the table back takes it off."""
    for batch, frame in enumerate(frames):
        guarded = frame.with_columns(
            _as_text(pl.nth(at)) for at, dtype in enumerate(frame.dtypes) if dtype == pl.String
        )
        guarded.columns = pl.DataFrame({"name": frame.columns}).select(_as_text(pl.col("name"))).to_series().to_list()
        guarded.write_csv(file, include_header=batch == 0)


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first = next(frames)
    try:
        register_io_source(lambda *_: chain([first], frames), schema=first.schema).sink_parquet(file)
    except pl.exceptions.ComputeError as failure:  # how Polars reports a full disk
        raise OSError(str(failure)) from None


def _as_text(column: pl.Expr) -> pl.Expr:
    runs = column.str.contains(f"^{RUNS_AS_FORMULA}") & ~column.str.contains(PLAIN_NUMBER)
    return pl.when(runs).then("'" + column).otherwise(column).name.keep()
