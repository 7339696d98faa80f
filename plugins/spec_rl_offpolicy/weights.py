"""Whether importance weights can be trusted. The weights that a log happens to hold cannot say: the rare large ones
that it lacks are the very ones that matter."""

import numpy as np

from spec_rl.numerics import Chain, per_run, total
from spec_rl_offpolicy.evidence import Evidence

LOOK_AHEAD = 200
CONTRADICTION = 5
"""In standard errors."""


def expected_effective_size(evidence: Evidence) -> float:
    """The number of episodes over the mean square that the counted model gives their discounted weights."""
    log, model, lengths = evidence.log, evidence.counted.model, np.diff(evidence.log.first_step)
    ratio = total(evidence.ratio, log.pair, len(log.pair_counts)) / log.pair_counts
    stepping = len(lengths) - np.cumsum(np.bincount(lengths))
    arriving = stepping + np.bincount(lengths, log.cut)
    forward = Chain(model.first_outcome, model.successor, model.probability).transposed(len(model.states))
    acting, plain, squared, sums = ~model.terminal, model.start, model.start, np.zeros(2)
    for time in range(min(len(stepping) - 1, LOOK_AHEAD)):
        recorded = stepping[time] / arriving[time] * acting
        plain = (plain * recorded)[model.pair_state] * evidence.target.policy.probability
        squared = (squared * recorded)[model.pair_state] * evidence.target.policy.probability * ratio
        sums += plain.sum(), squared.sum()
        if not 1e-9 * sums[1] < squared.sum() < 1e12:
            break
        plain, squared = (evidence.discount**2 * forward.ahead(mass) for mass in (plain, squared))
    return float(len(lengths) * sums[0] / sums[1]) if sums[1] else 0.0


def contradicted(evidence: Evidence) -> float | None:
    """The mean of the steps' ratios, if it is not the 1 that true propensities would give."""
    log, first = evidence.log, evidence.counted.model.first_pair
    ratio = total(evidence.ratio, log.pair, len(log.pair_counts)) / log.pair_counts
    squares = per_run(np.add, evidence.policy.probability * ratio, first)[:-1]
    tried = 1 - evidence.target.untried[:-1]
    variance = max((log.visits * (squares - tried**2)).sum(), ((evidence.ratio - 1) ** 2).sum())
    found, least = evidence.ratio.sum(), (log.visits * tried).sum()
    excess = max(found - len(log.state), least - found)
    # Propensities that were rounded are let be.
    return float(found / len(log.state)) if excess > max(CONTRADICTION * variance**0.5, 0.01 * least) else None
