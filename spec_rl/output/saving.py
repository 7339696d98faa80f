"""`--output`: the format follows the file's suffix."""

from functools import partial
from pathlib import Path

from spec_rl.output import json
from spec_rl.output.files import write_whole
from spec_rl.pipeline.batch import Report

SUFFIXES = (".json", ".csv", ".parquet")


def save(report: Report, path: Path) -> None:
    if path.suffix.lower() == ".json":
        write_whole(path, lambda file: file.writelines(block.encode() + b"\n" for block in json.render(report)))
        return
    from spec_rl.output import tables

    write_whole(
        path, partial(tables.write_csv if path.suffix.lower() == ".csv" else tables.write_parquet, report.results)
    )
