"""How well a learner or a policy did."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from spec_rl.figures import figure
from spec_rl.problem.arrays import Array, Floats, Ints
from spec_rl.problem.findings.finding import Finding, FindingContext
from spec_rl.problem.naming import by_state, plain
from spec_rl.problem.signs import IN_REWARD_UNITS, Amount

Amounts = Annotated[Floats, IN_REWARD_UNITS]


@dataclass(frozen=True, eq=False)
class Curve(Finding):
    """A learner's progress: the steps so far, and the mean reward of the `episodes` since the last point."""

    steps: Ints | Floats
    reward: Amounts
    episodes: Ints
    start_value: Amounts
    """The learner's own estimate at the time."""
    rms_error: Floats | None = None
    """Of its values, against the exact ones. Only a curve that was kept episode by episode has this."""
    runs: int = 1
    margins: dict[str, Floats] | None = None
    """If it is a mean over runs: half the width of each figure's 95% interval."""

    @property
    def mean_reward(self) -> float:
        """What an episode earned on average while learning."""
        return self.over_all(self.reward)

    def over_all(self, figures: Floats) -> float:
        return float((figures * self.episodes).sum() / self.episodes.sum())

    def by_episode(self) -> dict[str, Array]:
        """Each row's last `episode`, and its figures for one episode."""
        assert self.rms_error is not None
        length = np.diff(self.steps, prepend=0) / self.episodes
        figures = {"reward": self.reward, "steps": length.round(9), "rms_error": self.rms_error}
        columns: dict[str, Array] = {"episode": np.cumsum(self.episodes), "episodes": self.episodes}
        for name, mean in (figures | {"start_value": self.start_value}).items():
            columns[name] = mean + 0.0
            if self.margins:
                low = np.maximum(mean - self.margins[name], 0 if name in ("steps", "rms_error") else -np.inf)
                columns |= {f"{name}_low": low, f"{name}_high": mean + self.margins[name]}
        return columns

    def summary(self, context: FindingContext) -> Iterator[str]:
        if self.runs > 1 and self.rms_error is not None:
            yield (
                f"Over {self.runs:,} runs, an episode {'cost' if context.minimized else 'earned'}"
                f" {figure(self.mean_reward, 4)} on average, and the values' RMS error ended at"
                f" {figure(self.rms_error[-1], 3)}. All else is the first run's."
            )

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        figures = {"steps": self.steps, "reward": self.reward, "start_value": self.start_value}
        further = {"episode": np.cumsum(self.episodes), "rms_error": self.rms_error, "margins": self.margins}
        return {"curve": plain({**figures, **further, "runs": self.runs})}


@dataclass(frozen=True)
class Unfinished(Finding):
    """A planner was stopped early. Its error bound is a distance to show, and no excuse for a figure."""

    name = "unfinished"

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {"findings": {self.name: {"after": context.work}}}


@dataclass(frozen=True)
class Grade(Finding):
    """A sampled answer against the exact one. A loss is NaN where it does not apply, and infinite if unbounded."""

    value_error: float
    policy_loss: float
    exact_start_value: Amount
    partial: bool = False
    """Whether some values are unknown, and so not graded."""

    def summary(self, context: FindingContext) -> Iterator[str]:
        loss = self.policy_loss
        policy = "" if math.isnan(loss) else "may never end" if math.isinf(loss) else f"loses {figure(loss, 3)}"
        values = "known values" if self.partial else "values"
        off = (
            f"{values} are off by up to {figure(self.value_error, 3)}"
            if self.value_error
            else f"the {values} are right"
        )
        off = "no value is known" if math.isnan(self.value_error) else off
        work = f" ({context.work})" if context.work else ""
        yield f"Sampled{work}. Against the exact answer, {off}{policy and f', and the policy {policy}'}."

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {"grade": plain({"value_error": self.value_error, "policy_loss": self.policy_loss})}


@dataclass(frozen=True, eq=False)
class Baseline(Finding):
    """What the spec's own policy earns, and what it loses from the start (or in gain) against the result."""

    values: Amounts
    start_value: Amount | None
    gain: Amount | None
    loss: float
    loss_interval: tuple[float, float] | None = None
    is_estimate: bool = False

    @property
    def verdict(self) -> str | None:
        if not self.is_estimate:
            return None
        low, high = self.loss_interval or (0, 0)
        return "worse" if low > 0 else "better" if high < 0 else "cannot tell"

    def earnings(self, context: FindingContext) -> str:
        if math.isinf(self.loss):
            return "may never end, so it has no finite value"
        share = f" ({self.loss / abs(context.headline):.1%})" if context.headline and self.loss > 0 else ""
        judged = "the log cannot tell it from" if self.verdict == "cannot tell" else f"it is {self.verdict} than"
        return (
            f"{'costs' if context.minimized else 'earns'} {figure(context.optimality.headline(self))}"
            f" {context.optimality.span}, and so loses {figure(self.loss, 4)}"
            + (f"{context.within(self.loss_interval)}: {judged} the recommendation" if self.is_estimate else share)
        )

    def summary(self, context: FindingContext) -> Iterator[str]:
        yield f"The spec's policy {self.earnings(context)}."

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in ("start_value", "gain", "loss", "loss_interval", "verdict")}
        return {"baseline": {"values": by_state(context.choices, self.values), **plain(figures)}}
