"""How closely probabilities must sum to 1."""

from spec_rl.problem.arrays import MACHINE_EPSILON

SUM_TOLERANCE = 1.000001e-5
"""Sums this close to 1 are rescaled. The excess lets 0.33333 three times pass."""

ROUNDING = MACHINE_EPSILON
"""After rescaling, a sum is within this much of 1 for each of its terms. Error bounds allow for it."""
