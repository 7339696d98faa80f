"""A learner on a log, where what was never observed must stay unknown."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from spec_rl.diagnostics import SpecError, error, warning
from spec_rl.numerics import Table, count, greedy, toward_the_end
from spec_rl.numerics.learning.lessons import Lessons, rehearse
from spec_rl.numerics.learning.table import trace_lines
from spec_rl.problem import Policy, Problem, Result
from spec_rl.problem.arrays import per_run

if TYPE_CHECKING:
    from spec_rl.extension.learners.base import Learner


def learn_on_log(learner: Learner, problem: Problem) -> Result:
    log = problem.log if learner.supports.task == "optimize" else replace(problem.log, action=None)
    counted = count(log)
    follows_log = learner.rule.looks_ahead or learner.supports.task == "evaluate"
    keep = np.ones(len(counted.counts), bool) if follows_log else counted.avoiding_the_unknown(problem.discount)
    model, renumbered = counted.model.select(keep), np.append(np.cumsum(keep) - 1, -1)
    lessons = Lessons.of(log, learner.rule, learner.seed, log.pair).take(keep[log.pair])
    lessons = lessons._replace(pair=renumbered[lessons.pair], next_pair=renumbered[lessons.next_pair])
    table = Table.filled(model, learner.initial_q, learner.rule.tables, problem.trace)
    passes, change, diverges = rehearse(
        model, table, learner.rule, learner.plan(problem), lessons, learner.passes, batch=learner.learning_rate is None
    )
    if diverges:
        message = "The values grow with every pass: the log shows a loop that never ends. Use a discount below 1."
        raise SpecError(error("no-finite-answer", message, ("discount",)))

    chosen = np.append(np.flatnonzero(keep), -1)[toward_the_end(model, table.q, greedy(model, table.q))]
    learned = counted.logged_policy() if follows_log else Policy.choosing(counted.model, chosen)
    q = np.full(len(keep), np.nan)
    q[keep] = table.q
    _, known = counted.identified(learned, problem.discount, table.value, q)
    assert known is not None
    diagnostics, epsilon = [], learner.plan(problem).epsilon
    if learner.rule.on_policy and model.has_choices and (follows_log or epsilon):
        diagnostics.append(
            learner.on_policy_warning("made the log" if follows_log else f"explores with epsilon {epsilon:g}")
        )
    if change:
        message = f"Q still moved by {change:.3g} in pass {passes:,}, the last. Raise `passes`, or remove it."
        diagnostics.append(warning("not-settled", message, ("algorithm", "passes")))
    return Result(
        np.where(log.terminal, 0.0, per_run(np.fmax, known, log.choices.first_pair, np.nan)),
        q=known,
        choice=np.where(np.isnan(np.append(known, 0)[chosen[:-1]]), greedy(log.choices, known), chosen[:-1]),
        trace=trace_lines(table, model, learner.rule, problem.discount) if problem.trace else None,
        work=f"{passes:,} pass{'es' * (passes > 1)}",
        diagnostics=diagnostics,
    )
