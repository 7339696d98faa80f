"""A warning for a best policy that spends its time where a range cuts the model off."""

from collections.abc import Iterator

import numpy as np

from spec_rl.diagnostics import Diagnostic, warning
from spec_rl.problem import Outcomes, Problem, Result
from spec_rl.problem.arrays import Floats, Ints, rows_of
from spec_rl.problem.names import label

REAL_TIME = 0.05
"""The share of its steps that a policy may spend at an edge without a warning."""
RUNS, STEPS = 128, 250
"""A seeded simulation is exact enough for a warning, and its cost does not grow with the states."""


def clipped_ranges(problem: Problem, result: Result) -> Iterator[Diagnostic]:
    model = problem.model
    if not model.clips or result.choice is None:
        return
    pairs, weight = _visits(problem, result)
    states = np.searchsorted(model.first_pair, pairs, "right") - 1
    variables = {**model.states.take(states).variables, **model.actions.take(model.pair_action[pairs]).variables}
    for variable, edge, at, touched in model.clips if weight.any() else ():
        if (share := weight[touched(variables)].sum() / weight.sum()) >= REAL_TIME:
            message = (
                f"The best policy spends about {share:.0%} of its time against this limit, where the range of"
                f" {variable} ends at {label(edge)}, so the range shapes the answer. Widen it; or, if the limit is"
                " real, move its formula to `let`."
            )
            yield warning("clipped-range", message, at)


def _visits(problem: Problem, result: Result) -> tuple[Ints, Floats]:
    """The pairs that the policy takes after the first step, and the discount on each."""
    model, random, staged = problem.model, np.random.default_rng(0), result.stages and result.stages.choice
    state: Ints = random.choice(len(model.start), RUNS, p=model.start)
    pairs, weights = [state[:0]], [np.zeros(0)]
    for step in range(min(problem.horizon or STEPS, STEPS)):
        choice = result.choice if staged is None else staged[step]
        assert choice is not None
        state, weight = state[choice[state] >= 0], problem.discount**step
        if not len(state) or weight < 0.01:
            break
        if step:  # the start is not the policy's doing
            pairs.append(choice[state])
            weights.append(np.full(len(state), weight))
        state = _successors(model.outcomes, choice[state], random.random(len(state)))
    return np.concatenate(pairs), np.concatenate(weights)


def _successors(outcomes: Outcomes, pairs: Ints, uniform: Floats) -> Ints:
    entries, first = rows_of(outcomes.first, outcomes.rows(pairs))
    # Each row sums to 1, so the nth takes up the running total from n to n + 1.
    picked = np.searchsorted(np.cumsum(outcomes.probability[entries]), np.arange(len(pairs)) + uniform)
    return outcomes.successor[entries[np.clip(picked, first[:-1], first[1:] - 1)]]
