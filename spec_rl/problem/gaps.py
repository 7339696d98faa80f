"""States where a formula fails, but which the start reaches only when the horizon has run out."""

from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic
from spec_rl.problem.arrays import Flags, Ints


class Gaps(NamedTuple):
    distance: Ints
    """The fewest steps from each state to a gap, or -1."""
    longest_horizon: int
    fault: Diagnostic
    """What is wrong with the gap that is nearest the start."""

    def fault_under(self, horizon: int | None) -> Diagnostic | None:
        return self.fault if horizon is None or horizon > self.longest_horizon else None

    def unknown(self, horizon: int) -> Flags:
        """For each stage, the states from which a decision may have to be made in a gap."""
        return (self.distance >= 0) & (self.distance < np.arange(horizon, 0, -1)[:, None])
