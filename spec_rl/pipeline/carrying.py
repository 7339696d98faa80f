"""What one problem's best policy earns in another."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spec_rl.estimation import counted
from spec_rl.exact import grading
from spec_rl.pipeline.changes import Match
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Log, Policy, Problem
from spec_rl.problem.arrays import owners, rows_of, total
from spec_rl.problem.findings import Baseline
from spec_rl.problem.policy import Chances


class Kept(NamedTuple):
    policy: Policy
    earned: Baseline
    filled_in: int
    """The states in which it has no action, and takes the new best one."""


def old_policy(problem: Problem, old: Solution, new: Solution, match: Match) -> Kept | None:
    before, after = old.as_policy(old.choices), new.as_policy(new.choices)
    if before is None or after is None:
        return None
    policy, filled_in = _carried(before, after, problem, match)
    # A log may have chosen the old policy too, so both are taken at their counted worth.
    if new.off_policy is not None:
        new = replace(new, **{new.optimality.figure: new.off_policy.model_estimate})  # type: ignore[arg-type]
    earned_by = counted.earned_by if isinstance(problem.source, Log) else grading.earned_by
    if not new.minimized:
        return Kept(policy, grading.baseline(problem, earned_by(problem, policy), new), filled_in)
    earned = grading.baseline(problem, earned_by(problem.maximizing(), policy), new.negated())
    return Kept(policy, earned.negated(), filled_in)


def _carried(old: Policy, new: Policy, problem: Problem, match: Match) -> tuple[Policy, int]:
    choices, horizon = problem.choices, problem.horizon if new.stages is not None else None
    stage, pair, weight = _aligned(old, horizon or 1, by_stage=horizon is not None)
    pair = match.every_pair[pair]
    kept = Chances(stage, pair, weight).take(pair >= 0)
    if not isinstance(problem.source, Log) and (staged := problem.source.staged):
        offered = staged.pair_keys(len(choices.pair_action))
        kept = kept.take(np.isin(kept.stage * len(choices.pair_action) + kept.pair, offered))
    covered, best = np.zeros((horizon or 1, len(choices.states)), bool), new.listed()
    covered[kept.stage, choices.pair_state[kept.pair]] = True
    filling = best.take(~covered[best.stage, choices.pair_state[best.pair]])
    policy = Policy.by_stage(choices, horizon or 1, *Chances.joined([kept, filling]))
    filled_in = np.count_nonzero(total(filling.stage == 0, choices.pair_state[filling.pair], len(choices.states)))
    return policy if horizon else Policy(policy.probability), int(filled_in)


def _aligned(old: Policy, horizon: int, by_stage: bool) -> Chances:
    """Its decisions at each new stage. Stages with as many decisions left are alike."""
    listed, length = old.listed(), 1 if old.stages is None else len(old.stages)
    rows = np.maximum(np.arange(-horizon, 0) + length, 0) if by_stage else np.zeros(1, int)
    entries, first = rows_of(np.searchsorted(listed.stage, np.arange(length + 1)), rows)
    return Chances(owners(first).astype(np.int64), listed.pair[entries], listed.probability[entries])
