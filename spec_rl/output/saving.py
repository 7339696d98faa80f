"""`--output`: the format follows the file's suffix."""

from functools import partial
from pathlib import Path

from spec_rl.output import json
from spec_rl.output.files import write_whole
from spec_rl.pipeline.batch import Report
from spec_rl.pipeline.solution import Solutions

SUFFIXES = (".json", ".csv", ".parquet")


def save(report: Report, path: Path) -> None:
    if path.suffix.lower() == ".json":
        write_whole(path, lambda file: file.writelines(block.encode() + b"\n" for block in json.render(report)))
        return
    from spec_rl.output.tables import write_frames

    write_whole(path, partial(write_frames, Solutions(report.results).frames(), path))
