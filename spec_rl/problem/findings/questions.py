"""The answers to `[measures]`, `[policies]` and `[constraints]`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from spec_rl.figures import figure, supported
from spec_rl.problem.arrays import Floats
from spec_rl.problem.findings.finding import Finding, FindingContext
from spec_rl.problem.findings.logs import OffPolicy
from spec_rl.problem.naming import mixes, plain
from spec_rl.problem.policy import Policy
from spec_rl.problem.questions import Bound

MIXES_NAMED = 5


@dataclass(frozen=True, eq=False)
class Measures(Finding):
    """From the start, under one policy. Minimising never changes their signs."""

    start: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    """On a model, a proven bound for each."""
    intervals: dict[str, tuple[float, float] | None] | None = None
    """On a log."""
    by_state: dict[str, Floats] = field(default_factory=dict)
    """On a model, with a row for each decision."""
    kinds: dict[str, str] = field(default_factory=dict)
    """How each is added up, in words."""

    def shown(self, name: str) -> float:
        return float(supported(self.start.get(name, math.nan), self.errors.get(name, 0)))

    def breaking(self, constraints: Mapping[str, list[Bound]]) -> list[str]:
        """Those that are outside their bounds, by more than a constrained optimum may be."""
        return [
            name
            for name, bounds in constraints.items()
            if not all(one.room(self.start[name]) >= -self.errors[name] - 1e-7 * abs(one.limit) for one in bounds)
        ]

    def summary(self, context: FindingContext) -> Iterator[str]:
        for name in self.start:
            within = context.within(self.intervals[name]) if self.intervals else ""
            yield f"{name}: {figure(self.shown(name))}{within}, {self.kinds[name]}."

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {"measures": plain(self.start)} | (
            {"measure_intervals": plain(self.intervals)} if self.intervals else {}
        )


@dataclass(frozen=True, eq=False)
class Standing:
    """How one policy fares, in the spec's own signs."""

    headline: float
    """The start value, or the gain."""
    measures: Measures
    error: float = 0.0
    interval: tuple[float, float] | None = None
    against_logged: OffPolicy | None = None
    loss: float = math.nan
    meets_constraints: bool | None = None

    @property
    def shown(self) -> float:
        return float(supported(self.headline, self.error))

    def verdict(self, context: FindingContext) -> str | None:
        return context.verdict(self.against_logged.difference_interval) if self.against_logged else None

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        against = self.against_logged
        figures = {"start_value": None, "gain": None, context.optimality.figure: self.headline, "loss": self.loss}
        of_a_log = {
            "start_interval": self.interval,
            "measure_intervals": self.measures.intervals,
            "difference": against and against.difference,
            "difference_interval": against and against.difference_interval,
            "verdict": self.verdict(context),
        }
        entry = {**figures, "measures": self.measures.start, "meets_constraints": self.meets_constraints, **of_a_log}
        return dict(plain(entry))


@dataclass(frozen=True, eq=False)
class Policies(Finding):
    named: dict[str, Standing]
    reference: Standing
    """What they are shown beside."""
    reference_is: Literal["best", "recommended", "logged", "the spec's policy"]

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {"policies": {name: standing.to_dict(context) for name, standing in self.named.items()}}


@dataclass(frozen=True, eq=False)
class Constrained(Finding):
    policy: Policy
    bounds: Mapping[str, list[Bound]]
    shadow_prices: dict[str, float]
    weights: dict[str, Floats]
    """What a unit of each part of a measure is worth at those prices, as a reward."""

    @property
    def binds(self) -> bool:
        """Whether some bound changes the optimum."""
        return any(self.shadow_prices.values())

    def mix(self, context: FindingContext) -> dict[int, dict[str, dict[str, float]]]:
        """By stage, state and action."""
        return mixes(context.choices, self.policy.randomised(context.choices))

    def summary(self, context: FindingContext) -> Iterator[str]:
        better = f"{'lower' if context.minimized else 'raise'} the {context.optimality.lead(context.minimized).lower()}"
        for name, price in self.shadow_prices.items():
            kept, limit = " and ".join(map(str, self.bounds[name])), self.bounds[name][0].limit
            step = 10 ** (math.floor(math.log10(abs(limit))) - 1) if limit else 1
            worth = f"At the margin, each {step:g} that this is eased would {better} by {figure(price * step, 4)}."
            yield f"It keeps {name} {kept}. {worth if price else 'That costs nothing: it would anyway.'}"
        cells = [(stage, *one) for stage, mix in self.mix(context).items() for one in mix.items()]
        for stage, state, shares in islice(cells, MIXES_NAMED):
            when = "" if self.policy.stages is None else f" at stage {stage}"
            chances = ", ".join(f"{action} {100 * share:.4g}% of the time" for action, share in shares.items())
            yield f"In {state}{when} it leaves the choice to chance: {chances}."
        if len(cells) > MIXES_NAMED:
            yield f"It does so in {len(cells) - MIXES_NAMED:,} more places, which --output saves."
        if self.binds:
            yield "It is the best from the start. Other states' values are this policy's, and their best may differ."

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {"shadow_prices": plain(self.shadow_prices), "mix": self.mix(context).get(0, {})}


@dataclass(frozen=True, eq=False)
class HeldOutChoices(Finding):
    """What each fold of a log chose, so that a measure can be valued on the same held-out episodes."""

    policies: tuple[Policy, ...]

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {}
