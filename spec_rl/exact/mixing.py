"""Running a large chain forward, which beats factorising it for as long as it mixes quickly.

If one step multiplies every state's share by between `low` and `high`, so does every later one, since no weight is
negative (Collatz, 1942). Once those two agree, the rest is a geometric series.
"""

import math
from collections.abc import Callable

import numpy as np

from spec_rl.exact.tolerance import DEFAULT_TOLERANCE, SMALL_STATES
from spec_rl.numerics import Chain, Floats, Kernel
from spec_rl.numerics.kernels import ahead

PATIENCE = 6
"""Sweeps in which neither the states reached double, nor the gap between `low` and `high` halves."""


def settled_visits(chain: Chain, leak: Floats, start: Floats) -> Floats | None:
    """The mean visits to each state, or `None` if they are slow to settle."""
    if not (found := _settle(chain, start, lambda high: DEFAULT_TOLERANCE * (1 - high))):
        return None
    before, share = found
    return before + share * (share.sum() / (share * leak).sum() if share.any() else 0)


def settled_share(chain: Chain, start: Floats) -> tuple[Floats, Floats] | None:
    """For a chain that never leaks: the mean visits, and the long-run share.

    Parts that meet only rarely would seem settled too, so a second run must get to the same shares from elsewhere.
    """

    def run(first: Floats) -> tuple[Floats, Floats] | None:
        return _settle(chain, first, lambda _: DEFAULT_TOLERANCE)

    elsewhere = ahead(lambda _: run(np.random.default_rng(0).random(len(start))), len(chain.successor))
    found, other = run(start), elsewhere()
    if not (found and other and np.allclose(found[1], other[1] / other[1].sum(), 20 * DEFAULT_TOLERANCE, 0)):
        return None
    return np.where(found[1] > 0, np.inf, found[0]), found[1]


def _settle(chain: Chain, start: Floats, allowed: Callable[[float], float]) -> tuple[Floats, Floats] | None:
    """The sum of the shares before the last, and the last."""
    share, before, spare = start.copy(), np.zeros(len(start)), np.zeros(len(start))
    waited, reached_before, gap_before = 0, 0, math.inf
    while waited < PATIENCE and len(start) > SMALL_STATES:
        push(chain, share, spare)
        low, high, reached = _compare.sized(2 * len(start))(share, spare, before)
        share, spare, waited = spare, share, waited + 1
        if not reached or high - low <= allowed(high):
            return before, share
        if reached >= 2 * reached_before or high - low < gap_before / 2:
            waited, reached_before, gap_before = 0, max(reached, reached_before), min(high - low, gap_before)
    return None


def push(chain: Chain, share: Floats, into: Floats) -> None:
    """Add where each row's share goes."""
    _push.sized(len(chain.successor) + len(share))(chain, share, into)


@Kernel
def _push(chain: Chain, share: Floats, into: Floats) -> None:
    for row in range(len(share)):
        amount = share[row]
        if amount:
            for entry in range(chain.first[row], chain.first[row + 1]):
                into[chain.successor[entry]] += amount * chain.weight[entry]


@Kernel
def _compare(old: Floats, new: Floats, before: Floats) -> tuple[float, float, int]:
    """This also moves `old` into `before`."""
    low, high, reached = math.inf, 0.0, 0
    for state in range(len(old)):
        if old[state] or new[state]:
            growth = new[state] / old[state] if old[state] else math.inf
            low, high, reached = min(low, growth), max(high, growth), reached + (new[state] > 0)
            before[state], old[state] = before[state] + old[state], 0.0
    return low, high, reached
