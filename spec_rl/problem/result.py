"""What an algorithm returns."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, NamedTuple, Self, TypeVar

import numpy as np

from spec_rl.diagnostics import Diagnostic
from spec_rl.problem.arrays import MACHINE_EPSILON, Flags, Floats, Ints, per_run, spread
from spec_rl.problem.findings import Finding, Notes
from spec_rl.problem.findings.questions import Constrained
from spec_rl.problem.model import Choices
from spec_rl.problem.policy import Policy
from spec_rl.problem.signs import IN_REWARD_UNITS, Amount, Interval, negated_fields
from spec_rl.problem.trace import TraceLine

F = TypeVar("F", bound=Finding)
BATCH_VALUES = 1 << 17


class Stages(NamedTuple):
    """Values and chosen pairs under a horizon: one row for each decision, the first one first."""

    values: Floats
    choice: Ints | None

    def batches(self) -> Iterator["Stages"]:
        """Runs of whole stages, small enough to hold with their names."""
        size = max(BATCH_VALUES // self.values.shape[1], 1)
        for first in range(0, len(self.values), size):
            rows = slice(first, first + size)
            yield Stages(self.values[rows], None if self.choice is None else self.choice[rows])


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The values, and whatever else the algorithm knows."""

    values: Annotated[Floats, IN_REWARD_UNITS]
    """One for each state, and NaN where unknown."""
    _: KW_ONLY
    q: Annotated[Floats, IN_REWARD_UNITS] | None = None
    """One for each pair."""
    choice: Ints | None = None
    """The pair that each state takes, or -1. An optimiser may leave it to the core, which reads it from `q`."""
    eligible: Flags | None = None
    """The pairs that may be called best, where that is not all of them."""
    error_bound: float | None = None
    error_bounds: Floats | None = None
    """One for each state, where some are far below `error_bound`."""
    gain: Amount | None = None
    gains: Annotated[Floats, IN_REWARD_UNITS] | None = None
    """One for each state, where the long-run average depends on it. `gain` is then the start's."""
    stages: Stages | None = None
    start_value: Amount | None = None
    start_interval: Interval | None = None
    intervals: Floats | None = None
    """A row of low and high for each state."""
    visits: Ints | None = None
    work: str | None = None
    """What the answer took, such as "12 sweeps"."""
    trace: Sequence[TraceLine] | None = None
    findings: Sequence[Finding] = ()
    diagnostics: Sequence[Diagnostic] = ()

    def finding(self, kind: type[F]) -> F | None:
        return next((finding for finding in self.findings if isinstance(finding, kind)), None)

    def with_findings(self, *findings: Finding | None) -> Self:
        """Each replaces any earlier one of its kind."""
        by_kind = {type(finding): finding for finding in (*self.findings, *findings) if finding is not None}
        return replace(self, findings=list(by_kind.values()))

    def with_note(self, sentence: str) -> Self:
        return self.with_findings(Notes([*(self.finding(Notes) or Notes([])).sentences, sentence]))

    def with_diagnostics(self, *diagnostics: Diagnostic) -> Self:
        return replace(self, diagnostics=[*self.diagnostics, *diagnostics])

    def as_policy(self, choices: Choices) -> Policy | None:
        """What it recommends, if anything."""
        if constrained := self.finding(Constrained):
            return constrained.policy
        stages = None if self.stages is None else self.stages.choice
        return None if self.choice is None else Policy.choosing(choices, self.choice, stages)

    def ties(self, choices: Choices, margin: float, sign: int = 1) -> Flags:
        """The pairs that are chosen, or within `margin` of their state's best. The best has the most `sign * q`."""
        assert self.q is not None and self.choice is not None
        q = sign * (self.q if self.eligible is None else np.where(self.eligible, self.q, np.nan))
        top = spread(per_run(np.fmax, q, choices.first_pair), choices.first_pair)
        tied: Flags = q >= top - margin - 64 * MACHINE_EPSILON * np.abs(top)
        tied[self.choice[self.choice >= 0]] = True
        return tied

    def negated(self) -> Self:
        """The same answer with rewards read as costs."""
        return replace(
            self,
            **negated_fields(self),
            stages=self.stages and self.stages._replace(values=0 - self.stages.values),
            intervals=None if self.intervals is None else 0 - self.intervals[:, ::-1],
            trace=self.trace and [line.negated() for line in self.trace],
            findings=[finding.negated() for finding in self.findings],
        )
