"""A source, and the question that is asked of it."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Literal

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error
from spec_rl.problem.criteria import Average, Criterion, Discounted, FiniteHorizon, Undiscounted
from spec_rl.problem.log import Log
from spec_rl.problem.model import Choices, Model
from spec_rl.problem.policy import Policy


@dataclass(frozen=True, eq=False)
class Problem:
    """What an algorithm solves."""

    source: Model | Log
    discount: float = np.nan
    """Required, except under the average criterion."""
    _: KW_ONLY
    objective: Literal["maximize", "minimize"] = "maximize"
    horizon: int | None = None
    criterion: Literal["total", "average"] = "total"
    policy: Policy | None = None
    """From Python it may also be a result, or be written as in a spec. An algorithm always gets a `Policy`."""
    trace: bool = False
    """Whether the algorithm should record its arithmetic."""
    curves: bool = False
    """Whether a learner should record each episode."""

    def __post_init__(self) -> None:
        if self.criterion == "average" and self.discount != self.discount:
            object.__setattr__(self, "discount", 1.0)
        if fault := self._fault():
            raise SpecError(fault)
        object.__setattr__(self, "discount", float(self.discount))

    def _fault(self) -> Diagnostic | None:
        if not isinstance(self.source, Model | Log):
            return error("invalid-value", "A problem's source is a `Model` or a `Log`.")
        if self.objective not in ("maximize", "minimize") or self.criterion not in ("total", "average"):
            return error("invalid-value", '`objective` is "maximize" or "minimize"; `criterion`, "total" or "average".')
        if not (isinstance(self.discount, Real) and 0 <= self.discount <= 1):
            return error("invalid-value", "A problem needs a `discount` from 0 to 1.", ("discount",))
        if isinstance(self.policy, Policy) and self.policy.probability.shape != self.choices.pair_action.shape:
            return error("invalid-value", "A `Policy` needs one probability for each pair.")
        if isinstance(self.source, Model) and (staged := self.source.staged) and staged.horizon != self.horizon:
            message = f"These rules read `stage`, and were built for a `horizon` of {staged.horizon}. Load them again."
            return error("conflicting-keys", message, ("horizon",))
        gaps = self.source.gaps if isinstance(self.source, Model) else None
        return self.optimality.fault(len(self.source.states)) or (gaps and gaps.fault_under(self.horizon))

    @property
    def optimality(self) -> Criterion:
        """What "best" means here."""
        if self.criterion == "average":
            return Average(self.discount, self.horizon)
        if self.horizon is not None:
            return FiniteHorizon(self.discount, self.horizon)
        return Discounted(self.discount) if self.discount < 1 else Undiscounted(self.discount)

    def maximizing(self) -> "Problem":
        """A problem of costs as one of rewards."""
        return replace(self, source=self.source.negated(), objective="maximize")

    @property
    def model(self) -> Model:
        """The source, for an algorithm that reads models."""
        if not isinstance(self.source, Model):
            raise TypeError('this problem is a log; an algorithm gets a model by declaring `reads="model"`')
        return self.source

    @property
    def log(self) -> Log:
        """The source, for an algorithm that reads logs."""
        if not isinstance(self.source, Log):
            raise TypeError('this problem is a model; an algorithm gets a log by declaring `reads="log"`')
        return self.source

    @property
    def choices(self) -> Choices:
        return self.source if isinstance(self.source, Model) else self.source.choices
