"""What the driver asks of an agent."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

from spec_rl.diagnostics import PluginError, error
from spec_rl.numerics import Kernel
from spec_rl.problem.arrays import Floats
from spec_rl.tracebacks import in_brief, line_at_fault

QUICK_TO_INTERPRET = 300_000
"""Steps."""


class Step(NamedTuple):
    """One transition: S, A, R, S′ and perhaps A′. Actions are given as pairs."""

    state: int
    pair: int
    reward: float
    next_state: int
    next_pair: int
    """Only if the environment `looks_ahead`, or the steps were recorded. In a terminal state, -1."""
    terminated: bool
    deterministic: bool
    """Whether the model gives this pair a single outcome."""
    lane: int
    """Which of the episodes in play this step belongs to."""
    weight: float
    """In a batch, this step's share of its pair's steps; otherwise 1."""


class Agent(Protocol):
    """A named tuple of numbers, arrays and other named tuples, whose methods are compiled."""

    @property
    def q(self) -> Floats:
        """Its estimate for each pair."""

    def act(self, state: int, random: float) -> int:
        """The pair to take. `random` is uniform from 0 to 1."""

    def update(self, step: Step) -> None: ...

    def improve(self, state: int) -> None:
        """Optional: bring the policy up to date in a state whose pair was just updated."""

    def end_episode(self, last: Step) -> None:
        """Optional."""


def completed(agent: Any) -> Any:
    """The agent, with a method that does nothing for each optional one that it lacks."""
    return _completed(type(agent))._make(agent)  # type: ignore[arg-type]


@cache
def _completed(kind: type) -> Any:
    missing = {name: _nothing for name in ("improve", "end_episode") if not hasattr(kind, name)}
    return type(kind.__name__, (kind,), {**missing, "__module__": "<completed>"}) if missing else kind


def _nothing(agent: Agent, about: object) -> None:
    pass


def specialised(loop: Callable[..., Any], agent: Agent) -> Kernel[..., Any]:
    """A loop, compiled for this kind of agent."""
    return _kernel(loop, tuple(dict.fromkeys(_classes(agent))))


def run_explained(loop: Kernel[..., Any], work: int, steps: int, *args: Any) -> Any:
    """Machine code fails with no line, and Numba in its own terms. So a failure is tried again in plain Python."""
    try:
        return loop.sized(work)(*args)
    except Exception:
        try:
            if steps <= QUICK_TO_INTERPRET:
                loop.interpreted(*args)
        except Exception as plain:
            if place := line_at_fault(plain):
                raise PluginError(error("plugin-fault", f"The agent failed with {in_brief(plain)}.", place)) from plain
        raise


@cache
def _kernel(loop: Callable[..., Any], classes: tuple[type, ...]) -> Kernel[..., Any]:
    return Kernel(loop, classes)


def _classes(part: object) -> list[type]:
    if not isinstance(part, tuple):
        return []
    return [type(part)] * hasattr(part, "_fields") + [kind for inner in part for kind in _classes(inner)]
