"""Confidence intervals. The quantiles are computed here, since importing SciPy would double a small run's time."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Floats, Ints, ratio, total

NO_SPREAD = "The returns never differ, which says nothing of how they might, so no interval is given."
EXACT_BELOW = 100
POOLED_WEIGHT = 2
"""How many samples the pooled variance counts for in each group's own."""
UNSEEN_SKEW = 1.5
"""A handful of samples cannot show their skew, so that of their mean is taken to be at least this over their number."""
WELL_SAMPLED = 10
"""How many samples must make up a group's variance before it stops leaning on the other groups'."""


def normal_quantile(confidence: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - confidence) / 2)


def student_quantile(confidence: float, freedom: Ints) -> Floats:
    """The half-width of Student's interval in standard errors, and NaN with no degrees of freedom."""
    z, n = normal_quantile(confidence), np.maximum(freedom, 1).astype(float)
    # Fisher's expansion in 1 / n.
    quantile: Floats = (
        z + (z**3 + z) / (4 * n) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * n**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * n**3)
    )  # fmt: skip
    for few in set(freedom[freedom < EXACT_BELOW].tolist()):
        quantile[freedom == few] = _exact_student(confidence, few) if few > 0 else np.nan
    return quantile


def _exact_student(confidence: float, freedom: int) -> float:
    """With `t = sqrt(n) tan(angle)` the density is a power of the cosine, which integrates by a recurrence."""

    def area(angle: float) -> float:
        sine, cosine = math.sin(angle), math.cos(angle)
        integral = angle if freedom % 2 else sine
        for power in range(2 if freedom % 2 else 3, freedom, 2):
            integral = (cosine ** (power - 1) * sine + (power - 1) * integral) / power
        return integral

    wanted, angle = confidence * area(math.pi / 2), 0.0
    for _ in range(60):  # the area is concave, so Newton's steps climb to the root
        step = (wanted - area(angle)) / math.cos(angle) ** (freedom - 1)
        angle += step
        if step < 1e-14:
            break
    return math.sqrt(freedom) * math.tan(angle)


class Spread(NamedTuple):
    """Sums of the powers of deviations from a mean: for each group, and then for the positive ones of all groups."""

    samples: Ints
    second: Floats
    third: Floats
    fourth: Floats
    first_above: float
    second_above: float

    @classmethod
    def of(cls, deviation: Floats, group: Ints, groups: int) -> "Spread":
        group, above = group.astype(np.intp, copy=False), np.maximum(deviation, 0)
        with np.errstate(over="ignore", invalid="ignore"):
            square = deviation * deviation
            second, third, fourth = (total(power, group, groups) for power in (square, square * deviation, square**2))
        samples = np.bincount(group, minlength=groups)
        return cls(samples, second, third, fourth, above.sum(), np.einsum("i,i", above, above))

    @classmethod
    def pooled(cls, parts: Iterable["Spread"]) -> "Spread":
        return cls._make(map(sum, zip(*parts)))

    @property
    def skew(self) -> Floats:
        """That of each group's sum."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(ratio(self.third, self.second**1.5, 0), posinf=0, neginf=0)

    @property
    def thin(self) -> Floats:
        """From 1 for a group whose luck may hide the outcomes that matter, to 0 for one that has seen enough.

        Its own variance must rest on many samples, and it must be large enough for what is rare in the others.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            telling = np.nan_to_num(ratio(self.second**2, self.fourth, 0))
            rate = np.nan_to_num((self.second * ratio(telling, self.samples, 0)).sum() / self.second.sum())
        thin: Floats = np.clip(1 - np.minimum(telling, rate * self.samples) / WELL_SAMPLED, 0, 1)
        return thin

    @property
    def pooled_variance(self) -> float:
        return float(self.second.sum() / max(np.maximum(self.samples - 1, 0).sum(), 1))

    @property
    def errors(self) -> Floats:
        """The standard error of each group's mean. A small group borrows its variance from the others."""
        variance = (self.second + POOLED_WEIGHT * self.pooled_variance) / (self.samples - 1 + POOLED_WEIGHT)
        return np.sqrt(ratio(variance, self.samples))

    @property
    def typical(self) -> Floats:
        """The size of the deviations that make up the pooled variance, below the mean and above: 1 for rare clicks."""
        return ratio(
            np.array([self.second.sum() - self.second_above, self.second_above]), np.array(self.first_above), 0
        )


def skewed_intervals(
    mean: Floats, error: Floats, skew: Floats, samples: Ints, unseen: Floats, confidence: float, curved: bool
) -> Floats:
    """Rows of low and high: Student's interval, stretched on the side of the long tail by Hall's (1992) correction.

    `unseen` is how far one more sample of a kind that the others show would move each mean, down and up. Luck can
    hide a few of those, as in the rule of three. An estimate that is `curved`, not a plain mean, may be skewed
    either way. With one sample, or no spread at all, the row is NaN.
    """
    quantile = student_quantile(confidence, samples - 1)[:, None]
    tail = np.abs(skew)[:, None] * np.ones(2) if curved else skew[:, None] * np.array([-1, 1])
    # A sample understates a long tail, and the more so the longer it is.
    tail = np.clip(tail * (1 + np.abs(tail)), UNSEEN_SKEW / np.maximum(samples, 2)[:, None], 1)
    hall = 3 / tail * (1 - np.cbrt(1 - tail * (quantile + tail / 6)))
    reach = np.hypot(np.maximum(quantile, hall) * error[:, None], -math.log((1 - confidence) / 2) * unseen)
    reach[~(reach.max(axis=1) > 1e-12 * np.abs(mean))] = np.nan
    return np.stack([mean - reach[:, 0], mean + reach[:, 1]], axis=1)


def proportion_intervals(share: Floats, samples: Ints, confidence: float) -> Floats:
    """Agresti and Coull's intervals, for samples that are all 0 or 1."""
    z = normal_quantile(confidence)
    trials = np.where(samples > 1, samples + z**2, np.nan)
    centre = (share * samples + z**2 / 2) / trials
    half = z * np.sqrt(centre * (1 - centre) / trials)
    return np.stack([np.maximum(centre - half, 0), np.minimum(centre + half, 1)], axis=1)
