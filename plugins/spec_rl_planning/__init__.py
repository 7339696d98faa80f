"""Names and options for the core's exact methods."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from spec_rl import Algorithm, Diagnostic, Log, Planner, Problem, Result, Supports, error, exact, hookimpl

EVERY_CRITERION = Supports(exact=True, undiscounted=True, horizon=True, stages=True, average=True)


class Exact(Algorithm):
    supports = EVERY_CRITERION

    tolerance: float | None = Field(
        None,
        gt=0,
        description="The largest error to accept, in the reward's units; by default 1e-8 of the largest value.",
    )


class Stepwise(Exact):
    """A method that can be stopped to see where it stands."""

    takes_average: ClassVar[bool] = False

    sweeps: int | None = Field(None, ge=1, le=10**6, description="Stop after this many sweeps, or rounds.")

    @property
    def is_exact(self) -> bool:
        return self.sweeps is None

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if self.sweeps is None:
            return
        obstacles = {
            "on a log. `spec-rl export` its model first": isinstance(problem.source, Log),
            "under a horizon, whose stages are its sweeps. Remove one": problem.horizon is not None,
            "under the average criterion. Use policy-iteration": problem.criterion == "average"
            and not self.takes_average,
        }
        for where in [where for where, applies in obstacles.items() if applies]:
            yield error("unsupported", f"`sweeps` cannot be used {where}.", ("algorithm", "sweeps"))


class Optimal(Exact, Planner):
    """The optimal values and policy, by whichever method is making the fastest progress."""

    name = "optimal"

    def solve(self, problem: Problem) -> Result:
        return exact.optimize(problem, exact.fastest, self.tolerance)


class ValueIteration(Stepwise, Planner):
    """Applies the Bellman operator, from zero, until the error bound is met."""

    name = "value-iteration"

    def solve(self, problem: Problem) -> Result:
        if self.sweeps:
            return exact.value_sweeps(problem, self.sweeps)
        return exact.optimize(problem, exact.value_iteration, self.tolerance)


class PolicyIteration(Stepwise, Planner):
    """Evaluates a policy exactly and improves it, until no state can do better."""

    name = "policy-iteration"
    takes_average = True

    def solve(self, problem: Problem) -> Result:
        if self.sweeps or (problem.policy is not None and problem.horizon is None):
            return exact.policy_rounds(problem, self.sweeps, self.tolerance)
        return exact.optimize(problem, exact.policy_iteration, self.tolerance)


class PolicyEvaluation(Stepwise):
    """The values of the spec's policy; on a log without one, of the policy that made the log."""

    name = "policy-evaluation"
    supports = replace(EVERY_CRITERION, task="evaluate")

    def solve(self, problem: Problem) -> Result:
        return exact.evaluation_sweeps(problem, self.sweeps) if self.sweeps else exact.evaluate(problem, self.tolerance)


@hookimpl
def spec_rl_algorithms() -> list[type[Algorithm]]:
    return [Optimal, ValueIteration, PolicyIteration, PolicyEvaluation]
