"""What a spec asks beyond its value: other quantities, other policies, and bounds that the optimum must keep."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Floats, Ints, total
from spec_rl.problem.model import Model
from spec_rl.problem.payouts import Payouts
from spec_rl.problem.policy import Policy


class Quantity(NamedTuple):
    """A formula of one step: its mean for each pair of the unrolled model, or its amount on each step of a log."""

    mean: Floats
    error: Floats | None = None

    def of_pairs(self, pairs: Ints) -> "Quantity":
        return Quantity(self.mean[pairs], None if self.error is None else self.error[pairs])

    def paid_by(self, model: Model) -> Model:
        """The model with this as its reward."""
        return rewarded(model, self.mean, self.error, None)


def rewarded(model: Model, reward: Floats, error: Floats | None, final_value: Floats | None) -> Model:
    """The model with other figures in its unrolled form."""
    paying = replace(model.unrolled.with_reward(reward), reward_error=error, final_value=final_value)
    if model.staged is None:
        return paying
    doubt = None if error is None else np.full(len(model.reward), error.max())
    final = None if final_value is None else total(final_value, model.staged.state, len(model.states))
    return replace(model, staged=model.staged._replace(model=paying), reward_error=doubt, final_value=final)


class Measure(NamedTuple):
    parts: tuple[Quantity, ...]
    """One to add up, or the two whose totals make a ratio."""
    discount: float | None = None
    """Where it is not the problem's."""


class Bound(NamedTuple):
    sign: int
    """1 for a floor, and -1 for a ceiling."""
    limit: float

    def room(self, figure: float) -> float:
        """Below 0 where the bound is broken."""
        return self.sign * (figure - self.limit)

    def __str__(self) -> str:
        return f"at {'least' if self.sign > 0 else 'most'} {self.limit:.10g}"


class Samples(NamedTuple):
    """Outcomes that each have one reward, and one amount of every quantity."""

    payouts: Payouts
    amounts: list[Floats]


@dataclass(frozen=True, eq=False)
class Questions:
    measures: Mapping[str, Measure] = field(default_factory=dict)
    policies: Mapping[str, Policy] = field(default_factory=dict)
    constraints: Mapping[str, list[Bound]] = field(default_factory=dict)
    sample: Callable[[Ints], Samples] | None = None
    """For some pairs of the unrolled model, if there are measures. It can be pickled."""
    source: object = None
    """The model or the log that they were built for."""

    def __bool__(self) -> bool:
        return bool(self.measures or self.policies)

    @property
    def quantities(self) -> list[Quantity]:
        return [part for measure in self.measures.values() for part in measure.parts]
