"""Right answers for small models, from dense matrices and by trying every policy. It shares no code with a planner."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from spec_rl.problem import Model, Problem
from spec_rl.problem.arrays import Floats, Ints, owners


def dense(model: Model) -> Floats:
    transitions = np.zeros((len(model.reward), len(model.states)))
    np.add.at(transitions, (owners(model.first_outcome), model.successor), model.probability)
    return transitions


def final_values(model: Model) -> Floats:
    return np.zeros(len(model.states)) if model.final_value is None else model.final_value


def deterministic(model: Model, choice: Ints) -> Floats:
    return np.isin(np.arange(len(model.reward)), choice).astype(float)


def policy_values(problem: Problem, probability: Floats) -> Floats:
    """What a policy earns from each state; under the average criterion, its gain."""
    model, size = problem.model, len(problem.model.states)
    taken = (model.pair_state == np.arange(size)[:, None]) * probability
    chain, reward = taken @ dense(model), taken @ model.reward
    if problem.criterion == "average":
        limit = (chain + np.diag(2.0 - chain.sum(axis=1))) / 2  # staying put half the time leaves the average alone
        for _ in range(50):
            limit = limit @ limit
            limit /= limit.sum(axis=1, keepdims=True)
        gain: Floats = limit @ reward
        return gain
    if problem.horizon is None:
        return np.linalg.solve(np.eye(size) - problem.discount * chain, reward)
    values = final_values(model)
    for _ in range(problem.horizon):
        values = reward + problem.discount * chain @ values
    return values


def every_policy(model: Model) -> Iterator[Floats]:
    for choice in product(*(model.pairs_of(state) for state in np.flatnonzero(~model.terminal).tolist())):
        yield deterministic(model, np.array(choice))


def optimal_values(problem: Problem) -> Floats:
    model, sign = problem.model, 1 if problem.objective == "maximize" else -1
    if problem.horizon is None:
        best: Floats = sign * np.max([sign * policy_values(problem, policy) for policy in every_policy(model)], axis=0)
        return best
    values = final_values(model)
    for _ in range(problem.horizon):
        q = sign * (model.reward + problem.discount * dense(model) @ values)
        values = sign * np.array([max(q[model.pairs_of(state)], default=0) for state in range(len(values))])
    return values


def true_values(problem: Problem) -> Floats:
    """Those of the problem's policy, or else the optimum's."""
    return optimal_values(problem) if problem.policy is None else policy_values(problem, problem.policy.probability)


def q_values(problem: Problem, values: Floats) -> Floats:
    """The true ones. Relative values may be shifted, so under the average criterion the given `values` are used."""
    gain, later = (
        0.0,
        true_values(problem if problem.horizon is None else replace(problem, horizon=problem.horizon - 1)),
    )
    if problem.criterion == "average":
        gain, later = later[0], values
    q: Floats = problem.model.reward - gain + problem.discount * dense(problem.model) @ later
    return q
