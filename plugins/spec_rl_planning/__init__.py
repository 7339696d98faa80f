"""Exact planning. However an answer is found, its error bound is proven afterwards from the model alone."""

from dataclasses import replace

from pydantic import Field

from spec_rl import Algorithm, Planner, Problem, Result, Supports, hookimpl
from spec_rl.numerics import Bellman, first_flagged, follow
from spec_rl_planning import methods
from spec_rl_planning.average import Average
from spec_rl_planning.criterion import Criterion, Tolerance
from spec_rl_planning.discounted import Discounted
from spec_rl_planning.horizon import backward_induction
from spec_rl_planning.methods import Method
from spec_rl_planning.record import Record
from spec_rl_planning.undiscounted import Undiscounted

EVERY_CRITERION = Supports(exact=True, undiscounted=True, horizon=True, average=True)


class Exact(Algorithm):
    supports = EVERY_CRITERION

    tolerance: float | None = Field(
        None,
        gt=0,
        description="The largest error to accept, in the reward's units; by default 1e-8 of the largest value.",
    )

    def plan(self, problem: Problem, method: Method) -> Result:
        tolerance, record = Tolerance(self.tolerance), Record(problem.trace)
        if problem.horizon is not None:
            result = backward_induction(problem, record)
        else:
            criterion = _criterion(problem)
            result = criterion.result(method(criterion, tolerance, record))
        tolerance.require(result)
        return replace(result, trace=record.lines, work=record.work)


class Optimal(Exact, Planner):
    """The optimal values and policy, by whichever method is making the fastest progress."""

    name = "optimal"

    def solve(self, problem: Problem) -> Result:
        return self.plan(replace(problem, policy=None), methods.fastest)


class ValueIteration(Exact, Planner):
    """Applies the Bellman operator, from zero, until the error bound is met."""

    name = "value-iteration"

    def solve(self, problem: Problem) -> Result:
        return self.plan(replace(problem, policy=None), methods.value_iteration)


class PolicyIteration(Exact, Planner):
    """Evaluates a policy exactly and improves it, until no state can do better."""

    name = "policy-iteration"

    def solve(self, problem: Problem) -> Result:
        return self.plan(replace(problem, policy=None), methods.policy_iteration)


class PolicyEvaluation(Exact):
    """The values of the spec's policy; on a log without one, of the policy that made the log."""

    name = "policy-evaluation"
    supports = replace(EVERY_CRITERION, task="evaluate")

    def solve(self, problem: Problem) -> Result:
        model, policy = problem.model, problem.policy
        choice = None if policy is None else first_flagged(policy.probability == 1, model.first_pair)
        if choice is not None and (choice[~model.terminal] < 0).any():
            choice = None
        if problem.horizon is not None:
            return replace(self.plan(problem, methods.fastest), choice=choice)
        result = self.plan(replace(problem, source=follow(model, policy), policy=None), methods.fastest)
        q = Bellman(model, problem.discount)(result.values).q - (result.gain or 0)
        return replace(result, q=q, choice=choice)


def _criterion(problem: Problem) -> Criterion:
    if problem.criterion == "average":
        return Average(problem.model, 1.0)
    return Discounted(problem.model, problem.discount) if problem.discount < 1 else Undiscounted(problem.model)


@hookimpl
def spec_rl_algorithms() -> list[type[Algorithm]]:
    return [Optimal, ValueIteration, PolicyIteration, PolicyEvaluation]
