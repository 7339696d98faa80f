"""α, for an entry's next update."""

from typing import NamedTuple

from spec_rl import Step
from spec_rl.numerics import Floats
from spec_rl_td.parts.rates import Tabulated


class StepSize(NamedTuple):
    """`fixed` if that is not 0, and otherwise `H / (H + n - 1)` on an entry's n-th update."""

    fixed: float
    horizon: float
    """H: how many steps ahead the values look."""
    noiseless: bool
    """Whether the target of a deterministic step holds no noise, so that the schedule can adopt it whole."""
    counts: Floats

    def next(self, step: Step) -> float:
        return self.of_entry(step.pair, step)

    def of_entry(self, entry: int, step: Step) -> float:
        before: float = self.counts[entry]
        self.counts[entry] = before + 1
        if self.fixed > 0:
            return self.fixed * step.weight
        return 1.0 if self.noiseless and step.deterministic else self.horizon / (self.horizon + before)


class ScheduledStepSize(NamedTuple):
    rate: Tabulated

    @property
    def counts(self) -> Floats:
        return self.rate.counts

    def next(self, step: Step) -> float:
        return self.rate.use(step.pair)

    def of_entry(self, entry: int, step: Step) -> float:
        return self.rate.use(entry)
