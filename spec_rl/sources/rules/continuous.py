"""Distributions over real numbers, and the two ways in which a draw makes one discrete."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import NamedTuple

import numpy as np

from spec_rl.problem.arrays import Flags, Floats
from spec_rl.sources.formula.arithmetic import OPERATIONS, ROUNDING, Number, decimal, rounded
from spec_rl.sources.rules.distributions import LEFT_OUT, RAREST_QUANTILE, Family


class Law(NamedTuple):
    """Each function takes one array for each argument, after any that is named here."""

    arguments: tuple[str, ...]
    needs: str
    valid: Callable[..., Flags]
    sides: Callable[..., tuple[Floats, Floats]]
    """The chances below and above a number. Neither is taken from 1, so a rare one keeps its digits."""
    ends: Callable[..., tuple[Floats | int, Floats | int]]
    """A range with at most a given chance on either side of it."""
    lowest: Callable[..., Floats]
    """What a given share of the outcomes, the lowest, adds to the mean."""
    quantile: Callable[..., Floats]
    bounded: bool = False
    heavy: bool = False


def in_steps(law: Law, step: float) -> Family:
    """Rounded to the nearest multiple of `step`. The outcome k is the kth multiple."""

    def multiple(k: Floats, *_: Floats) -> Floats:
        return decimal(OPERATIONS["*"](Number(k), rounded(np.array(step))))

    def mass(k: Floats, *arguments: Floats) -> Floats:
        (before, onward), (so_far, after) = (law.sides(multiple(k + half), *arguments) for half in (-0.5, 0.5))
        return np.maximum(np.where(before < 0.5, so_far - before, onward - after), 0)

    def extent(chance: float, *arguments: Floats) -> tuple[Floats, Floats]:
        low, high = law.ends(max(chance / 2, RAREST_QUANTILE), *arguments)
        # Further out a float cannot count the steps, so the range is stretched until it is refused for its size.
        return np.minimum(np.floor(low / step), 2.0**50), np.maximum(np.ceil(high / step), -(2.0**50))

    def at_least(k: Floats, *arguments: Floats) -> Floats:
        return law.sides(multiple(k - 0.5), *arguments)[1]

    family = Family(law.arguments, law.needs, law.valid, partial(extent, LEFT_OUT), mass, value=multiple, step=step)
    return family if law.bounded else family._replace(extent=extent, at_least=at_least, heavy=law.heavy)


def in_slices(law: Law, count: int) -> Family:
    """Equally likely slices, each at its own mean, so that the whole keeps its mean. The outcome k is the kth slice."""

    def mean(k: Floats, *arguments: Floats) -> Floats:
        before, so_far = (count * law.lowest(edge / count, *arguments) for edge in (k, k + 1))
        value = decimal(Number(so_far - before, 4 * ROUNDING * (np.abs(so_far) + np.abs(before))))
        return np.clip(value, *law.ends(RAREST_QUANTILE, *arguments))

    return Family(
        law.arguments,
        law.needs,
        law.valid,
        lambda *_: (0, count - 1),
        lambda k, *_: np.ones(len(k)),
        value=mean,
        step=np.nan,
    )


def _special() -> ModuleType:
    import scipy.special

    return scipy.special


def _positive(spread: Floats) -> Floats:
    """A spread of 0 makes the outcome certain, and so does this one, which can be divided by."""
    return np.maximum(spread, 1e-300)


def _normal_sides(x: Floats, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    z = (x - mean) / _positive(sd)
    return _special().ndtr(z), _special().ndtr(-z)


def _normal_ends(chance: float, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    reach = -_special().ndtri(chance) * np.maximum(sd, 0)
    return mean - reach, mean + reach


def _normal_lowest(share: Floats, mean: Floats, sd: Floats) -> Floats:
    return np.asarray(mean * share - sd * np.exp(-(_special().ndtri(share) ** 2) / 2) / np.sqrt(2 * np.pi))


def _lognormal_ends(chance: float, mu: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    low, high = _normal_ends(chance, mu, sigma)
    return np.exp(low), np.exp(high)


def _lognormal_lowest(share: Floats, mu: Floats, sigma: Floats) -> Floats:
    return np.asarray(np.exp(mu + sigma**2 / 2) * _special().ndtr(_special().ndtri(share) - sigma))


def _gamma_sides(x: Floats, shape: Floats, scale: Floats) -> tuple[Floats, Floats]:
    shape, x = _positive(shape), np.maximum(x, 0) / _positive(scale)
    return _special().gammainc(shape, x), _special().gammaincc(shape, x)


def _gamma_ends(chance: float, shape: Floats, scale: Floats) -> tuple[Floats, Floats]:
    shape, scale = _positive(shape), np.maximum(scale, 0) * (shape > 0)
    return scale * _special().gammaincinv(shape, chance), scale * _special().gammainccinv(shape, chance)


def _gamma_lowest(share: Floats, shape: Floats, scale: Floats) -> Floats:
    return np.asarray(shape * scale * _special().gammainc(shape + 1, _special().gammaincinv(_positive(shape), share)))


def _beta_sides(x: Floats, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    return _special().betainc(a, b, np.clip(x, 0, 1)), _special().betaincc(a, b, np.clip(x, 0, 1))


def _beta_lowest(share: Floats, a: Floats, b: Floats) -> Floats:
    x = _special().betaincinv(a, b, share)
    # The second term is 0, unless so much lies next to 1 that rounding the quantile has changed its share.
    return np.asarray(a / (a + b) * _special().betainc(a + 1, b, x) + x * (share - _special().betainc(a, b, x)))


def _between_sides(x: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    below, above = (np.clip(part / _positive(high - low), 0, 1) for part in (x - low, high - x))
    return np.where(x >= high, 1, below), np.where(x >= high, 0, above)


LAWS = {
    "normal": Law(
        ("mean", "sd"),
        "an sd from 0 up",
        lambda mean, sd: np.isfinite(mean) & (sd >= 0),
        _normal_sides,
        _normal_ends,
        _normal_lowest,
        lambda share, mean, sd: _normal_ends(share, mean, sd)[0],
    ),
    "lognormal": Law(
        ("mu", "sigma"),
        "the mean and the sd of its logarithm: a sigma from 0 up, and not so large that the mean overflows",
        lambda mu, sigma: (mu + sigma**2 / 2 < 600) & (sigma >= 0),
        lambda x, mu, sigma: _normal_sides(np.log(np.maximum(x, 0)), mu, sigma),
        _lognormal_ends,
        _lognormal_lowest,
        lambda share, mu, sigma: _lognormal_ends(share, mu, sigma)[0],
        heavy=True,
    ),
    "gamma": Law(
        ("shape", "scale"),
        "a shape and a scale from 0 up",
        lambda shape, scale: (shape >= 0) & (scale >= 0),
        _gamma_sides,
        _gamma_ends,
        _gamma_lowest,
        lambda share, shape, scale: _gamma_ends(share, shape, scale)[0],
    ),
    "exponential": Law(
        ("mean",),
        "a mean from 0 up",
        lambda mean: mean >= 0,
        lambda x, mean: _gamma_sides(x, np.ones(()), mean),
        lambda chance, mean: _gamma_ends(chance, np.ones(()), mean),
        lambda share, mean: _gamma_lowest(share, np.ones(()), mean),
        lambda share, mean: -mean * np.log1p(-share),
    ),
    "beta": Law(
        ("a", "b"),
        "a and b above 0",
        lambda a, b: (a > 0) & (b > 0),
        _beta_sides,
        lambda chance, a, b: (0, 1),
        _beta_lowest,
        lambda share, a, b: _special().betaincinv(a, b, share),
        bounded=True,
    ),
    "between": Law(
        ("low", "high"),
        "low at most high",
        lambda low, high: low <= high,
        _between_sides,
        lambda chance, low, high: (low, high),
        lambda share, low, high: share * (low + (high - low) * share / 2),
        lambda share, low, high: low + (high - low) * share,
        bounded=True,
    ),
}
