"""One policy that does what a mixture of policies does (Derman and Strauch, 1966).

Each state takes an action as often as the mixture would, given that it is there.
"""

import numpy as np

from spec_rl.exact.constrained.pricing import Column
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.exact.occupancy import discounted_visits, fate_of, shares_by_stage
from spec_rl.numerics import Floats, follow, ratio
from spec_rl.problem import Average, Policy, Problem
from spec_rl.problem.policy import Chances

NEGLIGIBLE = 1e-13


def blended(problem: Problem, mixture: list[tuple[float, Column]], elsewhere: Policy) -> Policy:
    """`elsewhere` is for the states that the start never reaches."""
    model = problem.model
    ranks = np.array([weight * _presence(problem, column) for weight, column in mixture])
    # What counts in the long run comes first. The way there matters only in the states that have none of it.
    presence = np.where(ranks[:, 0].any(axis=0), ranks[:, 0], ranks[:, -1])
    presence = ratio(presence, presence.sum(axis=0), 0)
    policies = [*(column.policy for _, column in mixture), elsewhere]
    shares = [*(presence * (presence > NEGLIGIBLE)), presence.sum(axis=0) == 0]
    decisions = Chances.joined(
        Chances(stage, pair, share[stage, model.pair_state[pair]])
        for (stage, pair, _), share in zip(map(Policy.listed, policies), shares)
    )
    policy = Policy.by_stage(model, problem.horizon or 1, *decisions)
    return policy if problem.horizon else Policy(policy.probability)


def _presence(problem: Problem, column: Column) -> Floats:
    """By rank, stage and state."""
    fixed = FixedPolicy(problem, column.policy)
    if problem.horizon is not None:
        return shares_by_stage(fixed)[None, :-1]
    followed = follow(*fixed.narrowed)
    if problem.discount < 1:
        return discounted_visits(followed, problem.discount)[None, None]
    visits, share = fate_of(followed)
    visits = np.where(np.isinf(visits), share, visits)
    if isinstance(problem.optimality, Average):
        return np.array([[share], [visits]])
    return (share if column.is_loop else visits)[None, None]
