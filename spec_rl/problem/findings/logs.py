"""What an answer from a log rests on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from spec_rl.diagnostics import plural
from spec_rl.figures import figure
from spec_rl.problem.arrays import Ints
from spec_rl.problem.findings.finding import Finding, FindingContext
from spec_rl.problem.log import Log
from spec_rl.problem.naming import by_pair, plain
from spec_rl.problem.signs import Amount, Interval

EVALUATED = {
    "better": "this policy is better than the logged one",
    "worse": "this policy is worse than the logged one",
    "cannot tell": "cannot tell whether this policy is better or worse than the logged one",
}
RECOMMENDED = {
    "better": "the recommendation is better than the logged policy",
    "worse": "nothing is shown to be better, and this policy is worse than the logged one, so keep to that",
    "cannot tell": "nothing is shown to be better than the logged policy",
}
LAST_ROW = {"survived": "a step that did not end it", "unknown": "only where it stopped"}
MARKOV = {
    "passed": "a test did not refute, and cannot prove",
    "failed": "the log refutes",
    "untested": "the log has too few different histories to test",
}


@dataclass(frozen=True, eq=False)
class LogSummary(Finding):
    columns: Mapping[str, str | list[str]] | None
    steps: int
    episodes: int
    terminated: int
    truncated: int
    last_step: str | None
    action_counts: Ints | None

    @classmethod
    def of(cls, log: Log, with_counts: bool) -> Self:
        episodes, cut = len(log.last_state), int(log.cut.sum())
        counts = log.pair_counts if with_counts and log.action is not None else None
        return cls(log.columns, len(log.state), episodes, episodes - cut, cut, log.last_step, counts)

    def heading(self) -> Iterator[str]:
        """How the log was read."""
        ends = f"{self.terminated:,} terminated and {plural(self.truncated, 'cut episode')}"
        yield f"Log: {plural(self.steps, 'step')}; {ends}."
        if self.last_step:
            reading = f'{LAST_ROW[self.last_step]} (`last_step = "{self.last_step}"`)'
            yield f"The last row of a cut episode is read as {reading}."
        if self.columns:
            named = {role: one if isinstance(one, str) else " + ".join(one) for role, one in self.columns.items()}
            yield f"Columns: {', '.join(role if role == name else f'{role} = {name}' for role, name in named.items())}."

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        counted = plain(vars(self) | {"action_counts": None})
        return {"log": counted | {"action_counts": by_pair(context.choices, self.action_counts)}}


@dataclass(frozen=True)
class OffPolicy(Finding):
    """What an off-policy estimate rests on, and how it compares with the policy that made the log."""

    effective_sample_size: float
    untried_share: float
    model_estimate: Amount
    logged_value: Amount
    difference: Amount
    difference_interval: Interval | None
    basis: Literal["weighted", "counted", "held-out"] = "weighted"
    """What the value comes from: reweighted episodes, the counted model, or episodes that did not choose the policy."""

    def summary(self, context: FindingContext) -> Iterator[str]:
        yield (
            f"The logged policy's {context.optimality.headline_word(context.minimized)} is {figure(self.logged_value)},"
            " so the difference is"
            f" {figure(self.difference, 4)}{context.within(self.difference_interval)}."
        )
        words = RECOMMENDED if context.optimized else EVALUATED
        yield f"Verdict: {words[context.verdict(self.difference_interval)]}."
        yield (
            f"Effective sample size {self.effective_sample_size:,.0f}; {self.untried_share:.1%} of the policy was never"
            f" tried; the counted model says {figure(self.model_estimate)}."
        )

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {"log": {"off_policy": plain(vars(self)) | {"verdict": context.verdict(self.difference_interval)}}}


@dataclass(frozen=True)
class Assumptions(Finding):
    """How far an answer goes beyond what was recorded."""

    observed_value: Amount
    """The part of the start value that comes before the cuts."""
    extrapolated_share: float
    markov: Literal["passed", "failed", "untested"] | None
    """How the state fared in a test of the Markov property; `None` if the answer does not lean on it."""

    def summary(self, context: FindingContext) -> Iterator[str]:
        if (share := self.extrapolated_share) > 0:
            amount = "Under 1%" if share < 0.01 else f"{min(share, 0.99) if self.observed_value else 1:.0%}"
            yield (
                f"{amount} of the {context.optimality.headline_word(context.minimized)} is extrapolated past the cuts;"
                f" {figure(self.observed_value, 4)} comes before them."
            )
        if self.markov:
            yield f"The answer takes the state to be Markov, which {MARKOV[self.markov]}."

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {"log": plain(vars(self))}


@dataclass(frozen=True)
class Notes(Finding):
    """Sentences that call for no action, such as why an interval is missing."""

    sentences: Sequence[str]

    def summary(self, context: FindingContext) -> Sequence[str]:
        return self.sentences

    def to_dict(self, context: FindingContext) -> dict[str, Any]:
        return {"log": {"notes": list(self.sentences)}}
