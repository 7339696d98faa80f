"""Where a fixed policy spends its time: the equations of its values, transposed."""

from typing import NamedTuple

import numpy as np

from spec_rl.exact.evaluation import Evaluator, chain_of
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.exact.long_run import LongRun
from spec_rl.exact.mixing import push, settled_share, settled_visits
from spec_rl.numerics import Chain, Floats, Ints, Rows, follow, report_progress
from spec_rl.problem import Model


class Fate(NamedTuple):
    """A chain that is left to run for ever."""

    visits: Floats
    """The mean number to each state: infinite if it keeps coming back, and the chance of arriving if it is terminal."""
    share: Floats
    """The long-run share of the time in each state that is not terminal. These sum to the chance of never ending."""


def fate_of(followed: Model) -> Fate:
    """For a model with at most one pair in each state."""
    rows, choice = _rows(followed)
    chain, ends = chain_of(rows, choice), followed.terminal
    if not ends.any() and (settled := settled_share(chain, followed.start)):
        return Fate(*settled)
    if ends.any() and (ending := settled_visits(chain, ends.astype(float), followed.start)) is not None:
        return Fate(ending, np.zeros(len(ends)))
    for evaluator in (Evaluator(), Evaluator(careful=True)):
        visits, share = LongRun(rows, choice, evaluator, followed.start).occupancy(followed.start)
        if evaluator.planar or abs(share.sum() - 1) < 1e-9:  # an iterative solver can miss a rare way out
            break
    return Fate(np.where(ends, share, visits), share * ~ends)


def discounted_visits(followed: Model, discount: float) -> Floats:
    if discount == 1:
        return fate_of(followed).visits
    chain, leak = chain_of(*_rows(followed)), np.where(followed.terminal, 1, 1 - discount)
    chain.weight[:] *= discount
    if (visits := settled_visits(chain, leak, followed.start)) is not None:
        return visits
    system = Evaluator()(chain, leak)
    assert system is not None
    return np.maximum(system.visits(followed.start), 0)


def shares_by_stage(fixed: FixedPolicy) -> Floats:
    """Under a horizon: the chance of arriving in each state at each decision, and after the last."""
    (model, policy), staged, horizon = fixed.narrowed, fixed.problem.model.staged, fixed.problem.horizon
    assert horizon is not None
    shares = np.zeros((horizon + 1, len(fixed.problem.model.states)))
    if staged:
        shares[staged.stage, staged.state] = fate_of(follow(model, policy)).visits
        return shares
    rows, shares[0] = Rows.of(model), model.start
    chain, owner = Chain(rows.first_outcome, rows.successor, rows.probability), model.pair_state
    for stage in range(horizon):
        push(chain, shares[stage, owner] * policy.at(stage), shares[stage + 1])
        report_progress(f"forecasting stage {stage:,} of {horizon:,}")
    return shares


def _rows(followed: Model) -> tuple[Rows, Ints]:
    return Rows.of(followed), np.where(followed.terminal, -1, followed.first_pair[:-1]).astype(np.int32)
