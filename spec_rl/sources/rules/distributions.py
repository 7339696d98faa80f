"""The distributions that a draw may have, for many sets of arguments at once."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spec_rl.numerics import Batch
from spec_rl.problem.arrays import MACHINE_EPSILON, Array, Flags, Floats, Ints, offsets, owners, per_run, spread
from spec_rl.problem.probabilities import SUM_TOLERANCE
from spec_rl.sources.formula.arithmetic import ONE, OPERATIONS, decimal, rounded

TAIL = 1e-12
"""An endless tail is folded into the last outcome once its chance is below this."""
DEEP_TAIL = 1e-60
"""The same, where so rare an outcome may matter."""
LEFT_OUT = 1e-19
"""The most chance that lies outside a family's `support`."""
RAREST_QUANTILE = 1e-300
"""SciPy's quantiles lose their digits beyond this."""


class Family(NamedTuple):
    """A distribution over whole numbers. Each function takes one array for each argument."""

    arguments: tuple[str, ...] | None
    """`None` for one probability for each outcome."""
    needs: str
    valid: Callable[..., Flags]
    support: Callable[..., tuple[Floats | int, Floats | int]]
    mass: Callable[..., Floats]
    """Takes the outcomes first. With one probability for each outcome, it then takes their sets and the whole table."""
    extent: Callable[..., tuple[Floats | int, Floats | int]] | None = None
    """Where `support` may leave outcomes out: a range outside which lies at most the chance that is given first."""
    at_least: Callable[..., Floats] | None = None
    """Where there is no last outcome: the chance of one well above the mean, or of any after it."""
    value: Callable[..., Floats] = lambda k, *_: k
    """What each outcome stands for, where the distribution is really over other numbers."""
    step: float | None = None
    """There: how far apart those are, or NaN if unevenly."""
    heavy: bool = False
    """Whether a deep tail is many times as long as the rest."""

    def listed(self, tail: float, *arguments: Floats) -> tuple[Floats | int, Floats | int]:
        """The range of the outcomes to work out, for a `tail` to be folded."""
        return self.extent(tail * 1e-17, *arguments) if self.extent and tail < TAIL else self.support(*arguments)


def _whole(number: Floats) -> Flags:
    whole: Flags = (number == np.floor(number)) & (np.abs(number) < 2**53)
    return whole


def _chance(p: Floats) -> Flags:
    return (p >= 0) & (p <= 1)


def _for_each(function: Callable[[int], float], number: Floats) -> Floats:
    values, position = np.unique(number, return_inverse=True)
    return np.array([function(max(int(value), 0)) for value in values.tolist()], float)[position]


def _log_factorial(number: Floats) -> Floats:
    return _for_each(lambda value: math.lgamma(value + 1), number)


def _factorial(number: Floats) -> Floats:
    return _for_each(lambda value: math.factorial(value) if value <= 170 else math.nan, number)


def _complement(p: Floats) -> Floats:
    """As typed: in floats, 1 - 0.999999999999 has only four right digits."""
    return decimal(OPERATIONS["-"](ONE, rounded(p)))


def _most_exact(product: Floats, logarithm: Floats) -> Floats:
    """A logarithm costs a digit or two, but holds a product whose factors do not fit in a float."""
    rough = np.exp(logarithm)
    return np.where(np.abs(product - rough) < 1e-12 * rough, product, rough)


def _log_power(base: Floats, power: Floats) -> Floats:
    return np.where(power == 0, 0, power * np.log(base))


def _around(mean: Floats, deviation: Floats, most: Floats | float) -> tuple[Floats, Floats]:
    """Outside this range the chance is far below rounding."""
    reach = 12 * deviation + 30
    return np.maximum(np.floor(mean - reach), 0), np.minimum(np.ceil(mean + reach), most)


def _binomial(k: Floats, n: Floats, p: Floats) -> Floats:
    q, ways = _complement(p), _log_factorial(n) - _log_factorial(k) - _log_factorial(n - k)
    product = _factorial(n) / _factorial(k) / _factorial(n - k) * p**k * q ** (n - k)
    return _most_exact(product, ways + _log_power(p, k) + _log_power(q, n - k))


