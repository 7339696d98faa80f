"""The optimality criteria: what "best" means, which figure sums an answer up, and the words for both."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, error


@dataclass(frozen=True)
class Criterion:
    discount: float

    key: ClassVar[str] = "discount"
    """The key of a spec that asks for it."""
    ability: ClassVar[str | None] = None
    """The field of `Supports` that an algorithm must set."""
    refusal: ClassVar[str] = ""
    figure: ClassVar[str] = "start_value"
    """The field that holds the headline figure."""
    span: ClassVar[str] = "from the start"
    bounded: ClassVar[str] = "every value"
    """What an error bound covers."""

    def fault(self, states: int) -> Diagnostic | None:
        return None

    @property
    def most_steps(self) -> float:
        """The most steps, discounted, that add up to the headline figure."""
        return 1 / (1 - self.discount) if self.discount < 1 else math.inf

    def headline(self, answer: Any) -> float:
        """The one figure that sums up a result or a baseline."""
        figure: float | None = getattr(answer, self.figure)
        return math.nan if figure is None else figure

    def value_word(self, minimized: bool) -> str:
        return "cost" if minimized else "value"

    def headline_word(self, minimized: bool) -> str:
        return f"start {self.value_word(minimized)}"

    def lead(self, minimized: bool) -> str:
        """What introduces the headline figure."""
        return self.headline_word(minimized).capitalize()


class Discounted(Criterion):
    """The total reward, with a discount below 1."""


class Undiscounted(Criterion):
    """The total reward until the episode ends."""

    ability, refusal = "undiscounted", "needs a discount below 1."


@dataclass(frozen=True)
class FiniteHorizon(Criterion):
    """The total reward of a fixed number of decisions."""

    horizon: int

    key, ability, refusal = "horizon", "horizon", "cannot honour a `horizon`."

    def fault(self, states: int) -> Diagnostic | None:
        if not (isinstance(self.horizon, Integral) and self.horizon >= 1):
            return error("invalid-value", "`horizon` is a whole number of decisions, at least 1.", ("horizon",))
        if self.horizon > (most := min(limits.HORIZON, limits.STAGE_VALUES // states)):
            message = f"Every stage is kept, so this problem's `horizon` is limited to {most:,}. Use a discount."
            return error("too-large", message, ("horizon",))
        return None

    @property
    def most_steps(self) -> float:
        return min(self.horizon, super().most_steps)


@dataclass(frozen=True)
class Average(Criterion):
    """The long-run reward per step, or gain. Values are only relative."""

    horizon: int | None = None

    key, ability, refusal = "criterion", "average", "cannot honour the average criterion."
    figure, span, bounded = "gain", "a step", "that average"

    def fault(self, states: int) -> Diagnostic | None:
        if self.discount == 1 and self.horizon is None:
            return None
        key = "discount" if self.horizon is None else "horizon"
        return error("conflicting-keys", f'`criterion = "average"` has no `{key}`. Remove one of the two.', (key,))

    @property
    def most_steps(self) -> float:
        return 1

    def value_word(self, minimized: bool) -> str:
        return "relative value"

    def headline_word(self, minimized: bool) -> str:
        return "cost per step" if minimized else "gain"

    def lead(self, minimized: bool) -> str:
        return f"Long-run {'cost' if minimized else 'reward'} per step"
