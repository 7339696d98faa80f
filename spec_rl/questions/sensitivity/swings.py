"""Each parameter moved alone."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key
from spec_rl.problem.naming import plain
from spec_rl.questions.sensitivity.study import Point, Study
from spec_rl.sources.formula.mentions import mentions
from spec_rl.sources.parameters import name_of

SHARE = 0.1
ENDS = np.array([0.025, 0.975])
MOST_ENTRIES = 20


class End(NamedTuple):
    at: float
    point: Point | None
    fault: str | None
    changes: dict[str, list[str]]
    """What is best instead, by place."""

    def to_dict(self) -> dict[str, Any]:
        figures = self.point.to_dict() if self.point else dict.fromkeys(("value", "measures", "policies"))
        figures["kept_loss"] = plain(self.point.kept_loss) if self.point else None
        return {"at": self.at, **figures, "decision_changes": bool(self.changes), "fault": self.fault}


class Swing(NamedTuple):
    name: str
    written: float
    has_range: bool
    low: End
    high: End
    swing: float
    """From the least to the greatest value that was found, the one as written included."""

    def to_dict(self) -> dict[str, Any]:
        figures = {"name": self.name, "written": self.written, "range": "95%" if self.has_range else "10%"}
        return {**figures, "low": self.low.to_dict(), "high": self.high.to_dict(), "swing": plain(self.swing)}


def swings(study: Study) -> tuple[list[Swing], dict[str, str]]:
    """Ranked; and why each of the other parameters was not moved."""
    ranges, skipped = _ranges(study)
    moves = {(path, side): at for path, ends in ranges.items() for side, at in enumerate(ends)}
    found = _tried(study, moves)
    # A count cannot be moved by a tenth.
    whole = {
        (path, side): (math.floor, math.ceil)[side](at)
        for (path, side), at in moves.items()
        if isinstance(found[path, side], Diagnostic) and type(study.numbers[path]) is int and at % 1
    }
    mended = {move: point for move, point in _tried(study, whole).items() if isinstance(point, Point)}
    found, moves = found | mended, moves | {move: whole[move] for move in mended}
    moved = []
    for path in ranges:
        if isinstance(fault := found[path, 0], Diagnostic) and fault.code == "unused-parameter":
            skipped[str(path[0])] = "the answer does not use it"
            continue
        low, high = (_end(study, moves[path, side], found[path, side]) for side in (0, 1))
        values = [one.value for one in (study.as_written, low.point, high.point) if one]
        swing = float(np.ptp(values)) if len(values) > 1 else math.nan
        moved.append(Swing(name_of(path), study.written(path), path in study.uncertain, low, high, swing))
    return sorted(moved, key=lambda one: -np.nan_to_num(one.swing, nan=np.inf)), skipped


def _ranges(study: Study) -> tuple[dict[Key, list[float]], dict[str, str]]:
    ranges, entries = {}, Counter(path[0] for path in study.numbers)
    skipped = {name: "it is a file or an array" for name in study.parameters if name not in entries}
    for path, given in study.numbers.items():
        if path in study.uncertain:
            ranges[path] = study.uncertain[path].quantile(ENDS).tolist()
        elif entries[path[0]] > MOST_ENTRIES:
            skipped[str(path[0])] = f"it has over {MOST_ENTRIES} entries"
        elif mentions({path: given}).keys() & study.parameters.keys():
            skipped[name_of(path)] = "it follows from others"
        elif written := study.written(path):
            ranges[path] = [float(f"{written + side * SHARE * abs(written):.12g}") for side in (-1, 1)]
        else:
            skipped[name_of(path)] = "it is 0"
    return ranges, skipped


def _tried(study: Study, moves: dict[tuple[Key, int], Any]) -> dict[tuple[Key, int], Point | Diagnostic]:
    keeping = study.base.optimized and study.base.choices.has_choices and not (study.constrained or study.base.log)
    points = [{path: at} for (path, _), at in moves.items()]
    return dict(zip(moves, list(study.run(points, "moves", keeping)))) if moves else {}


def _end(study: Study, at: float, found: Point | Diagnostic) -> End:
    if isinstance(found, Diagnostic):
        return End(at, None, found.message, {})
    return End(at, found, None, {place: found.best[place] for place in study.as_written.differs(found)})
