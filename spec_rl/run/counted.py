"""Running an algorithm that reads models on a log, by way of the model counted from it."""

from dataclasses import replace

import numpy as np

from spec_rl.extension.algorithm import Algorithm, Planner
from spec_rl.extension.registry import Registry
from spec_rl.numerics import Counted, Graph, count
from spec_rl.problem import Policy, Problem, Result, Stages
from spec_rl.problem.arrays import Flags, Floats, Ints, per_run, spread, total
from spec_rl.run.calling import call

ENOUGH_TRIALS = 10
POOLED_WEIGHT = 2
"""How many observations the pooled variance counts for in each pair's own."""


def counted_model(problem: Problem) -> Counted:
    """Under the average criterion an ending that never happened must go: it would have a gain of its own."""
    counted = count(problem.log)
    if problem.criterion == "total" or (problem.log.last_state < 0).any():
        return counted
    model = counted.model.among(np.arange(len(counted.unknown)) < len(problem.log.states))
    return counted._replace(model=model, unknown=counted.unknown[:-1])


def on_counted_model(problem: Problem, algorithm: Algorithm, registry: Registry) -> Result:
    counted, size = counted_model(problem), len(problem.log.states)
    if algorithm.supports.task != "optimize":
        return evaluate_counted(problem, counted, problem.policy or counted.logged_policy(), algorithm, registry)
    if not counted.model.has_choices and not counted.unknown.any():
        return _for_log(call(replace(problem, source=counted.model, policy=None), algorithm, registry), size)

    cautious = algorithm.cautious if isinstance(algorithm, Planner) else True
    eligible = counted.sighted(problem.discount)
    reward = counted.model.reward + counted.floor(problem.discount) * counted.chance_of(
        counted.unknown, problem.discount
    )
    if cautious:
        eligible = _well_tried(counted, eligible)
    if problem.discount == 1 and problem.horizon is None and problem.criterion == "total":
        # Caution must not close the only way to an ending.
        eligible |= spread(~Graph.of(counted.model, eligible).reaches(counted.model.terminal), counted.model.first_pair)

    def choose(reward: Floats) -> Result:
        return call(
            replace(problem, source=counted.model.with_reward(reward).select(eligible), policy=None),
            algorithm,
            registry,
        )

    chosen = choose(reward)
    if cautious and counted.model.has_choices:
        chosen = choose(reward - _standard_errors(problem, counted, chosen.values))
    pairs = np.append(np.flatnonzero(eligible), -1)
    assert chosen.choice is not None
    choice, stages = pairs[chosen.choice], chosen.stages and chosen.stages.choice
    policy = Policy.choosing(counted.model, choice, None if stages is None else pairs[stages])
    earned = evaluate_counted(problem, counted, policy, registry.find("policy-evaluation")(), registry)
    return replace(
        earned,
        choice=choice[:size],
        eligible=_tied(chosen, pairs, len(reward)) if cautious else eligible,
        trace=chosen.trace,
        work=chosen.work,
    )


def evaluate_counted(
    problem: Problem, counted: Counted, policy: Policy, evaluator: Algorithm, registry: Registry
) -> Result:
    result = call(replace(problem, source=counted.model, policy=counted.tried(policy)[0]), evaluator, registry)
    values, q = counted.identified(policy, problem.discount, result.values, result.q)
    return _for_log(replace(result, values=values, q=q), len(problem.log.states))


def _for_log(result: Result, size: int) -> Result:
    """Without the counted model's extra state, and without a bound, which would hold only for that model."""
    stages = result.stages and Stages(*(None if rows is None else rows[:, :size] for rows in result.stages))  # type: ignore[arg-type]
    choice = None if result.choice is None else result.choice[:size]
    return Result(
        result.values[:size],
        q=result.q,
        choice=choice,
        gain=result.gain,
        stages=stages,
        trace=result.trace,
        work=result.work,
    )


def _well_tried(counted: Counted, among: Flags) -> Flags:
    first = counted.model.first_pair
    most = spread(per_run(np.maximum, counted.counts * among, first), first)
    return among & (counted.counts >= np.minimum(ENOUGH_TRIALS, most / 2))


def _standard_errors(problem: Problem, counted: Counted, values: Floats) -> Floats:
    """Of each pair's Q-value. A pair that is seldom seen borrows its variance from the others."""
    log, counts = problem.log, counted.counts
    target = log.reward + problem.discount * values[log.next_state]
    squares = total((target - (total(target, log.pair, len(counts)) / counts)[log.pair]) ** 2, log.pair, len(counts))
    pooled = squares.sum() / max((counts - 1).sum(), 1)
    errors: Floats = np.sqrt((squares + POOLED_WEIGHT * pooled) / (counts - 1 + POOLED_WEIGHT) / counts)
    if problem.discount == 1:  # a free loop with no way out must stay free, or its total would not be finite
        model = counted.model
        errors *= spread(
            Graph.of(model).reaches(per_run(np.logical_or, model.reward != 0, model.first_pair)), model.first_pair
        )
    return errors


def _tied(chosen: Result, pairs: Ints, count: int) -> Flags:
    tied, best = np.zeros(count, bool), replace(chosen, optimized=True).best
    tied[pairs[:-1]] = best
    return tied
