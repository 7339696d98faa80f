"""The best mixture of the policies found so far: a linear program with one row for each bound."""

from typing import Any, NamedTuple

import numpy as np

from spec_rl.exact.constrained.pricing import Column, Lagrangian
from spec_rl.numerics import Floats, magnitude

PRECISION = 1e-10
EASING = 1e-8
"""At a kink many prices fit. Easing the bounds by this share picks the one that easing them further would earn."""


class Mixture(NamedTuple):
    weights: Floats
    prices: Floats
    feasible: bool


def best_mixture(lagrangian: Lagrangian, columns: list[Column], dearest: Floats) -> Mixture:
    """A bound may be broken at its `dearest` price, so there is always an answer."""
    from scipy.optimize import linprog

    room, whole = np.array(list(map(lagrangian.room, columns))).T, np.array([not one.is_loop for one in columns])
    value = np.array([one.value for one in columns])
    value -= value[whole][-1] * whole  # late columns differ only in their last digits
    worth, units, rows = magnitude(value) or 1, np.abs(room).max(axis=1), len(room)
    units[units == 0] = 1

    def solved(easing: float) -> Any:
        return linprog(
            np.append(-value, dearest * units) / worth,
            np.hstack([-room / units[:, None], -np.eye(rows)]),
            np.full(rows, easing),
            np.append(whole, np.zeros(rows))[None],
            [1],
            method="highs-ds",
            options={"primal_feasibility_tolerance": PRECISION, "dual_feasibility_tolerance": PRECISION},
        )

    exact, eased = solved(0), solved(EASING)
    if exact.x is None or eased.x is None:  # a loop gains even at the dearest prices
        return Mixture(np.zeros(len(columns)), dearest, False)
    weights, broken = np.split(exact.x, [len(columns)])
    doubt = np.max([one.errors for one in columns], axis=0) / units
    prices = np.maximum(-eased.ineqlin.marginals, 0) * worth / units
    return Mixture(weights * (weights > 1e-14), prices, bool((broken <= PRECISION + doubt).all()))