def _poisson(k: Floats, mean: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return _most_exact(mean**k / _factorial(k) * np.exp(-mean), _log_power(mean, k) - mean - _log_factorial(k))


def _poisson_at_least(k: Floats, mean: Floats) -> Floats:
    chance = term = _poisson(k, mean)
    while (term > MACHINE_EPSILON / 64 * chance).any():
        k = k + 1
        term = term * mean / k
        chance = chance + term
    return chance


def _poisson_extent(chance: float, mean: Floats) -> tuple[Floats, Floats]:
    """Chernoff's bounds. Newton's method starts from Bernstein's, and stays on the safe side."""
    rarity, nothing, mean = math.log(2) - math.log(chance), mean <= 0, np.maximum(mean, 1e-300)
    reach = np.sqrt(2 * rarity * mean)
    high = mean + reach + rarity
    for _ in range(3):
        high = (rarity + high - mean) / np.log(high / mean)
    return np.maximum(np.floor(mean - reach), 0), np.where(nothing, 0, np.ceil(high))


def _binomial_extent(chance: float, n: Floats, p: Floats) -> tuple[Floats, Floats]:
    """Poisson's bounds hold for a binomial of the same mean."""
    low, high = _poisson_extent(chance, n * p)
    return low, np.minimum(high, n)


def _geometric_extent(chance: float, p: Floats) -> tuple[int, Floats]:
    return 1, 1 + np.ceil(math.log(chance) / np.log1p(-np.clip(p, 1e-300, 1)))


def _negative_binomial(k: Floats, n: Floats, p: Floats) -> Floats:
    from scipy.special import betaln

    return np.exp(_log_power(p, n) + _log_power(_complement(p), k) - np.log(n + k) - betaln(n, k + 1))


def _negative_binomial_at_least(k: Floats, n: Floats, p: Floats) -> Floats:
    from scipy.special import betainc

    return np.asarray(betainc(k, n, _complement(p)))


def _negative_binomial_extent(chance: float, n: Floats, p: Floats) -> tuple[Floats, Floats]:
    """It is a Poisson whose mean is a gamma, and each of the two is given half of the chance."""
    from scipy.special import gammainccinv, gammaincinv

    chance, shape, scale = max(chance, RAREST_QUANTILE), np.maximum(n, 1e-300), 1 / np.clip(p, 1e-100, 1) - 1
    low, high = (scale * quantile(shape, chance / 4) for quantile in (gammaincinv, gammainccinv))
    # Larger means are refused for their size all the same, and a float cannot step past them.
    low, high = np.minimum(low, 1e14), np.minimum(high, 1e15)
    return _poisson_extent(chance / 2, low)[0], _poisson_extent(chance / 2, high)[1]


def _hypergeometric(k: Floats, population: Floats, successes: Floats, draws: Floats) -> Floats:
    choices = [(successes, k), (population - successes, draws - k), (population, draws)]
    ways = [_factorial(n) / _factorial(r) / _factorial(n - r) for n, r in choices]
    logs = [_log_factorial(n) - _log_factorial(r) - _log_factorial(n - r) for n, r in choices]
    return _most_exact(ways[0] * ways[1] / ways[2], logs[0] + logs[1] - logs[2])


FAMILIES = {
    "bernoulli": Family(
        ("p",), "p from 0 to 1", _chance, lambda p: (0, 1), lambda k, p: np.where(k == 1, p, _complement(p))
    ),
    "binomial": Family(
        ("n", "p"),
        "a whole n from 0 up, and p from 0 to 1",
        lambda n, p: _whole(n) & (n >= 0) & _chance(p),
        lambda n, p: _around(n * p, np.sqrt(n * p * (1 - p)), n),
        _binomial,
        _binomial_extent,
    ),
    "poisson": Family(
        ("mean",),
        "a mean from 0 up",
        lambda mean: mean >= 0,
        lambda mean: _around(mean, np.sqrt(mean), np.inf),
        _poisson,
        _poisson_extent,
        _poisson_at_least,
    ),
    "geometric": Family(
        ("p",),
        "p above 0 and at most 1",
        lambda p: (p > 0) & (p <= 1),
        lambda p: _geometric_extent(TAIL**2, p),
        lambda k, p: p * _complement(p) ** np.maximum(k - 1, 0),
        _geometric_extent,
        lambda k, p: _complement(p) ** (k - 1),
    ),
    "negative_binomial": Family(
        ("n", "p"),
        "an n from 0 up, and p above 0 and at most 1",
        lambda n, p: (n >= 0) & (p > 0) & (p <= 1),
        lambda n, p: _negative_binomial_extent(LEFT_OUT, n, p),
        lambda k, n, p: np.where(n == 0, k == 0, _negative_binomial(k, n, p)),
        _negative_binomial_extent,
        _negative_binomial_at_least,
    ),
    "hypergeometric": Family(
        ("population", "successes", "draws"),
        "whole numbers from 0 up, with successes and draws at most the population",
        lambda *counts: np.all([_whole(count) & (count >= 0) & (count <= counts[0]) for count in counts], axis=0),
        lambda population, successes, n: (np.maximum(n + successes - population, 0), np.minimum(successes, n)),
        _hypergeometric,
    ),
    "uniform": Family(
        ("low", "high"),
        "whole numbers, with low at most high (`between` draws real ones)",
        lambda low, high: _whole(low) & _whole(high) & (low <= high),
        lambda low, high: (low, high),
        lambda k, low, high: np.ones(len(k)),
    ),
    "categorical": Family(
        None,
        "probabilities from 0 to 1 that sum to 1",
        lambda *p: (np.min(p, axis=0) >= -TAIL) & (np.abs(np.sum(p, axis=0) - 1) <= SUM_TOLERANCE),
        lambda *p: (0, len(p) - 1),
        lambda k, sets, p: p[k.astype(int), sets],
    ),
}


class Distributions:
    """One family with several sets of arguments, and a `cap` on its outcomes. An invalid set has one outcome, NaN."""

    def __init__(self, family: Family, arguments: list[Floats], cap: Floats, tail: float) -> None:
        self.family, self.arguments, self._tail = family, np.array(arguments), tail
        with np.errstate(all="ignore"):
            self.valid = family.valid(*arguments) & (~np.isnan(cap) if family.step else _whole(cap) | (cap == np.inf))
            low, self._high = (np.where(self.valid, end, 0.0) for end in family.listed(tail, *arguments))
        self._cap = np.where(self.valid, cap, 0)
        self._last = np.ceil(self._cap / (family.step or 1)) if family.at_least else np.inf
        self._low = np.minimum(low, self._last)
        self.sizes = np.minimum(self._high, self._last) - self._low + 1

    def outcomes(self, sets: Ints) -> tuple[Ints, Array, Floats]:
        """For some of the sets: offsets, values and probabilities."""
        first = offsets(self.sizes[sets].astype(np.int64))
        runs, owner = Batch(slice(len(sets)), slice(first[-1]), first), sets[owners(first)]
        valid, value = self.valid[owner], self._low[owner] + runs.time()
        mass = np.ones(len(value))
        given = self.arguments[:, owner[valid]] if self.family.arguments else (owner[valid], self.arguments)
        with np.errstate(all="ignore"):
            mass[valid] = self.family.mass(value[valid], *given)
        if self.family.at_least:
            # The last outcome kept takes the whole tail.
            capped = np.flatnonzero((self._high > self._last)[sets])
            last = first[capped + 1] - 1
            mass[last] += np.maximum(1 - per_run(np.add, mass, first)[capped], 0)
            rare = last[mass[last] < 0.01]  # taking it from 1 has lost its digits
            mass[rare] = self.family.at_least(value[rare], *self.arguments[:, owner[rare]])
            tail = runs.accumulate(mass, 1.0)
            mass = np.where(tail < self._tail, 0, np.where(np.append(tail[1:], 0) < self._tail, tail, mass))
        kept = mass > 0
        if self.family.step:
            with np.errstate(all="ignore"):
                value[valid] = self.family.value(value[valid], *given)
        value = np.where(valid, np.minimum(value, self._cap[owner]), np.nan)
        first, mass = offsets(kept)[first], mass[kept]
        return first, value[kept], mass / spread(per_run(np.add, mass, first), first)
