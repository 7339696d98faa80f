"""A learner's options. A subclass supplies only its update rule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field

from spec_rl.diagnostics import Diagnostic, error, warning
from spec_rl.extension.algorithm import Sampler, Supports
from spec_rl.extension.learners.on_log import learn_on_log
from spec_rl.extension.learners.on_model import learn_on_model
from spec_rl.extension.learners.replay import replayed
from spec_rl.extension.names import Name
from spec_rl.numerics import Plan, Rule, follow
from spec_rl.problem import Log, Model, Problem, Result
from spec_rl.problem.signs import IN_REWARD_UNITS


class Learner(Sampler):
    """Learns on simulated episodes, on a replay or on a log."""

    supports = Supports(reads="both", undiscounted=True, cut_episodes=True)
    rule: ClassVar[Rule]

    learning_rate: float | None = Field(None, gt=0, le=1, description="A fixed rate, in place of the schedule.")
    initial_q: Annotated[float, IN_REWARD_UNITS] = Field(0.0, description="Where every estimate starts.")
    replay: Annotated[list[Annotated[list[Name], Field(min_length=2)]], Field(min_length=1)] | None = Field(
        None, description="On a model: paths of states to learn from, in place of simulation."
    )
    passes: int | None = Field(
        None, ge=1, le=10**7, description="Passes over a replay (by default 1) or a log (by default until Q settles)."
    )

    def plan(self, problem: Problem) -> Plan:
        return Plan(problem.discount, self.learning_rate or 0.0, 1 / max(1 - problem.discount, 0.01), 0.0, 0.0)

    def exploration(self) -> float | None:
        """A fixed epsilon, or `None` for the schedule."""
        return 0.0

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if isinstance(problem.source, Log):
            if self.replay:
                yield error(
                    "invalid-replay", "`replay` needs a model. Add the paths to the log.", ("algorithm", "replay")
                )
        elif self.replay:
            yield from self.unused("with a `replay`", "episodes", "max_steps", "starts")
            replayed(self.model_to_learn(problem), self.replay)
        else:
            yield from self.unused("without a `replay` or a log", "passes")
            if self.learning_rate == 1 and not problem.model.is_deterministic:
                message = "With chance in the model, a rate of 1 keeps only the last sample. Remove `learning_rate`."
                yield warning("rate-too-high", message, ("algorithm", "learning_rate"))

    def solve(self, problem: Problem) -> Result:
        result = learn_on_log(self, problem) if isinstance(problem.source, Log) else learn_on_model(self, problem)
        return result if self.supports.task == "optimize" else replace(result, q=None, choice=None)

    def model_to_learn(self, problem: Problem) -> Model:
        """An evaluator learns on the chain that the policy makes."""
        return problem.model if self.supports.task == "optimize" else follow(problem.model, problem.policy)

    def on_policy_warning(self, which: str) -> Diagnostic:
        message = (
            f"{self.name} gives the values of taking the best action once, then following the policy that {which}."
        )
        return warning("on-policy-values", f"{message} For the optimum's, use q-learning.", ("algorithm",))


class Controller(Learner):
    """A learner that chooses its own actions."""

    epsilon: float | None = Field(
        None, ge=0, le=1, description="A fixed chance of exploring, in place of the schedule."
    )

    def plan(self, problem: Problem) -> Plan:
        return super().plan(problem)._replace(epsilon=self.epsilon or 0.0)

    def exploration(self) -> float | None:
        return self.epsilon

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if (self.replay or isinstance(problem.source, Log)) and (self.rule.looks_ahead or not self.rule.on_policy):
            yield from self.unused("on recorded steps", "epsilon")
