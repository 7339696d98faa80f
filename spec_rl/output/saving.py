"""`--output`: the format follows the file's suffix."""

from functools import partial
from pathlib import Path

from spec_rl.diagnostics import Place, SpecError, error
from spec_rl.output import json
from spec_rl.output.files import TABLES, write_whole
from spec_rl.pipeline.batch import Report
from spec_rl.pipeline.solution import Solutions

SUFFIXES = (".json", *TABLES)


def save(report: Report, path: Path) -> None:
    if path.suffix.lower() == ".json":
        write_whole(path, lambda file: file.writelines(block.encode() + b"\n" for block in json.render(report)))
        return
    from spec_rl.output.tables import write_frames

    write_whole(path, partial(write_frames, Solutions(report.results).frames(), path))


def save_curves(report: Report, path: Path) -> None:
    from spec_rl.output.tables import write_frames

    if (curves := Solutions(report.results).curves()) is None:
        message = "There are no curves: they need a learner that plays its own episodes, not a log's or a replay's."
        raise SpecError(error("unsupported", message, Place(str(path))))
    write_whole(path, partial(write_frames, iter([curves]), path))
