"""A learner on a model: simulated episodes, or a replay."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from spec_rl.diagnostics import Diagnostic, listing, plural, warning
from spec_rl.extension.learners.replay import replayed
from spec_rl.numerics import Table, end_components, greedy, toward_the_end
from spec_rl.numerics.learning.lessons import Lessons, rehearse
from spec_rl.numerics.learning.table import trace_lines
from spec_rl.numerics.learning.training import Training
from spec_rl.problem import Model, Problem, Result
from spec_rl.problem.arrays import magnitude, per_run

if TYPE_CHECKING:
    from spec_rl.extension.learners.base import Learner

NOISY_TIES = (1e-9, 1e-6, 1e-3, 1e-2, 5e-2)
"""How far below the best, as shares of the largest value, a learner may look for a way out of a free loop."""


def learn_on_model(learner: Learner, problem: Problem) -> Result:
    model, plan = learner.model_to_learn(problem), learner.plan(problem)
    table = Table.filled(model, learner.initial_q, learner.rule.tables, problem.trace)
    q, curve, epsilon = table.q, None, plan.epsilon
    if learner.replay:
        log = replayed(model, learner.replay)
        lessons = Lessons.of(
            log, learner.rule, learner.seed, model.find_pairs(log.state, log.choices.pair_action[log.pair])
        )
        lessons = lessons._replace(certain=np.diff(model.first_outcome)[lessons.pair] == 1)
        rehearse(model, table, learner.rule, plan, lessons, learner.passes or 1, batch=False)
        work = f"{plural(len(log.state) * (learner.passes or 1), 'replayed step')}"
    else:
        options = (
            learner.exploration(),
            learner.episodes,
            learner.max_steps,
            learner.starts == "anywhere",
            learner.seed,
        )
        q, steps, episodes, curve, epsilon = Training(model, learner.rule, plan, *options).run(table)
        work = f"{plural(steps, 'step')} in {plural(episodes, 'episode')}"
    values = per_run(np.maximum, q, model.first_pair)
    floors = (values - share * magnitude(values) for share in NOISY_TIES if problem.discount == 1)
    return Result(
        values,
        q=q,
        choice=toward_the_end(model, q, greedy(model, q), floors),
        visits=per_run(np.add, table.updates(), model.first_pair),
        findings=[curve] if curve else [],
        trace=trace_lines(table, model, learner.rule, problem.discount) if problem.trace else None,
        work=work,
        diagnostics=list(_doubts(learner, model, table, problem.discount, epsilon)),
    )


def _doubts(learner: Learner, model: Model, table: Table, discount: float, epsilon: float) -> Iterator[Diagnostic]:
    untried = np.flatnonzero(table.updates() == 0)
    if len(untried):
        where = listing(model.states.take(np.unique(model.pair_state[untried])))
        remedy = "Replay more paths" if learner.replay else "Simulate more, or let episodes start anywhere,"
        message = (
            f"{len(untried):,} of {len(table.q):,} entries were never tried and still hold `initial_q`, in {where}."
        )
        yield warning("untried-entries", f"{message} {remedy} to learn them.", ("algorithm",))
    if model.reward.any() and not model.reward[table.updates() > 0].any():
        yield warning(
            "no-reward-seen", "No reward was ever seen, so nothing was learned. Explore more.", ("algorithm",)
        )
    if discount == 1 and model.has_choices and end_components(model, model.reward == 0)[1].any():
        message = "At discount 1 a free loop never forgets an overestimate. Lower the discount, or use `optimal`."
        yield warning("free-loop", message, ("discount",))
    if learner.rule.on_policy and epsilon > 0 and model.has_choices:
        yield learner.on_policy_warning(f"explores with epsilon {epsilon:g}")
