"""A result as users get it: with names, the question that it answers, and the core's findings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from spec_rl.figures import supported
from spec_rl.notebook import ShownInNotebooks
from spec_rl.problem import Choices, Criterion, Model, Names, Result, goals
from spec_rl.problem.arrays import Flags, Floats, Ints, spread
from spec_rl.problem.findings import (
    Assumptions,
    Baseline,
    Curve,
    FindingContext,
    Grade,
    LogSummary,
    OffPolicy,
    Unfinished,
)
from spec_rl.problem.findings.finding import CONFIDENCE
from spec_rl.problem.findings.questions import Constrained, Measures, Policies
from spec_rl.problem.naming import by_pair, by_stage, by_state, chosen_actions, flagged_actions, plain

if TYPE_CHECKING:
    import polars as pl

OF_A_LOG: dict[str, Any] = {
    "observed_value": None,
    "extrapolated_share": None,
    "markov": None,
    "notes": [],
    "off_policy": None,
}
"""JSON has the same keys whatever was found."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Solution(Result, ShownInNotebooks):
    choices: Choices
    optimality: Criterion
    minimized: bool
    algorithm: str
    options: Mapping[str, Any] = field(default_factory=dict)
    optimized: bool = False
    claimed_bound: float = 0.0
    """The error that the algorithm itself admits to. One that the core had to work out excuses nothing."""
    start_error: float = 0.0
    """The bound on the headline figure alone."""
    default_start: bool = False
    """Whether the headline figure is a mean over several states, because no start was stated."""
    discretised: bool = False
    spec: str | None = None
    sweep: Mapping[str, Any] | None = None

    @property
    def states(self) -> Names:
        return self.choices.states

    @property
    def policy(self) -> Ints | None:
        """Each state's action, as an index into `choices.actions`; -1 where there is none."""
        return None if self.choice is None else np.append(self.choices.pair_action, -1)[self.choice]

    @property
    def horizon(self) -> int | None:
        return None if self.stages is None else len(self.stages.values)

    @property
    def is_proven(self) -> bool:
        """Neither sampled, nor counted, nor stopped early."""
        return self.error_bound is not None and not self.finding(Unfinished)

    @property
    def is_provisional(self) -> bool:
        """Sampled on a model, or stopped early."""
        return bool(self.grade or self.finding(Unfinished))

    @property
    def has_a_binding_bound(self) -> bool:
        return (constrained := self.finding(Constrained)) is not None and constrained.binds

    @property
    def headline(self) -> float:
        return self.optimality.headline(self)

    @property
    def shown_headline(self) -> float:
        return float(supported(self.headline, self.start_error))

    def shown(self, figures: Floats, states: Ints | slice) -> Floats:
        """Figures of these states, of the kind that the error bound covers, with only the digits that it supports."""
        if self.finding(Unfinished):
            return figures
        shown: Floats = supported(
            figures, (self.error_bound or 0) if self.error_bounds is None else self.error_bounds[states]
        )
        return shown

    @property
    def shown_values(self) -> Floats:
        return self.shown(self.values, slice(None)) if self.gain is None else self.values

    @property
    def context(self) -> FindingContext:
        confidence = self.options.get("confidence", CONFIDENCE)
        return FindingContext(
            self.choices, self.optimality, self.headline, self.minimized, self.optimized, confidence, self.work
        )

    @cached_property
    def best(self) -> Flags | None:
        """The pairs that cannot be told from the best."""
        if self.q is None or self.choice is None or not self.optimized:
            return None
        if (constrained := self.finding(Constrained)) and constrained.binds:
            return constrained.policy.probability > 0
        tied = self.ties(self.choices, 2 * self.claimed_bound, -1 if self.minimized else 1)
        return tied & spread(self.choice >= 0, self.choices.first_pair)

    @property
    def q_percent(self) -> Floats | None:
        return goals.q_percent(self.q) if self._has_goals and self.q is not None else None

    @property
    def paths(self) -> dict[str, list[list[str]]] | None:
        if not (self._has_goals and isinstance(self.choices, Model)) or self.best is None or self.stages:
            return None
        return goals.best_paths(self.choices, self.best)

    @property
    def _has_goals(self) -> bool:
        return isinstance(self.choices, Model) and bool(self.choices.goals.any())

    @property
    def curve(self) -> Curve | None:
        return self.finding(Curve)

    @property
    def grade(self) -> Grade | None:
        return self.finding(Grade)

    @property
    def baseline(self) -> Baseline | None:
        return self.finding(Baseline)

    @property
    def log(self) -> LogSummary | None:
        return self.finding(LogSummary)

    @property
    def off_policy(self) -> OffPolicy | None:
        return self.finding(OffPolicy)

    @property
    def assumptions(self) -> Assumptions | None:
        return self.finding(Assumptions)

    @property
    def verdict(self) -> str | None:
        """Whether the policy is "better" or "worse" than the logged one, or the log "cannot tell"."""
        return self.context.verdict(self.off_policy.difference_interval) if self.off_policy else None

    @property
    def measures(self) -> dict[str, float] | None:
        return found.start if (found := self.finding(Measures)) else None

    @property
    def measure_intervals(self) -> dict[str, tuple[float, float] | None] | None:
        return found.intervals if (found := self.finding(Measures)) else None

    @property
    def compared(self) -> Policies | None:
        return self.finding(Policies)

    @property
    def policies(self) -> dict[str, dict[str, Any]] | None:
        """Each named policy's figures, as plain data."""
        return self.compared.to_dict(self.context)["policies"] if self.compared else None

    @property
    def shadow_prices(self) -> dict[str, float] | None:
        return found.shadow_prices if (found := self.finding(Constrained)) else None

    @property
    def mix(self) -> dict[str, dict[str, float]] | None:
        """Where a constrained optimum randomises; under a horizon, at the first decision."""
        return found.mix(self.context).get(0, {}) if (found := self.finding(Constrained)) else None

    def named_stages(self) -> Iterator[list[dict[str, Any]]]:
        """In batches, since all of them may not fit in memory."""
        constrained, done = self.finding(Constrained), 0
        mixes = constrained.mix(self.context) if constrained else None
        for batch in self.stages.batches() if self.stages else ():
            named = by_stage(self.choices, *batch)
            yield named if mixes is None else [one | {"mix": mixes.get(at, {})} for at, one in enumerate(named, done)]
            done += len(named)

    def to_dict(self) -> dict[str, Any]:
        """Plain data with names for keys: one entry of the JSON output's `results`."""
        return self.to_dict_with(self.stages and [stage for batch in self.named_stages() for stage in batch])

    def to_dict_with(self, stages: object) -> dict[str, Any]:
        """The same around the given `stages`, which a writer may name a batch at a time."""
        choices = self.choices
        data: dict[str, Any] = {
            "spec": self.spec,
            "algorithm": self.algorithm,
            "options": dict(self.options),
            "sweep": self.sweep and dict(self.sweep),
            "values": by_state(choices, self.values),
            "q": by_pair(choices, self.q),
            "policy": chosen_actions(choices, self.choice, self.values),
            "best_actions": flagged_actions(choices, self.best),
            "q_percent": by_pair(choices, self.q_percent),
            "paths": self.paths,
            **plain({"start_value": self.start_value, "start_interval": self.start_interval, "gain": self.gain}),
            "gains": by_state(choices, self.gains),
            "stages": stages,
            "error_bound": self.error_bound,
            "intervals": by_state(choices, self.intervals),
            "visits": by_state(choices, self.visits),
            **dict.fromkeys(("grade", "curve", "baseline", "log")),
            **dict.fromkeys(("measures", "measure_intervals", "policies", "mix", "shadow_prices")),
            "trace": None if self.trace is None else [line.to_dict() for line in self.trace],
            "findings": {},
        }
        if self.log:
            data["log"] = self.log.to_dict(self.context)["log"] | plain(OF_A_LOG)
        for finding in self.findings:
            for key, part in ({} if finding is self.log else finding.to_dict(self.context)).items():
                data[key] = (data.get(key) or {}) | part
        return data

    def to_frame(self) -> pl.DataFrame:
        """A Polars table with a row for each state, and for each stage under a horizon."""
        return Solutions([self]).to_frame()

    def __repr__(self) -> str:
        return f"Solution({self.algorithm!r}, {len(self.values):,} states, {self.optimality.figure}={self.headline})"


