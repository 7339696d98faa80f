"""The options that step-by-step learners have in common."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from spec_rl.diagnostics import Diagnostic, error, warning
from spec_rl.extension.algorithm import Sampler, Supports
from spec_rl.extension.names import Name
from spec_rl.learning import Replay
from spec_rl.problem import Log, Problem
from spec_rl.problem.signs import Amount


class Learner(Sampler):
    """Learns on simulated episodes, on a replay or on a log."""

    supports = Supports(reads="both", undiscounted=True, cut_episodes=True)

    learning_rate: float | None = Field(None, gt=0, le=1, description="A fixed rate, in place of the schedule.")
    initial_q: Amount = Field(0.0, description="Where every estimate starts.")
    replay: Annotated[list[Annotated[list[Name], Field(min_length=2)]], Field(min_length=1)] | None = Field(
        None, description="On a model: paths of states to learn from, in place of simulation."
    )
    passes: int | None = Field(
        None, ge=1, le=10**7, description="Passes over a replay (by default 1) or a log (by default until Q settles)."
    )

    def recorded(self, problem: Problem, *, on_policy: bool = False) -> Replay | None:
        """The log's steps or the `replay`'s, to learn from in place of an `environment`."""
        if not (self.replay or isinstance(problem.source, Log)):
            return None
        evaluates = self.supports.task == "evaluate"
        return Replay(
            problem, self.replay, evaluates=evaluates, on_policy=on_policy, seed=self.seed, passes=self.passes
        )

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if isinstance(problem.source, Log):
            if self.replay:
                message = "`replay` needs a model. Add the paths to the log."
                yield error("invalid-replay", message, ("algorithm", "replay"))
        elif self.replay:
            yield from self.unused("with a `replay`", "episodes", "max_steps", "starts")
            self.recorded(problem)
        else:
            yield from self.unused("without a `replay` or a log", "passes")
            if self.learning_rate == 1 and not problem.model.is_deterministic:
                message = "With chance in the model, a rate of 1 keeps only the last sample. Remove `learning_rate`."
                yield warning("rate-too-high", message, ("algorithm", "learning_rate"))


class Controller(Learner):
    """A learner that chooses its own actions."""

    epsilon: float | None = Field(
        None, ge=0, le=1, description="A fixed chance of exploring, in place of the schedule."
    )
