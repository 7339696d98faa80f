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
    """If not, it is the mixture that breaks the bounds least, and the prices only say which of them to work on."""


def best_mixture(lagrangian: Lagrangian, columns: list[Column], units: Floats) -> Mixture | None:
    """`units` is a usual size for each bound's room. `None` if the value has no limit."""
    from scipy.optimize import linprog

    room, whole = np.array(list(map(lagrangian.room, columns))).T, np.array([not one.is_loop for one in columns])
    room, rows = room / units[:, None], len(room)

    def solved(costs: Floats, easing: Floats, may_break: bool) -> Any:
        return linprog(
            np.append(costs, np.ones(rows)),
            np.hstack([-room, -np.eye(rows) * may_break]),
            easing,
            np.append(whole, np.zeros(rows))[None],
            [1],
            method="highs-ds",
            options={"primal_feasibility_tolerance": PRECISION, "dual_feasibility_tolerance": PRECISION},
        )

    nearest = solved(np.zeros(len(columns)), np.zeros(rows), may_break=True)
    weights, broken = np.split(nearest.x, [len(columns)])
    if (broken > PRECISION + np.max([one.errors for one in columns], axis=0) / units).any():
        return Mixture(weights, np.maximum(-nearest.ineqlin.marginals, 0) / units, False)
    value = np.array([one.value for one in columns])
    value -= value[whole][-1] * whole  # late columns differ only in their last digits
    worth, broken = magnitude(value) or 1, np.maximum(broken, 0)
    exact, eased = (solved(-value / worth, broken + easing, may_break=False) for easing in (0, EASING))
    if eased.x is None:
        return None
    weights = (eased if exact.x is None else exact).x[: len(columns)]
    return Mixture(weights * (weights > 1e-14), np.maximum(-eased.ineqlin.marginals, 0) * worth / units, True)
