"""Confidence intervals. The quantiles are computed here, since importing SciPy would double a small run's time."""

import math

import numpy as np

from spec_rl.problem.arrays import Floats, Ints

EXACT_BELOW = 100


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


def student_intervals(mean: Floats, error: Floats, samples: Ints, confidence: float) -> Floats:
    """Rows of low and high. Samples that never differed say nothing of their spread, and give NaN."""
    half = student_quantile(confidence, samples - 1) * np.where(error > 1e-13 * np.abs(mean), error, np.nan)
    return np.stack([mean - half, mean + half], axis=1)


def proportion_intervals(share: Floats, samples: Ints, confidence: float) -> Floats:
    """Agresti and Coull's intervals, for samples that are all 0 or 1."""
    z = normal_quantile(confidence)
    trials = np.where(samples > 1, samples + z**2, np.nan)
    centre = (share * samples + z**2 / 2) / trials
    half = z * np.sqrt(centre * (1 - centre) / trials)
    return np.stack([np.maximum(centre - half, 0), np.minimum(centre + half, 1)], axis=1)
