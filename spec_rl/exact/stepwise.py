"""The textbook's sweeps and rounds, one at a time, and how far from the truth they leave an answer."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from spec_rl.exact.failures import NoFiniteAnswerError, UnsolvableError
from spec_rl.exact.methods import policy_iteration
from spec_rl.exact.planning import evaluate, optimize
from spec_rl.exact.record import Record
from spec_rl.numerics import Bellman, Floats, Ints, follow, greedy, magnitude, per_run, route, spread
from spec_rl.problem import Policy, Problem, Result, Undiscounted
from spec_rl.problem.arrays import chosen, first_flagged
from spec_rl.problem.findings import Unfinished

NO_START = "The spec's policy has no finite value, so the rounds began from one that ends."


def value_sweeps(problem: Problem, sweeps: int) -> Result:
    """From 0, each sweep backs up every state from the values of the sweep before. The policy is greedy in the last."""
    bellman, record = Bellman(problem.model, problem.discount), Record(problem.trace)
    values = _swept(bellman, sweeps, record)
    backup = bellman(values)
    return _unfinished(problem, Result(values, q=backup.q, choice=backup.choice), optimize, record)


def evaluation_sweeps(problem: Problem, sweeps: int) -> Result:
    record = Record(problem.trace)
    values = _swept(Bellman(follow(problem.model, problem.policy), problem.discount), sweeps, record)
    return _unfinished(problem, Result(values, q=Bellman(problem.model, problem.discount)(values).q), evaluate, record)


def policy_rounds(problem: Problem, rounds: int | None, tolerance: float | None = None) -> Result:
    """From the problem's policy. A round leaves the values that it found, and a policy that improves on them."""
    model, record, met = problem.model, Record(problem.trace), set()
    policy = problem.policy or _first_policy(problem)
    while True:
        try:
            earned = evaluate(replace(problem, policy=policy, trace=False))
        except NoFiniteAnswerError:
            if rounds is None:  # only the optimum was asked for
                return optimize(problem, policy_iteration, tolerance).with_note(NO_START)
            raise
        held = first_flagged(policy.probability == 1, model.first_pair)
        better = _improved(problem, earned, held)
        assert earned.q is not None
        record.round(model, held, earned.values, better, earned.q)
        if np.array_equal(better, held) or (mark := hash(better.tobytes())) in met:
            proven = optimize(replace(problem, trace=False), policy_iteration, tolerance)
            return replace(proven, trace=record.lines, work=record.work)
        met.add(mark)
        if len(met) == rounds:
            return _unfinished(problem, replace(earned, choice=better, error_bounds=None), optimize, record)
        policy = Policy.choosing(model, better)


def _swept(bellman: Bellman, sweeps: int, record: Record) -> Floats:
    values = np.zeros(len(bellman.model.states))
    for _ in range(sweeps):
        backup = bellman(values)
        record.backup("sweep", bellman.model, bellman.discount, backup)
        values = backup.values
    return values


def _first_policy(problem: Problem) -> Policy:
    """The best single step; at discount 1, a way to an ending where there is one."""
    model = problem.model
    choice = greedy(model, model.reward)
    if isinstance(problem.optimality, Undiscounted):
        choice = np.where((ending := route(model, model.terminal)) >= 0, ending, choice)
    return Policy.choosing(model, choice)


def _improved(problem: Problem, earned: Result, held: Ints) -> Ints:
    """A state keeps its action unless another is clearly better. A higher gain comes before a higher value."""
    assert earned.q is not None
    model, q, noise = problem.model, earned.q, 1e-11 * magnitude(earned.values) + 2 * (earned.error_bound or 0)
    if earned.gains is not None:
        gain = Bellman(model.with_reward(np.zeros(len(q))), 1)(earned.gains)
        q = np.where(gain.q >= spread(gain.values, model.first_pair) - noise, q, np.nan)
    best, top = greedy(model, q), per_run(np.fmax, q, model.first_pair)
    return np.where((best < 0) | ((held >= 0) & (chosen(q, held) >= top - noise)), held, best)


def _unfinished(problem: Problem, result: Result, solve: Callable[[Problem], Result], record: Record) -> Result:
    bound = None
    with suppress(UnsolvableError):
        truth = solve(replace(problem, trace=False))
        ours, theirs = (
            one.values if one.gain is None else np.array(one.gain if one.gains is None else one.gains)
            for one in (result, truth)
        )
        if (np.isnan(theirs) == np.isnan(ours)).all():
            bound = magnitude(ours - theirs) + (truth.error_bound or 0)
    return replace(result, error_bound=bound, trace=record.lines, work=record.work).with_findings(Unfinished())
