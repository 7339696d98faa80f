"""A fixed number of decisions. Working back from the last one is value iteration and policy iteration at once."""

import numpy as np

from spec_rl.exact.record import Record
from spec_rl.numerics import MACHINE_EPSILON, Bellman, magnitude, per_run
from spec_rl.problem import Problem, Result, Stages


def backward_induction(problem: Problem, record: Record) -> Result:
    """The best policy, or the values of the problem's own if it has one."""
    assert problem.horizon is not None
    model, policy, bellman = problem.model, problem.policy, Bellman(problem.model, problem.discount)
    values = np.zeros(len(model.states)) if model.final_value is None else model.final_value
    shape = (problem.horizon, len(values))
    stages = Stages(np.empty(shape), np.empty(shape, np.int32) if policy is None else policy.stages)
    bound, rounding = 0.0, bellman.rounding()
    for stage in reversed(range(problem.horizon)):
        backup = bellman(values)
        if policy is None:
            assert stages.choice is not None
            values, stages.choice[stage], slip = backup.values, backup.choice, 3 * rounding * backup.size
            record.backup("stage", model, problem.discount, backup)
        else:
            terms = policy.at(stage) * backup.q
            slip = (3 * rounding + 2 * MACHINE_EPSILON * len(model.actions) ** 2) * max(backup.size, magnitude(terms))
            values = per_run(np.add, terms, model.first_pair)
            record.add("stage")
        stages.values[stage] = values
        # A stage inherits the later one's error, discounted, and adds its own rounding.
        bound = max(problem.discount * bound + slip, bound)
    return Result(values, q=backup.q, choice=backup.choice, error_bound=bound, stages=stages)
