"""A policy chosen from a log, with what it earns on episodes that did not choose it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import PluginError, SpecError, listing
from spec_rl.extension.algorithm import Algorithm
from spec_rl.extension.registry import Registry
from spec_rl.numerics import Counted, Estimate, Units, Valuation
from spec_rl.numerics.comparison import compare_counted, logged_estimate
from spec_rl.pipeline.calling import call, with_start_value
from spec_rl.pipeline.grading import compare
from spec_rl.pipeline.logs.candidates import Candidates, Choice
from spec_rl.pipeline.logs.counted import CONFIDENCE, counted_model, evaluate_counted, for_log, with_comparison
from spec_rl.pipeline.logs.held_out import FEWEST_UNITS, Folds
from spec_rl.problem import Policy, Problem, Result
from spec_rl.problem.arrays import Flags, per_run

TO_SWITCH = 1.5
"""The standard errors by which a candidate must beat the careful one. Less would pick candidates for their luck."""
SHOWN_WORSE = 2


def plan(problem: Problem, algorithm: Algorithm, registry: Registry) -> Result:
    """With an algorithm that optimises models."""
    candidates = Candidates(problem, algorithm, registry)
    if not candidates.cautious:
        problem = replace(problem, source=replace(problem.log, propensity=None))
        chosen = candidates.sighted_optimum(counted := counted_model(problem))
        result = replace(_earned(problem, counted, chosen, registry), eligible=chosen.eligible)
        return _with_baseline(problem, result, registry)
    counted = counted_model(problem)
    if not counted.model.has_choices:
        if counted.unknown.any():
            return _earned(problem, counted, candidates.optimum(counted), registry)
        return for_log(call(replace(problem, source=counted.model, policy=None), algorithm, registry), problem.log)
    judge = Judge(problem, counted, registry)
    chosen, held_out = _choose(candidates, judge)
    result = replace(_earned(problem, counted, chosen, registry), eligible=_tied(chosen))
    result = judge.report(result, chosen.policy, held_out)
    if (passed_over := _passed_over(problem, result)).any():
        note = (
            f"In {listing(problem.log.states.take(passed_over))}, an action with a better Q may only have been lucky."
        )
        result = replace(result, notes=[*result.notes, note])
    return result


def learn(problem: Problem, algorithm: Algorithm, registry: Registry) -> Result:
    """With an algorithm that optimises from the episodes themselves."""
    result, log = call(problem, algorithm, registry), problem.log
    if result.choice is None or not log.choices.has_choices:
        return result

    def relearn(training: Counted) -> Policy:
        again = call(replace(problem, source=log.only(training.steps), policy=None, trace=False), algorithm, registry)
        return _policy_of(again)

    judge = Judge(problem, counted_model(problem), registry)
    return judge.report(result, _policy_of(result), judge.folds.value(relearn) if judge.folds else None)


class Judge:
    """Values policies against each other and against the logged one."""

    def __init__(self, problem: Problem, counted: Counted, registry: Registry) -> None:
        self.problem, self.counted, self.registry = problem, counted, registry
        self.units = Units.markov(problem.log)
        self.logged = logged_estimate(problem, self.units)
        self.folds = Folds(problem, counted, self.units, self.logged) if self.units.size >= FEWEST_UNITS else None

    def valuation(self, policy: Policy) -> Valuation:
        return Valuation(self.counted, policy, self.problem)

    def report(self, result: Result, policy: Policy, held_out: Estimate | None) -> Result:
        """The result, with the held-out value as its headline."""
        if self.folds is None:
            note = "The log is too small to hold episodes out, so nothing is shown to be better than its own policy."
            return _with_baseline(self.problem, replace(result, notes=[note]), self.registry)
        unknown = self.logged._replace(value=np.nan)
        comparison = compare_counted(self.valuation(policy), self.logged, self.units, CONFIDENCE, held_out or unknown)
        result = with_comparison(result, comparison)
        if held_out is None:
            note = "With some episodes held out, the rest give no policy with a finite value, so it cannot be valued."
            result = replace(result, notes=[note])
        result, given = _with_baseline(self.problem, result, self.registry), self.problem.policy
        if result.baseline is None or given is None:
            return result
        if _same(given, policy):
            same = result.baseline._replace(start_value=comparison.estimate.value, gain=result.gain, loss=0.0)
            return replace(result, baseline=same)
        loss = comparison.estimate.minus(self.valuation(given).estimate(self.units).identified())
        return replace(result, baseline=result.baseline._replace(loss_interval=comparison.errors.interval(loss)))


def _choose(candidates: Candidates, judge: Judge) -> tuple[Choice, Estimate | None]:
    """The careful policy, unless another is clearly better, or it is itself shown to be worse than the logged one."""
    counted, folds, untraced = judge.counted, judge.folds, replace(candidates.problem, trace=False)
    careful = candidates.careful(counted)
    surprises, floor = judge.valuation(careful.policy).surprises, counted.floor(judge.problem.discount)

    def valued(method: Callable[[Candidates, Counted], Choice], choice: Choice) -> Estimate | None:
        if folds is None:
            return judge.valuation(choice.policy).estimate(judge.units)
        return folds.value(lambda training: method(replace(candidates, problem=untraced), training).policy)

    def beats(one: Estimate | None, other: Estimate | None, errors: float) -> bool:
        """The unknown has its worst value here."""
        if one is None or other is None:
            return one is not None
        lead = one.minus(other)
        return lead.value + floor * (one.lost - other.lost) > errors * lead.error(surprises) + 1e-9 * abs(one.value)

    best, worth = careful, valued(Candidates.careful, careful)
    for method in (Candidates.usual, Candidates.bold, Candidates.optimum):
        failing = beats(judge.logged, worth, SHOWN_WORSE)
        if not failing and (folds is None or method is Candidates.optimum):
            continue
        try:
            choice = method(candidates, counted)
        except PluginError:
            raise
        except SpecError:
            continue
        if worth is not None and _same(choice.policy, best.policy):
            continue
        if beats(its_worth := valued(method, choice), worth, 0 if failing else TO_SWITCH):
            best, worth = choice, its_worth
    return best, worth


def _earned(problem: Problem, counted: Counted, chosen: Choice, registry: Registry) -> Result:
    """The chosen policy's own values in the counted model, with no penalty."""
    evaluator = registry.find("policy-evaluation")()
    earned = evaluate_counted(replace(problem, trace=False), counted, chosen.policy, evaluator, registry)
    choice = chosen.choice[: len(problem.log.states)]
    return replace(earned, choice=choice, trace=chosen.result.trace, work=chosen.result.work)


def _with_baseline(problem: Problem, result: Result, registry: Registry) -> Result:
    if problem.policy is None:
        return result
    return replace(
        result, baseline=compare(problem, problem.policy, with_start_value(result, problem.log.start), registry)
    )


def _passed_over(problem: Problem, result: Result) -> Flags:
    assert result.q is not None
    top = per_run(np.fmax, result.q, problem.choices.first_pair, np.nan)
    return top > result.values + 1e-9 * np.abs(top)


def _same(one: Policy, other: Policy) -> bool:
    return np.array_equal(one.probability, other.probability) and np.array_equal(one.stages, other.stages)  # type: ignore[arg-type]


def _policy_of(result: Result) -> Policy:
    assert result.choice is not None
    return Policy.choosing(result.choices, result.choice)


def _tied(chosen: Choice) -> Flags:
    tied = np.zeros(len(chosen.eligible), bool)
    tied[chosen.eligible] = replace(chosen.result, optimized=True).best
    return tied
