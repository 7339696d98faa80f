"""Learning on a model with no tuning: how much to explore, how fast to forget, when to stop, and what to report."""

import math
from typing import Any

import numpy as np

from spec_rl import Environment
from spec_rl.numerics import Floats, magnitude

EPSILON = 0.3
LAST_EPSILON = 0.01
"""Where an on-policy learner's exploration ends when its episodes do not start anywhere."""


class Schedule:
    """Adjusts an agent as its training goes on. `epsilon` is the user's, if any."""

    def __init__(self, env: Environment, epsilon: float | None, on_policy: bool, may_stop: bool) -> None:
        self.env, self.fixed_epsilon, self.on_policy, self.may_stop = env, epsilon, on_policy, may_stop
        self.settles = env.model.is_deterministic and not on_policy
        self._residual, self._summed, self._weight, self._steps = math.inf, np.zeros(len(env.model.reward)), 0, 0

    def __call__(self, agent: Any) -> Any:
        env, steps, self._steps = self.env, self.env.total.steps - self._steps, self.env.total.steps
        if self.settles:
            self._stop_if_settled(agent)
        elif env.progress > 0.5 and not agent.step_size.fixed:
            self._summed += steps * agent.q
            self._weight += steps
        return agent._replace(epsilon=self.epsilon, step_size=agent.step_size._replace(horizon=self._horizon()))

    @property
    def epsilon(self) -> float:
        """An on-policy learner stops exploring by half time, since it learns the values of what it does."""
        if self.fixed_epsilon is not None:
            return self.fixed_epsilon
        last = 0.0 if self.env.anywhere else LAST_EPSILON
        return max(EPSILON * (1 - 2 * self.env.progress), last) if self.on_policy else EPSILON

    def averaged(self, q: Floats) -> Floats:
        """The mean over the second half of the run (Polyak and Juditsky, 1992), if the step size was falling."""
        return self._summed / self._weight if self._weight else q

    def _horizon(self) -> float:
        """The discount's, or a few times the steps to a terminal state."""
        total = self.env.total
        to_the_end = max(4 * total.steps / total.terminated, 10.0) if total.terminated else math.inf
        return min(1 / max(1 - self.env.discount, 1e-3), to_the_end)

    def _stop_if_settled(self, agent: Any) -> None:
        """With no chance in the model, the residual is the most that any update could still change."""
        if not (self.may_stop and agent.step_size.counts.all()):
            return
        model, values, previous = self.env.model, agent.table.max, self._residual
        self._residual = magnitude(model.reward + self.env.discount * values[model.successor] - agent.q)
        if self._residual == 0 or previous == self._residual <= 1e-12 * magnitude(values):
            self.env.stop()
