"""Off-policy evaluation: what another policy would have earned, from the episodes of the one that was used."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from spec_rl import Algorithm, Confidence, Diagnostic, Log, Problem, Result, Sampler, Supports, error, hookimpl

# Every run loads every plugin, so the estimators are imported when they are used.
if TYPE_CHECKING:
    from spec_rl_offpolicy.estimators import Values
    from spec_rl_offpolicy.evidence import Evidence


class OffPolicyEstimator(Sampler):
    supports = Supports(task="off-policy", reads="log", undiscounted=True, cut_episodes=True)
    has_a_model: ClassVar[bool] = False

    confidence: Confidence = 0.95
    propensity: Literal["logged", "estimate"] = Field(
        "logged", description="Where the logging policy's probabilities come from: the log's column, or counting."
    )
    starts: Literal["anywhere", "start"] = Field("start", description=Sampler.model_fields["starts"].description)

    def estimate(self, evidence: Evidence) -> Values:
        raise NotImplementedError

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if isinstance(problem.source, Log) and problem.source.propensity is None and self.propensity == "logged":
            message = (
                f"{self.name} needs the `propensity` with which each logged action was chosen. Add it to the log or,"
                ' if the choice depended only on the state, set `algorithm = { propensity = "estimate" }`.'
            )
            yield error("missing-propensity", message, ("log",))

    def solve(self, problem: Problem) -> Result:
        from spec_rl_offpolicy.evidence import Evidence
        from spec_rl_offpolicy.verdict import verdict

        evidence = Evidence(problem, count_propensities=self.propensity == "estimate")
        with np.errstate(over="ignore", invalid="ignore"):  # weights can overflow, and the value is then unknown
            return verdict(evidence, self.estimate(evidence), self.confidence, self.has_a_model)


class ImportanceSampling(OffPolicyEstimator):
    """Reweights each logged reward by how much likelier the policy was to take the actions before it."""

    name = "importance-sampling"

    weighted: bool = Field(True, description="Divide by the weights' sum: a little bias for much less variance.")

    def estimate(self, evidence: Evidence) -> Values:
        from spec_rl_offpolicy.estimators import ordinary, weighted

        return weighted(evidence) if self.weighted else ordinary(evidence)


class DoublyRobust(OffPolicyEstimator):
    """The counted model's estimate, corrected by importance sampling of its errors."""

    name = "doubly-robust"
    has_a_model = True

    def estimate(self, evidence: Evidence) -> Values:
        from spec_rl_offpolicy.estimators import doubly_robust

        return doubly_robust(evidence, self.seed)


@hookimpl
def spec_rl_algorithms() -> list[type[Algorithm]]:
    return [ImportanceSampling, DoublyRobust]
