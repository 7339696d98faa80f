"""The values of one parameter at which the decision changes."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, Place, SpecError, error, quoted, suggestion
from spec_rl.questions.sensitivity.study import NAMED, Point, Study
from spec_rl.sources.parameters import name_of

STRETCHES = 16
"""A change that is undone within one of these is missed."""
PRECISION = 1e-8
MOST_CHANGES = 10


class Change(NamedTuple):
    at: float
    """For a whole number, the first with the new decision."""
    state: str | None
    """Nothing for a change of the best named policy."""
    before: list[str]
    after: list[str]
    value: float


class BreakEven(NamedTuple):
    parameter: str
    low: float
    high: float
    changes: list[Change]
    complete: bool

    @property
    def at(self) -> float:
        return self.changes[0].at

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"at": self.at, "changes": [one._asdict() for one in self.changes]}


def parse_span(text: str) -> tuple[str, float, float]:
    name, _, ends = text.partition("=")
    try:
        low, high = map(float, ends.split(".."))
    except ValueError:
        message = f"A break-even range is written like price=0..100, not {quoted(text)}."
        raise SpecError(error("invalid-value", message, Place(None))) from None
    return name.strip(), low, high


def break_even(study: Study, name: str, low: float, high: float) -> BreakEven:
    paths = {name_of(path): path for path in study.numbers}
    if (path := paths.get(name.removeprefix("parameters."))) is None:
        message = f"{quoted(name)} is not a number in [parameters].{suggestion(name, paths) or ' Add it there.'}"
        raise SpecError(error("unknown-name", message, ("parameters",)))
    key = ("parameters", *path)
    if not -np.inf < low < high < np.inf:
        raise SpecError(error("invalid-value", f"A range runs from low to high, not from {low:g} to {high:g}.", key))
    if not study.as_written.best:
        raise SpecError(
            error("no-change", "There is nothing to decide. Give the start a choice, or add [policies].", key)
        )
    search = Search(study, path, low, high)
    changes = search.changes()
    if not changes:
        place, best = next(iter(search.at(low).best.items()), (NAMED, ["no policy"]))
        what = (
            f"{best[0]} is the best named policy"
            if place == NAMED
            else f"the start's decision is the same ({best[0]} in {place})"
        )
        advice = "Widen the range" + ", set another `start`, or sweep it to see every state's changes" * (
            place != NAMED
        )
        raise SpecError(error("no-change", f"For {name} from {low:g} to {high:g}, {what} throughout. {advice}.", key))
    return BreakEven(name_of(path), low, high, changes[:MOST_CHANGES], len(changes) <= MOST_CHANGES)


class Search:
    def __init__(self, study: Study, path: Key, low: float, high: float) -> None:
        self.study, self.path, self.low, self.high = study, path, low, high
        self._known: dict[float, Point | Diagnostic] = {}
        # A count, such as a capacity, is refused at a fraction.
        counts = type(study.numbers[path]) is int and low % 1 == high % 1 == 0
        self.is_whole = counts and isinstance(self._tried(low + 0.618), Diagnostic)

    def changes(self) -> list[Change]:
        marks = np.linspace(self.low, self.high, STRETCHES + 1)
        marks, found = np.unique(marks.round() if self.is_whole else marks).tolist(), list[Change]()
        standing = self.at(self.low)
        for left, right in pairwise(marks):
            while len(found) <= MOST_CHANGES and standing.differs(self.at(right)):
                left = self._first_change(standing, left, right)
                new, at = self.at(left), left if self.is_whole else float(f"{left:.8g}")
                found += [
                    Change(at, place or None, standing.best[place], new.best[place], new.value)
                    for place in standing.differs(new)
                ]
                standing = new
            standing = _narrowed(standing, self.at(right))
        return found

    def at(self, value: float) -> Point:
        if isinstance(point := self._tried(value), Diagnostic):
            raise SpecError(replace(point, message=f"{point.message} (with {name_of(self.path)} = {value:.6g})"))
        return point

    def _tried(self, value: float) -> Point | Diagnostic:
        if value not in self._known:
            (self._known[value],) = self.study.run([{self.path: value}], f"runs at {value:.6g}", here=True)
        return self._known[value]

    def _first_change(self, standing: Point, left: float, right: float) -> float:
        while right - left > (1 if self.is_whole else PRECISION * max(abs(right), 1e-6 * (self.high - self.low))):
            middle = (left + right) // 2 if self.is_whole else (left + right) / 2
            left, right = (left, middle) if standing.differs(self.at(middle)) else (middle, right)
        return right


def _narrowed(standing: Point, later: Point) -> Point:
    """Of decisions that tied, only those that have stayed best still stand."""
    best = {
        place: [one for one in standing.best.get(place, tied) if one in tied] or tied
        for place, tied in later.best.items()
    }
    return later._replace(best=best)