class Solutions(list[Solution], ShownInNotebooks):
    """Every result of a spec."""

    def to_frame(self) -> pl.DataFrame:
        """One Polars table of them all, as `--output` saves it."""
        import polars as pl

        return pl.concat(self.frames())

    def curves(self) -> pl.DataFrame | None:
        """A row for each episode of each learner that recorded them, as `--curves` saves it."""
        import polars as pl

        from spec_rl.pipeline.frames import labelled

        tables = [
            labelled(result.curve.by_episode(), constants, result.sweep or {})
            for result, constants in zip(self, self._constants())
            if result.curve and result.curve.rms_error is not None
        ]
        return pl.concat(tables, how="diagonal_relaxed") if tables else None

    def frames(self) -> Iterator[pl.DataFrame]:
        """That table in batches of rows, all with the same columns."""
        from spec_rl.pipeline.frames import aligned, frames_of

        return aligned([frames_of(one, one.choices, its, one.sweep or {}) for one, its in zip(self, self._constants())])

    def _constants(self) -> Iterator[dict[str, str]]:
        several = len({result.spec for result in self}) > 1
        for result, label in zip(self, labels(self)):
            constants = {"spec": (result.spec or "").encode(errors="replace").decode()} if several else {}
            yield constants | {"algorithm": label} | ({"verdict": result.verdict} if result.verdict else {})


def labels(results: Sequence[Solution]) -> list[str]:
    """Each result's algorithm, with the options that tell it from another of that name in the same run."""
    runs: dict[str, list[Solution]] = {}
    keys = [repr((result.spec, result.sweep, result.algorithm)) for result in results]
    for key, result in zip(keys, results):
        runs.setdefault(key, []).append(result)

    def label(key: str, result: Solution) -> str:
        differing = [
            f"{name}={value}"
            for name, value in result.options.items()
            if value is not None and any(other.options[name] != value for other in runs[key])
        ]
        return result.algorithm + (f" ({', '.join(differing)})" if differing else "")

    return list(map(label, keys, results))
