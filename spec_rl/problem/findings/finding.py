from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

from spec_rl.figures import interval
from spec_rl.problem.criteria import Criterion
from spec_rl.problem.model import Choices
from spec_rl.problem.naming import plain
from spec_rl.problem.signs import Interval, negated_fields

CONFIDENCE = 0.95
"""Of an interval, unless an option says otherwise."""


class FindingContext(NamedTuple):
    """What a finding may need to know about the answer that it belongs to."""

    choices: Choices
    optimality: Criterion
    headline: float
    """The start value, or the gain."""
    minimized: bool = False
    optimized: bool = False
    confidence: float = CONFIDENCE
    work: str | None = None

    @property
    def interval_word(self) -> str:
        return f"{100 * self.confidence:g}% interval"

    def within(self, ends: Interval | None) -> str:
        """An interval in brackets to follow its figure, or nothing."""
        return "" if ends is None else f" ({self.interval_word} {interval(ends)})"

    def verdict(self, difference: Interval | None) -> str:
        if difference is None or difference[0] <= 0 <= difference[1]:
            return "cannot tell"
        return "better" if (difference[1] < 0) == self.minimized else "worse"


@dataclass(frozen=True, eq=False)
class Finding:
    """A subclass is a frozen dataclass. Its fields go into the JSON under `findings` and its `name`."""

    name: ClassVar[str]

    def summary(self, context: FindingContext) -> Iterable[str]:
        """Sentences for the text and the report."""
        return ()

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        """What to add to the result's JSON."""
        return {"findings": {self.name: plain(vars(self))}}

    def negated(self) -> Self:
        return replace(self, **negated_fields(self))
