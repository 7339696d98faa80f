"""One figure from a log, with what is needed to compare it with another and to give it an interval."""

import math
from typing import NamedTuple

import numpy as np

from spec_rl.numerics.counting import without_unknown
from spec_rl.numerics.intervals import NO_SPREAD, Spread, skewed_intervals
from spec_rl.problem import Log, Policy
from spec_rl.problem.arrays import Floats, Ints, owners, positions, ratio, total
from spec_rl.problem.signs import Interval

FEW_EPISODES = 20
PIECES = 200


class Units(NamedTuple):
    """The parts of a log that are independent. The first ones are the episodes, or their first pieces."""

    of_step: Ints
    size: int

    @classmethod
    def episodes(cls, log: Log) -> "Units":
        return cls(owners(log.first_step), len(log.last_state))

    @classmethod
    def markov(cls, log: Log) -> "Units":
        """A few long episodes are split, since a Markov state makes their pieces independent too."""
        episode, episodes = cls.episodes(log)
        if episodes >= FEW_EPISODES or len(episode) < PIECES / 2:
            return cls(episode, episodes)
        time, length = positions(log.first_step), len(episode) // PIECES + 1
        later = np.cumsum((time % length == 0) & (time > 0))
        return cls(np.where(time < length, episode, episodes - 1 + later), episodes + int(later[-1]))

    def totals(self, per_step: Floats, steps: Ints | slice = slice(None)) -> Floats:
        return total(per_step, self.of_step[steps], self.size)


class Estimate(NamedTuple):
    value: float
    influence: Floats
    """Each unit's part in the error."""
    leverage: Floats
    """For each pair, how far a surprise of 1 in one of its steps would move the value."""
    lost: float = 0.0
    """The discounted chance of reaching a state with no data, where the value counts 0."""
    doubt: float = 0.0
    """That of reaching any decision with no data."""
    unproven: float = 0.0
    """What was taken off the value as luck, but may be real."""
    widening: float = 1.0
    """A factor for the error that `influence` leaves out."""
    growth: Floats | float = 0.0
    """For a ratio: each unit's part in the relative error of the factor that scales the value and its error alike."""
    chosen: tuple[Policy, ...] = ()
    """For a held-out figure: the policy that each fold chose."""

    def identified(self) -> "Estimate":
        """As if the unknown were like the rest, or NaN if there is too much of it."""
        return self._replace(value=float(without_unknown(*map(np.array, (self.value, self.lost, self.doubt)))))

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.value - other.value,
            self.influence - other.influence,
            self.leverage - other.leverage,
            unproven=self.unproven - other.unproven,
            widening=max(self.widening, other.widening),
            growth=self.growth,
        )

    def error(self, surprises: Spread) -> float:
        """A pair that shows little of its spread adds one step's worth of the pooled variance."""
        borrowed = surprises.pooled_variance * (surprises.thin * self.leverage**2).sum()
        return self.widening * math.sqrt((self.influence**2).sum() + borrowed)


class ErrorModel(NamedTuple):
    """What the intervals of a log's estimates rest on."""

    surprises: Spread
    """By pair."""
    effective: float
    """The effective sample size."""
    confidence: float
    curved: bool
    fewest: int = 10
    """Below this effective sample size, an interval covers less often than it claims."""

    @property
    def suffices(self) -> bool:
        return self.effective >= self.fewest

    def interval(self, estimate: Estimate) -> Interval | None:
        if not self.suffices:
            return None
        thin, typical, influence = self.surprises.thin, self.surprises.typical, estimate.influence
        raising, lowering = ((thin * estimate.leverage * sign).max(initial=0) for sign in (1, -1))
        ((low, high),) = skewed_intervals(
            np.array([estimate.value]),
            np.array([estimate.error(self.surprises)]),
            Spread.of(influence - influence.mean(), np.zeros(len(influence), int), 1).skew,
            np.array([round(self.effective)]),
            np.maximum(raising * typical, lowering * typical[::-1])[None],
            self.confidence,
            self.curved,
        ).tolist()
        # The error is larger toward one end than at the estimate, as in Fieller's interval.
        curvature = float((influence * estimate.growth).sum() / ((influence**2).sum() or 1))
        low, high = (
            estimate.value + reach / min(max(1 - reach * curvature, 0.5), 1)
            for reach in (low - estimate.value, high - estimate.value)
        )
        ends = (low + min(estimate.unproven, 0), high + max(estimate.unproven, 0))
        return ends if math.isfinite(high - low) else None

    def why_none(self) -> str:
        if self.suffices:
            return NO_SPREAD
        return (
            f"The effective sample size is {self.effective:.3g}. Below {self.fewest} an interval would mislead, so"
            " none is given."
        )


def effective_size(weight: Floats, group: Ints | None = None, groups: int = 1) -> Floats:
    """Kish's effective sample size for each group."""
    group = np.zeros(len(weight), int) if group is None else group
    return ratio(total(weight, group, groups) ** 2, total(weight**2, group, groups), 0)
