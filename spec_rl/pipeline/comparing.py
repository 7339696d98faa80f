"""A result's measures, and the named policies beside it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from spec_rl.diagnostics import Diagnostic, SpecError, quoted, warning
from spec_rl.exact import NoFiniteAnswerError
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.extension.algorithm import Algorithm
from spec_rl.pipeline.configuring import builtin
from spec_rl.pipeline.loading import SpecProblem
from spec_rl.pipeline.measuring import Estimator, Measurer
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.solving import held_to_the_log, solve
from spec_rl.problem import Average, Discounted, Log, Policy, Problem, Result, Undiscounted
from spec_rl.problem.findings.questions import HeldOutChoices, Measures, Policies, Standing
from spec_rl.sources.questions.policies import of_named

LOOSE = 1e-5
"""An answer that may be off by this share is not what losses are measured against."""


def with_answers(problem: SpecProblem, algorithm: Algorithm, result: Solution, brief: bool) -> Solution:
    comparer = (OnLog if isinstance(problem.source, Log) else OnModel)(problem, algorithm, result, brief)
    measures = comparer.of_result(result) if problem.questions.measures else None
    policies = comparer.policies(measures or Measures()) if problem.questions.policies else None
    # The measures come first, to be read next to the value.
    answered = replace(result, findings=[]).with_findings(measures, *result.findings, policies)
    return answered.with_diagnostics(*comparer.faults())


class Comparer:
    def __init__(self, problem: SpecProblem, algorithm: Algorithm, result: Solution, brief: bool) -> None:
        self.problem, self.algorithm, self.result, self._brief = problem, algorithm, result, brief
        self.sign, self._measurers, self._faults = -1 if result.minimized else 1, list[Measurer](), list[Diagnostic]()

    def faults(self) -> Iterator[Diagnostic]:
        yield from self._faults
        yield from (fault for measurer in self._measurers for fault in measurer.faults)

    def _measurer(self, whose: str | None = None) -> Measurer:
        measures, constraints = self.problem.questions.measures, self.problem.questions.constraints
        wanted = {name: measures[name] for name in constraints} if self._brief and whose else measures
        self._measurers.append(Measurer(self.problem, wanted, whose, constraints))
        return self._measurers[-1]


class OnModel(Comparer):
    def of_result(self, result: Solution, whose: str | None = None) -> Measures:
        policy = result.as_policy(self.problem.model) if result.optimized else self.problem.policy
        return self._measurer(whose).on_model(FixedPolicy(self.problem, policy))

    def policies(self, measures: Measures) -> Policies:
        best = self._best(measures)
        return Policies({name: self._named(name, best) for name in self.problem.questions.policies}, best, "best")

    def _best(self, measures: Measures) -> Standing:
        best = self.result
        is_loose = not self.problem.questions.constraints and best.start_error > LOOSE * abs(best.headline)
        if not (best.optimized and self.algorithm.is_exact) or is_loose:
            try:
                best = solve(replace(self.problem, policy=None, trace=False), builtin("optimal"))
            except NoFiniteAnswerError:
                return Standing(math.nan, Measures())
            measures = self.of_result(best, "the best")
        meets = True if self.problem.questions.constraints else None
        return Standing(best.headline, measures, best.start_error, loss=0.0, meets_constraints=meets)

    def _named(self, name: str, best: Standing) -> Standing:
        fixed = FixedPolicy(self.problem, self.problem.questions.policies[name])
        try:
            own = fixed.totals()
        except SpecError as failure:
            raise type(failure)(*(of_named(name, fault) for fault in failure.diagnostics)) from None
        if math.isnan(own.start):
            message = f"{quoted(name)} has no finite value from the start: it may never end."
            self._faults.append(warning("no-finite-value", message, ("policies", name)))
        measures, loss = self._measurer(name).on_model(fixed), self.sign * (best.headline - own.start)
        constraints = self.problem.questions.constraints
        meets = not measures.breaking(constraints) if constraints else None
        loss = 0.0 if abs(loss) <= best.error + own.error + 1e-12 * abs(own.start) else loss
        return Standing(own.start, measures, own.error, loss=loss, meets_constraints=meets)


class OnLog(Comparer):
    def of_result(self, result: Solution) -> Measures:
        if result.optimized and result.choices.has_choices:
            return self._measurer().on_log(self._recommended)
        given = None if result.optimized else self.problem.policy
        return self._measurer().on_log(self._logged if given is None else self._following(given, self.algorithm))

    def policies(self, measures: Measures) -> Policies:
        """With no recommendation, a loss is against the best of those that are compared."""
        result, named = self.result, {name: self._named(name) for name in self.problem.questions.policies}
        own = Standing(result.headline, measures, interval=result.start_interval, against_logged=result.off_policy)
        rivals = [own] if result.optimized else [own, *named.values()]
        best = max((self.sign * one.headline for one in rivals if not math.isnan(one.headline)), default=math.nan)
        own, *others = (replace(one, loss=best - self.sign * one.headline) for one in (own, *named.values()))
        if result.optimized:
            chosen = result.as_policy(result.choices)
            others = [
                replace(one, loss=0.0) if chosen and chosen.same_as(policy) else one
                for one, policy in zip(others, self.problem.questions.policies.values())
            ]
            return Policies(dict(zip(named, others)), own, "recommended")
        return Policies(dict(zip(named, others)), own, "logged" if self.problem.policy is None else "the spec's policy")

    def _named(self, name: str) -> Standing:
        """It is valued as it would be as the spec's `policy`, or by counting where there are no propensities."""
        problem, algorithm = self.problem, self.algorithm
        if algorithm.supports.task != "off-policy":
            weighs = problem.log.propensity is not None and isinstance(problem.optimality, Discounted | Undiscounted)
            algorithm = builtin("doubly-robust" if weighs else "policy-evaluation", confidence=self._confidence)
        estimator = self._following(problem.questions.policies[name], algorithm)
        try:
            result = estimator(replace(problem, trace=False))
        except NoFiniteAnswerError as failure:
            self._faults.append(
                warning(
                    "no-finite-value", f"Under {quoted(name)}: {failure.diagnostics[0].message}", ("policies", name)
                )
            )
            return Standing(math.nan, self._measurer(name).on_log(estimator))
        assert isinstance(result, Solution)
        doubts = [one for one in result.diagnostics if one.code != "unknown-values" or math.isnan(result.headline)]
        self._faults += [
            replace(one, message=f"Under {quoted(name)}: {one.message}", at=("policies", name)) for one in doubts
        ]
        measures = self._measurer(name).on_log(estimator)
        return Standing(result.headline, measures, interval=result.start_interval, against_logged=result.off_policy)

    @property
    def _confidence(self) -> float:
        return self.result.context.confidence

    def _following(self, policy: Policy, algorithm: Algorithm) -> Estimator:
        return lambda problem: solve(replace(problem, policy=policy), algorithm)

    def _logged(self, problem: Problem) -> Result:
        from spec_rl.estimation import episodes, possible

        problem = replace(problem, policy=None)
        if episodes.is_whole(problem):
            return possible.within_the_possible(problem, episodes.mean_return(problem, self._confidence))
        if isinstance(problem.optimality, Average):
            return held_to_the_log(problem, episodes.logged_gain(problem, self._confidence), False, False)
        return solve(problem, builtin("first-visit-mc", confidence=self._confidence))

    def _recommended(self, problem: Problem) -> Result:
        from spec_rl.estimation.recommendation import revalued

        policy = self.result.as_policy(problem.choices)
        assert policy is not None
        result = revalued(replace(problem, policy=None), policy, self.result.finding(HeldOutChoices))
        return held_to_the_log(replace(problem, policy=policy), result, False, False)
