"""The options that the built-in learners add to the core's."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from spec_rl import (
    LEARNED_STEPS,
    RUNS,
    Controller,
    Diagnostic,
    Learner,
    Log,
    Problem,
    Schedule,
    Supports,
    error,
    number_or_schedule,
)

EVALUATES = Supports(task="evaluate", reads="both", undiscounted=True, cut_episodes=True)
Rate = Annotated[float | str, number_or_schedule(gt=0, le=1)]
Chance = Annotated[float | str, number_or_schedule(ge=0, le=1)]
Temperature = Annotated[float | str, number_or_schedule(ge=0)]
SETS = {"epsilon-greedy": "epsilon", "softmax": "temperature", "ucb": "bonus"}
"""The option that says how much each way explores."""


class LearnerOptions(Learner):
    schedules: ClassVar[tuple[str, ...]] = ("learning_rate",)

    learning_rate: Rate | None = Field(None, description="A fixed rate, or a formula of `episode` and `n`.")  # type: ignore[assignment]
    runs: int = Field(1, ge=1, le=RUNS, description="Independent runs, whose curves are averaged.")

    def is_recorded(self, problem: Problem) -> bool:
        return bool(self.replay) or isinstance(problem.source, Log)

    def schedule(self, option: str) -> Schedule | None:
        """From Python, a formula may be plain text."""
        given = getattr(self, option, None)
        return given if isinstance(given, Schedule) else Schedule(given) if isinstance(given, str) else None

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if self.is_recorded(problem):
            yield from self.unused("on recorded steps", "runs")
        elif self.runs > 1 and self.runs * (self.episodes or 0) > LEARNED_STEPS:
            message = f"These runs have over {LEARNED_STEPS:,} episodes in all. Lower `runs`, or `episodes`."
            yield error("too-large", message, ("algorithm", "runs"))


class ControllerOptions(LearnerOptions, Controller):
    schedules = ("learning_rate", "epsilon", "temperature")

    exploration: Literal["epsilon-greedy", "softmax", "ucb"] = Field("epsilon-greedy", description="How it explores.")
    epsilon: Chance | None = Field(None, description="The chance of exploring, or a formula of `episode` and `n`.")  # type: ignore[assignment]
    temperature: Temperature | None = Field(None, description="For softmax, in the reward's units; or a formula.")
    bonus: float | None = Field(None, ge=0, description="For ucb: the weight of an action's uncertainty.")

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        for way, option in SETS.items():
            if way != self.exploration:
                yield from self.unused(f'unless `exploration = "{way}"`', option)
