"""A policy chosen from a log, with what it earns on episodes that did not choose it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import listing
from spec_rl.estimation.candidates import Candidates, Choice
from spec_rl.estimation.comparison import compare_counted, logged_estimate
from spec_rl.estimation.counted import (
    Solver,
    counted_model,
    earned_by,
    evaluate_counted,
    for_log,
    with_comparison,
)
from spec_rl.estimation.estimates import Estimate, Units
from spec_rl.estimation.held_out import FEWEST_UNITS, Folds
from spec_rl.estimation.valuation import Valuation
from spec_rl.exact import UnsolvableError
from spec_rl.exact.grading import baseline, with_start_value
from spec_rl.numerics import Counted
from spec_rl.problem import Policy, Problem, Result
from spec_rl.problem.arrays import Flags, per_run
from spec_rl.problem.findings import Baseline
from spec_rl.problem.findings.finding import CONFIDENCE
from spec_rl.problem.findings.questions import HeldOutChoices

TO_SWITCH = 1.5
"""The standard errors by which a candidate must beat the careful one. Less would pick candidates for their luck."""
SHOWN_WORSE = 2


def plan(problem: Problem, solver: Solver, cautious: bool) -> Result:
    """With an algorithm that optimises models."""
    problem = problem if cautious else replace(problem, source=replace(problem.log, propensity=None))
    counted, candidates = counted_model(problem), Candidates(problem, solver, cautious)
    if not (counted.model.has_choices or counted.unknown.any()):
        return _with_baseline(
            problem, for_log(solver(replace(problem, source=counted.model, policy=None)), problem.log)
        )
    if not (counted.model.has_choices and cautious):
        chosen = candidates.known_optimum(counted)
        return _with_baseline(problem, replace(_earned(problem, counted, chosen), eligible=chosen.eligible))
    judge = Judge(problem, counted)
    chosen, held_out = _choose(candidates, judge)
    result = replace(_earned(problem, counted, chosen), eligible=_tied(counted, chosen))
    result = judge.report(result, chosen.policy, held_out)
    if not (passed_over := _passed_over(problem, result)).any():
        return result
    states = listing(problem.log.states.take(passed_over))
    return result.with_note(f"In {states}, an action with a better Q may only have been lucky.")


def learn(problem: Problem, solver: Solver) -> Result:
    """With an algorithm that optimises from the episodes themselves."""
    result, log = solver(problem), problem.log
    if result.choice is None or not log.choices.has_choices:
        return _with_baseline(problem, result)

    def relearn(training: Counted) -> Policy:
        choice = solver(replace(problem, source=log.only(training.steps), policy=None, trace=False)).choice
        assert choice is not None
        return Policy.choosing(training.model, choice)

    judge = Judge(problem, counted_model(problem))
    held_out = judge.folds.value(relearn) if judge.folds else None
    return judge.report(result, Policy.choosing(log.choices, result.choice), held_out)


def revalued(problem: Problem, policy: Policy, choices: HeldOutChoices | None) -> Result:
    """A recommendation under another reward. It was still chosen from this log, so the same episodes are held out."""
    counted = counted_model(problem)
    result = evaluate_counted(problem, counted, policy)
    if choices is None or (judge := Judge(problem, counted)).folds is None:
        return result
    chosen = iter(choices.policies)
    return judge.report(result, policy, judge.folds.value(lambda _: next(chosen)))


class Judge:
    """Values policies against each other and against the logged one."""

    def __init__(self, problem: Problem, counted: Counted) -> None:
        self.problem, self.counted, self.units = problem, counted, Units.markov(problem.log)
        self.logged = logged_estimate(problem, self.units)
        self.folds = Folds(problem, counted, self.units, self.logged) if self.units.size >= FEWEST_UNITS else None

    def valuation(self, policy: Policy) -> Valuation:
        return Valuation(self.counted, policy, self.problem)

    def report(self, result: Result, policy: Policy, held_out: Estimate | None) -> Result:
        """The result, with the held-out value as its headline."""
        if self.folds is None:
            note = "The log is too small to hold episodes out, so nothing is shown to be better than its own policy."
            return _with_baseline(self.problem, result.with_note(note))
        unknown = self.logged._replace(value=np.nan)
        comparison = compare_counted(self.valuation(policy), self.logged, self.units, CONFIDENCE, held_out or unknown)
        result, given = _with_baseline(self.problem, with_comparison(result, comparison)), self.problem.policy
        result = result.with_findings(held_out and HeldOutChoices(held_out.chosen))
        if held_out is None:
            note = "With some episodes held out, the rest give no policy with a finite value, so it cannot be valued."
            result = result.with_note(note)
        if given is None or (own := result.finding(Baseline)) is None:
            return result
        if _same(given, policy):
            return result.with_findings(replace(own, start_value=result.start_value, gain=result.gain, loss=0.0))
        loss = comparison.estimate.minus(self.valuation(given).estimate(self.units).identified())
        return result.with_findings(replace(own, loss_interval=comparison.errors.interval(loss), is_estimate=True))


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
        except UnsolvableError:
            continue
        if worth is not None and _same(choice.policy, best.policy):
            continue
        if beats(its_worth := valued(method, choice), worth, 0 if failing else TO_SWITCH):
            best, worth = choice, its_worth
    return best, worth


def _earned(problem: Problem, counted: Counted, chosen: Choice) -> Result:
    """The chosen policy's own values in the counted model, with no penalty."""
    earned, own = evaluate_counted(replace(problem, trace=False), counted, chosen.policy), chosen.result
    choice = chosen.choice[: len(problem.log.states)]
    return replace(earned, choice=choice, trace=own.trace, work=own.work, findings=own.findings)


def _with_baseline(problem: Problem, result: Result) -> Result:
    if problem.policy is None:
        return result
    return result.with_findings(
        baseline(problem, earned_by(problem, problem.policy), with_start_value(problem, result))
    )


def _passed_over(problem: Problem, result: Result) -> Flags:
    assert result.q is not None
    top = per_run(np.fmax, result.q, problem.choices.first_pair, np.nan)
    return top > result.values + 1e-9 * np.abs(top)


def _same(one: Policy, other: Policy) -> bool:
    return np.array_equal(one.probability, other.probability) and np.array_equal(one.stages, other.stages)  # type: ignore[arg-type]


def _tied(counted: Counted, chosen: Choice) -> Flags:
    tied, result = np.zeros(len(chosen.eligible), bool), chosen.result
    tied[chosen.eligible] = result.ties(counted.model.select(chosen.eligible), 2 * (result.error_bound or 0))
    return tied
