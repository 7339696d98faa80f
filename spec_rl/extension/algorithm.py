"""The interface that every algorithm implements."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from spec_rl.diagnostics import Diagnostic, error, warning
from spec_rl.learning import Environment
from spec_rl.problem import Log, Model, Problem, Result

Confidence = Annotated[float, Field(gt=0, lt=1, description="The level of the confidence intervals.")]


@dataclass(frozen=True, kw_only=True)
class Supports:
    """What an algorithm can do. Validation refuses the rest, and the conformance kit tests all of it."""

    task: Literal["optimize", "evaluate", "off-policy"] = "optimize"
    """Find the best policy; value the given one (on a log, the logged one); or value it from another's episodes."""
    reads: Literal["model", "log", "both"] = "model"
    """The source that `solve` needs. The core counts a log, or simulates a model, to supply it."""
    exact: bool = False
    """The answer on a model is computed, not sampled."""
    undiscounted: bool = False
    horizon: bool = False
    average: bool = False
    cut_episodes: bool = False
    """A log's episodes may stop in a state that still has value."""
    stages: bool = False
    """The model may change with the stage, as its `staged` says."""


class Algorithm(BaseModel):
    """An algorithm, whose fields are its options. It always maximises: the core turns costs into rewards."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True, populate_by_name=True
    )

    name: ClassVar[str]
    supports: ClassVar[Supports] = Supports()
    schedules: ClassVar[tuple[str, ...]] = ()
    """The options that may be formulas of `episode` and `n`, which then arrive as a `Schedule`."""

    @property
    def is_exact(self) -> bool:
        """With these options."""
        return self.supports.exact

    def solve(self, problem: Problem) -> Result:
        """Return the answer, or raise `SpecError` if the problem has none."""
        raise NotImplementedError(f"{type(self).__name__} must define `solve`")

    def check(self, problem: Problem) -> Iterable[Diagnostic]:
        """Faults of these options on this problem, found without solving it."""
        return ()

    def unused(self, reason: str, *options: str) -> list[Diagnostic]:
        """For `check`: a warning for each of these options that the user set."""
        return [
            warning("unused-option", f"`{option}` has no effect {reason}. Remove it.", ("algorithm", option))
            for option in options
            if option in self.model_fields_set
        ]


class Planner(Algorithm):
    """An algorithm that optimises a model, with the option that governs a model counted from a log."""

    cautious: bool = Field(True, description="From a log: do not recommend an action that may only have been lucky.")

    def check(self, problem: Problem) -> Iterable[Diagnostic]:
        return self.unused("on a model", "cautious") if isinstance(problem.source, Model) else ()


class Sampler(Algorithm):
    """An algorithm that works from episodes, with the options that govern their simulation on a model."""

    seed: int = Field(0, ge=0, lt=2**63, description="The same spec and seed give the same answer.")
    episodes: int | None = Field(None, ge=1, le=10**12, description="How many episodes to simulate.")
    max_steps: int | None = Field(None, ge=1, le=10**7, description="The step at which a simulated episode is cut.")
    starts: Literal["anywhere", "start"] = Field(
        "anywhere", description="Where simulated episodes begin: in every state evenly, or at the problem's start."
    )

    def environment(self, problem: Problem, **manner: bool) -> Environment:
        """The model, to play by these options. `manner` takes the other flags of `Environment`."""
        return Environment(
            problem,
            evaluates=self.supports.task == "evaluate",
            seed=self.seed,
            episodes=self.episodes,
            max_steps=self.max_steps,
            anywhere=self.starts == "anywhere",
            **manner,
        )

    def check(self, problem: Problem) -> Iterable[Diagnostic]:
        if isinstance(problem.source, Log):
            plays = self.supports.reads == "model"  # the one that is counted from it
            return () if plays else self.unused("on a log", "episodes", "max_steps", "starts")
        if self.starts == "start" and not problem.model.start[~problem.model.terminal].any():
            return [
                error("invalid-value", "Every start is terminal, so no episode can be played.", ("algorithm", "starts"))
            ]
        return ()
