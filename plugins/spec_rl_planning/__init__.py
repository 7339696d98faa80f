"""Names and options for the core's exact methods."""

from dataclasses import replace

from pydantic import Field

from spec_rl import Algorithm, Planner, Problem, Result, Supports, exact, hookimpl

EVERY_CRITERION = Supports(exact=True, undiscounted=True, horizon=True, stages=True, average=True)


class Exact(Algorithm):
    supports = EVERY_CRITERION

    tolerance: float | None = Field(
        None,
        gt=0,
        description="The largest error to accept, in the reward's units; by default 1e-8 of the largest value.",
    )


class Optimal(Exact, Planner):
    """The optimal values and policy, by whichever method is making the fastest progress."""

    name = "optimal"

    def solve(self, problem: Problem) -> Result:
        return exact.optimize(problem, exact.fastest, self.tolerance)


class ValueIteration(Exact, Planner):
    """Applies the Bellman operator, from zero, until the error bound is met."""

    name = "value-iteration"

    def solve(self, problem: Problem) -> Result:
        return exact.optimize(problem, exact.value_iteration, self.tolerance)


class PolicyIteration(Exact, Planner):
    """Evaluates a policy exactly and improves it, until no state can do better."""

    name = "policy-iteration"

    def solve(self, problem: Problem) -> Result:
        return exact.optimize(problem, exact.policy_iteration, self.tolerance)


class PolicyEvaluation(Exact):
    """The values of the spec's policy; on a log without one, of the policy that made the log."""

    name = "policy-evaluation"
    supports = replace(EVERY_CRITERION, task="evaluate")

    def solve(self, problem: Problem) -> Result:
        return exact.evaluate(problem, self.tolerance)


@hookimpl
def spec_rl_algorithms() -> list[type[Algorithm]]:
    return [Optimal, ValueIteration, PolicyIteration, PolicyEvaluation]
