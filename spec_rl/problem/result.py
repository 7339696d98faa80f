"""An answer, and how far it can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic
from spec_rl.problem import naming
from spec_rl.problem.arrays import EPSILON, Array, Flags, Floats, Ints, per_run, spread
from spec_rl.problem.model import Choices
from spec_rl.problem.names import Names
from spec_rl.problem.trace import TraceLine

Interval = tuple[float, float]


class Stages(NamedTuple):
    """Values and chosen pairs under a horizon: one row for each decision, the first one first."""

    values: Floats
    choice: Ints | None


class Curve(NamedTuple):
    """A learner's progress: the steps so far, and the mean reward of the `episodes` since the last point."""

    steps: Ints
    reward: Floats
    episodes: Ints
    start_value: Floats
    """The learner's own estimate at the time."""

    @property
    def mean_reward(self) -> float:
        """What an episode earned on average while learning."""
        return float((self.reward * self.episodes).sum() / self.episodes.sum())


class Grade(NamedTuple):
    """A sampled answer against the exact one. A loss is NaN where it does not apply, and infinite if unbounded."""

    value_error: float
    policy_loss: float
    exact_start_value: float


class Baseline(NamedTuple):
    """What the spec's own policy earns, and what it loses from the start (or in gain) against the result."""

    values: Floats
    start_value: float
    gain: float | None
    loss: float
    loss_interval: Interval | None = None
    """On a log."""


class OffPolicy(NamedTuple):
    """What an off-policy estimate rests on, and how it compares with the policy that made the log."""

    effective_sample_size: float
    untried_share: float
    model_estimate: float
    logged_value: float
    difference: float
    difference_interval: Interval | None
    basis: Literal["weighted", "counted", "held-out"] = "weighted"
    """What the value comes from: reweighted episodes, the counted model, or episodes that did not choose the policy."""


class Assumptions(NamedTuple):
    """How far an answer from a log goes beyond what was recorded."""

    observed_value: float
    """The part of the start value that comes before the cuts."""
    extrapolated_share: float
    markov: Literal["passed", "failed", "untested"] | None
    """How the state fared in a test of the Markov property; `None` if the answer does not lean on it."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An algorithm fills in `values` and whatever else it knows, up to `diagnostics`. The core adds the rest."""

    values: Floats
    """One for each state, and NaN where unknown."""
    _: KW_ONLY
    q: Floats | None = None
    """One for each pair."""
    choice: Ints | None = None
    """The pair that each state takes, or -1. An optimiser may leave it to the core, which reads it from `q`."""
    error_bound: float | None = None
    gain: float | None = None
    stages: Stages | None = None
    start_value: float | None = None
    start_interval: Interval | None = None
    intervals: Floats | None = None
    """A row of low and high for each state."""
    visits: Ints | None = None
    counts: Ints | None = None
    """How often a log shows each pair."""
    eligible: Flags | None = None
    """The pairs that may be called best, where that is not all of them."""
    curve: Curve | None = None
    off_policy: OffPolicy | None = None
    trace: Sequence[TraceLine] | None = None
    work: str | None = None
    """What the answer took, such as "12 sweeps"."""
    notes: Sequence[str] = ()
    """On a log: sentences for the reader that call for no action, such as why an interval is missing."""
    diagnostics: Sequence[Diagnostic] = ()

    choices: Choices = field(default=None)  # type: ignore[assignment]  # None only until the core has named it
    algorithm: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    optimized: bool = False
    minimized: bool = False
    spec: str | None = None
    sweep: Mapping[str, Any] | None = None
    grade: Grade | None = None
    baseline: Baseline | None = None
    log: Mapping[str, Any] | None = None
    assumptions: Assumptions | None = None

    @property
    def states(self) -> Names:
        return self.choices.states

    @property
    def policy(self) -> Array | None:
        """Each state's action, as an index into `choices.actions`; -1 where there is none."""
        return None if self.choice is None else np.append(self.choices.pair_action, -1)[self.choice]

    @property
    def verdict(self) -> str | None:
        """Whether the policy is "better" or "worse" than the logged one, or the log "cannot tell"."""
        return self.off_policy and naming.verdict(self.off_policy.difference_interval, self.minimized)

    @cached_property
    def best(self) -> Flags | None:
        """The pairs that cannot be told from the best."""
        return self.best_within(2 * (self.error_bound or 0.0))

    def best_within(self, margin: float) -> Flags | None:
        if self.q is None or self.choice is None or not self.optimized:
            return None
        first = self.choices.first_pair
        q = -self.q if self.minimized else self.q
        if self.eligible is not None:
            q = np.where(self.eligible, q, np.nan)
        top = spread(per_run(np.fmax, q, first), first)
        best: Flags = q >= top - margin - 64 * EPSILON * np.abs(top)
        best[self.choice[self.choice >= 0]] = True
        return best

    def negated(self) -> "Result":
        """The same answer with rewards read as costs."""

        def turned(amount: Any) -> Any:
            return None if amount is None else 0.0 - amount

        def swapped(interval: Interval | None) -> Interval | None:
            return interval and (0.0 - interval[1], 0.0 - interval[0])

        evidence = self.off_policy
        return replace(
            self,
            **{name: turned(getattr(self, name)) for name in ("values", "q", "gain", "start_value")},
            minimized=not self.minimized,
            stages=self.stages and self.stages._replace(values=turned(self.stages.values)),
            start_interval=swapped(self.start_interval),
            intervals=None if self.intervals is None else turned(self.intervals[:, ::-1]),
            curve=self.curve
            and self.curve._replace(reward=turned(self.curve.reward), start_value=turned(self.curve.start_value)),
            trace=self.trace and [line.negated() for line in self.trace],
            grade=self.grade and self.grade._replace(exact_start_value=turned(self.grade.exact_start_value)),
            baseline=self.baseline and Baseline._make([*map(turned, self.baseline[:3]), *self.baseline[3:]]),
            assumptions=self.assumptions
            and self.assumptions._replace(observed_value=turned(self.assumptions.observed_value)),
            off_policy=evidence
            and evidence._replace(
                model_estimate=turned(evidence.model_estimate),
                logged_value=turned(evidence.logged_value),
                difference=turned(evidence.difference),
                difference_interval=swapped(evidence.difference_interval),
            ),
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data with names for keys: one entry of the JSON output's `results`."""
        return naming.to_dict(self)

    def _repr_html_(self) -> str:
        from spec_rl.problem.notebook import to_html

        return to_html(self)

    def __repr__(self) -> str:
        return f"Result({self.algorithm!r}, {len(self.values):,} states, start_value={self.start_value})"
