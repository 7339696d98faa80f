"""A test of the Markov property: would the answer change if the state remembered a little of its past?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spec_rl.estimation.estimates import Estimate, Units
from spec_rl.estimation.valuation import Valuation
from spec_rl.numerics.counting import count
from spec_rl.problem import Log, Names, Policy, Problem
from spec_rl.problem.arrays import Ints, distinct, first_largest, offsets, per_run, positions, total

FEWEST_STEPS = 20
"""A state is split by a memory only where each action of the policy is left with this many steps."""
SIGNIFICANT = 3.5
"""In standard errors. A Markov log fails one of the four tests about once in 400."""


class Shift(NamedTuple):
    """How far the start value moves when the state remembers something more."""

    memory: str
    size: float
    significant: bool


def markov_shifts(problem: Problem, policy: Policy | None, only_cuts: bool) -> Iterator[Shift]:
    """One for each memory that the log has the data to test (after Hausman, 1978).

    With `only_cuts` the answer takes from the model just the values that complete cut episodes.
    """
    log, units = problem.log, Units.markov(problem.log)
    weight = log.cut * problem.discount ** np.diff(log.first_step) if only_cuts else 1.0
    plain = replace(log, action=None) if policy is None else log

    def valued(log: Log, policy: Policy | None) -> Estimate:
        return Valuation(count(log), policy, problem).estimate(units, log.last_state if only_cuts else None, weight)

    without = None
    for memory, after in _memories(log):
        if refined := _remembering(plain, after, policy):
            without, remembering = without or valued(plain, policy and Policy(policy.probability)), valued(*refined)
            size = abs(remembering.value - without.value)
            error = np.sqrt(((remembering.influence - without.influence) ** 2).sum())
            yield Shift(memory, size, size > max(SIGNIFICANT * error, 1e-9 * abs(without.value)))


def _memories(log: Log) -> Iterator[tuple[str, Ints]]:
    """Each kind of memory, as a code from 1 that it holds after each step. Before the first it holds 0."""
    time = positions(log.first_step)
    quartiles = np.searchsorted(np.cumsum(np.bincount(time)), np.array([0.25, 0.5, 0.75]) * len(time))
    yield "the episode's age", np.searchsorted(np.maximum(quartiles, 1), np.arange(1, time.max() + 2), "right")[time]
    yield "the previous state", log.state + 1
    if log.action is not None:
        yield "the previous action", log.action + 1
    usual = total(log.reward, log.pair, len(log.pair_counts)) / log.pair_counts
    yield "the previous reward", 1 + (log.reward > (usual + 1e-9 * np.abs(usual))[log.pair])


def _remembering(log: Log, after: Ints, policy: Policy | None) -> tuple[Log, Policy | None] | None:
    """The log and the policy on states that hold the memory, or `None` if there is too little data to split any."""
    steps, filled, width = len(log.state), np.diff(log.first_step) > 0, np.int64(after.max()) + 1
    before, at_end = np.roll(after, 1), np.where(filled, after[log.first_step[1:] - 1], 0)
    before[log.first_step[:-1][filled]] = 0
    keys = np.concatenate([log.state * width + before, np.maximum(log.last_state, 0) * width + at_end])
    cells, cell = distinct(keys, len(log.states) * int(width))
    state, size = cells // width, _fewest_steps(log, cell[:steps], cells // width, policy)

    # Each thin cell joins its state's largest, so that no pair is lost.
    first = offsets(np.bincount(state, minlength=len(log.states)))
    largest = first_largest(size, first)
    kept, merged = distinct(np.where(size >= FEWEST_STEPS, np.arange(len(cells)), largest[state]), len(cells))
    if len(kept) == np.count_nonzero(np.diff(first)):
        return None
    state, cell = state[kept], merged[cell]
    last_state = np.where(log.last_state < 0, -1, cell[steps:])
    refined = replace(
        log, states=Names.numbered(len(kept)), state=cell[:steps], last_state=last_state, terminal=log.terminal[state]
    )
    if policy is None:
        return refined, None
    choices = refined.choices
    return refined, Policy(policy.probability[log.choices.find_pairs(state[choices.pair_state], choices.pair_action)])


def _fewest_steps(log: Log, cell: Ints, state: Ints, policy: Policy | None) -> Ints:
    """For each cell of a state: the steps of whichever of the policy's actions has fewest there."""
    if policy is None:
        return np.bincount(cell, minlength=len(state))
    used, pairs = policy.probability > 0, np.int64(len(policy.probability))
    seen, kind = distinct((cell * pairs + log.pair)[used[log.pair]], len(state) * int(pairs))
    first = offsets(np.bincount(seen // pairs, minlength=len(state)))
    complete = np.diff(first) == per_run(np.add, used.astype(int), log.choices.first_pair)[state]
    fewest: Ints = per_run(np.minimum, np.bincount(kind), first) * complete
    return fewest
