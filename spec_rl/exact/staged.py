"""A horizon on a model that changes with the stage. Unrolled, that is a model with no cycle."""

import numpy as np

from spec_rl.diagnostics import SpecError, error, quoted
from spec_rl.exact.componentwise import Hint, solve_componentwise
from spec_rl.exact.record import Record
from spec_rl.exact.tolerance import Tolerance
from spec_rl.numerics import Bellman, follow, magnitude, per_run, ratio, spread
from spec_rl.problem import Model, Policy, Problem, Result, Stages
from spec_rl.problem.probabilities import SUM_TOLERANCE


def solve_staged(problem: Problem, record: Record) -> Result:
    """The best policy, or the values of the problem's own if it has one."""
    model, policy, staged = problem.model, problem.policy, problem.model.staged
    assert staged is not None
    unrolled, final, bound = staged.model, staged.model.final_value, 0.0
    if final is not None:
        last = Bellman(unrolled, problem.discount)
        unrolled, bound = unrolled.with_reward(last(final).q), 3 * last.rounding() * magnitude(final)
    taken = unrolled if policy is None else follow(unrolled, unrolled_policy(model, policy))
    answer = solve_componentwise(taken, problem.discount, Tolerance(None), Record(trace=False), Hint(regular=True))
    record.add("stage", staged.horizon)

    first = slice(unrolled.first_pair[np.searchsorted(staged.stage, 1)])
    q = np.full(len(model.reward), np.nan)
    q[staged.pair[first]] = (answer.q if policy is None else Bellman(unrolled, problem.discount)(answer.values).q)[
        first
    ]
    values = np.where(model.terminal, 0, staged.by_stage(answer.values, np.nan))
    stages = Stages(values, staged.pairs_by_stage(answer.choice) if policy is None else policy.stages)
    if policy is not None:  # mixing the actions' rewards rounds too
        bound += staged.horizon * len(model.actions) * np.spacing(magnitude(unrolled.reward))
    result = Result(
        values[0],
        q=q,
        choice=None if stages.choice is None else stages.choice[0],
        error_bound=answer.bound + bound,
        stages=stages,
    )
    if np.isnan(values).any():
        return result.with_note("A state has no value at a stage by which the start cannot reach it.")
    return result


def unrolled_policy(model: Model, policy: Policy) -> Policy:
    """It may take nothing in a state that it never reaches."""
    staged, unrolled = model.staged, model.unrolled
    assert staged is not None
    if policy.stages is not None:
        owner = unrolled.pair_state
        probability = policy.chances(staged.stage[owner], staged.state[owner], staged.pair)
        deciding = policy.stages[np.minimum(staged.stage, staged.horizon - 1), staged.state] >= 0
    elif np.array_equal(policy.probability, Policy.uniform(model).probability):
        return Policy.uniform(unrolled)
    else:
        probability, deciding = policy.probability[staged.pair], np.ones(1, bool)
    whole = per_run(np.add, probability, unrolled.first_pair)
    if (short := (whole < 1 - SUM_TOLERANCE) & deciding & ~unrolled.terminal).any():
        where = quoted(unrolled.states[int(np.argmax(short))])
        message = f"At {where} the policy picks an action that is not available. Give it a formula of `stage`."
        raise SpecError(error("unknown-action", message, ("policy",)))
    return Policy(ratio(probability, spread(whole, unrolled.first_pair), 0))
