"""The estimators, all with per-decision weights (Precup, Sutton and Singh, 2000)."""

from typing import NamedTuple

import numpy as np

from spec_rl import Policy
from spec_rl.estimation import Valuation, effective_size
from spec_rl.numerics import (
    Batch,
    Flags,
    Floats,
    Ints,
    Spread,
    map_batches,
    offsets,
    owners,
    per_run,
    ratio,
    spread,
    total,
)
from spec_rl_offpolicy.evidence import Evidence


class Values(NamedTuple):
    values: Floats
    spread: Spread
    """Of the episodes' influence on each value."""
    effective: Floats
    """The effective number of episodes behind each value."""
    start_value: float
    influence: Floats
    """Each episode's part in the start value's error."""


def ordinary(evidence: Evidence) -> Values:
    return _from_returns(evidence, evidence.ratio * evidence.rewards(evidence.target))


def doubly_robust(evidence: Evidence, seed: int) -> Values:
    """Jiang and Li (2016). Each half of the episodes is corrected by a model counted from the other half."""
    log = evidence.log
    half = evidence.of_episode(np.random.default_rng(seed).permutation(len(log.last_state)) % 2 == 0)
    gain, first = evidence.ratio * evidence.rewards(evidence.target), evidence.counted.model.first_pair
    for own in (half, ~half):
        q, guess = _fitted_q(evidence, ~own)
        values = per_run(np.add, evidence.policy.probability * q, first) + evidence.target.untried * guess
        gain[own] += values[log.state[own]] - evidence.ratio[own] * q[log.pair[own]]
    return _from_returns(evidence, gain)


def _fitted_q(evidence: Evidence, steps: Flags) -> tuple[Floats, Floats]:
    """Q on the model counted from some steps, with the state's value as the guess for a pair that they lack."""
    whole, counted = evidence.counted.model, evidence.counted.transitions.count(steps)
    fitted = Valuation(counted, Policy(evidence.policy.probability[counted.pairs]), evidence.problem)
    guess = np.nan_to_num(fitted.values)
    q = spread(guess, whole.first_pair)
    q[counted.pairs] = fitted.q
    return q, guess


def _from_returns(evidence: Evidence, gain: Floats) -> Values:
    """Average the returns `G = gain + discount * ratio * next G` over each state's first visits."""
    log, size = evidence.log, len(evidence.log.states)

    def sample(batch: Batch) -> tuple[Floats, Ints, Floats, Floats]:
        odds, state = evidence.ratio[batch.steps], log.state[batch.steps]
        returns = batch.accumulate(gain[batch.steps], evidence.discount * odds)
        closing = np.zeros(len(odds))
        closing[batch.first[1:] - 1] = 1
        step, _ = batch.first_visits(state)
        return returns, state[step], returns[step], batch.accumulate(odds * closing, odds)[step]

    returns, state, sampled, weight = map(np.concatenate, zip(*map_batches(log, sample)))
    visits = np.bincount(state, minlength=size)
    values = ratio(total(sampled, state, size), visits)
    deviations = Spread.of((sampled - values[state]) / visits[state], state, size)
    from_start = evidence.per_episode(returns, evidence.target)
    influence = (from_start - from_start.mean()) / len(from_start)
    return Values(values, deviations, effective_size(weight, state, size), float(from_start.mean()), influence)


def weighted(evidence: Evidence) -> Values:
    """The weights are normalised from an episode's start, so only the states where episodes start get a value."""
    log, size = evidence.log, len(evidence.log.states)
    first_state = log.first_state
    values, influence = _normalised(evidence, first_state, size)
    deviations = Spread.of(influence, first_state, size)
    overall, influence = _normalised(evidence, np.zeros_like(first_state), 1)
    effective = effective_size(evidence.final_weight, first_state, size)
    return Values(values, deviations, effective, float(overall[0]), influence)


def _normalised(evidence: Evidence, group: Ints, groups: int) -> tuple[Floats, Floats]:
    """Each group's sum over time of its weighted mean reward, and each episode's influence on it.

    An episode that is over stays in the mean, with its last weight and no reward.
    """
    log, length = evidence.log, np.diff(evidence.log.first_step)
    longest = np.zeros(groups, np.int64)
    np.maximum.at(longest, group, length)
    first = offsets(longest + 1)  # a cell for each group and time, and one for the time after the longest episode
    cells, timeline = int(first[-1]), Batch(slice(groups), slice(first[-1]), first)
    cell, over = evidence.of_episode(first[group]) + evidence.time, first[group] + length

    resting = timeline.accumulate_forward(total(evidence.final_weight, over, cells), np.ones(cells))
    mass = total(evidence.weight, cell, cells) + resting
    reward = evidence.rewards(evidence.target)
    mean = ratio(total(evidence.weight * reward, cell, cells), mass, 0)
    discount = evidence.discount ** timeline.time()
    share = ratio(discount, mass, 0)

    playing = total(evidence.weight * share[cell] * (reward - mean[cell]), owners(log.first_step), len(length))
    influence = playing - evidence.final_weight * timeline.accumulate(share * mean, 1.0)[over]
    stepless = evidence.per_episode(np.zeros(len(reward)), evidence.target)
    episodes = np.bincount(group, minlength=groups)
    return timeline.totals(discount * mean) + ratio(total(stepless, group, groups), episodes), influence
