"""Learning on a model with no tuning: how much to explore, how fast to forget, when to stop, and what to report."""

import math
from typing import Any

import numpy as np

from spec_rl import Environment
from spec_rl.numerics import Floats, magnitude
from spec_rl_td.parts.exploration import EpsilonGreedy, Softmax
from spec_rl_td.parts.rates import Constant

EPSILON = 0.3
TEMPERATURE = 0.25
"""As a share of the gap between a state's best action and its worst."""
LAST = 1 / 30
"""The share of its exploration that an on-policy learner keeps, when its episodes do not start anywhere."""


class Tuning:
    """Adjusts whichever of an agent's step size and exploration the user left open, as its training goes on."""

    def __init__(self, env: Environment, step_size: bool, exploration: bool, on_policy: bool, may_stop: bool) -> None:
        self.env, self.step_size, self.exploration, self.on_policy = env, step_size, exploration, on_policy
        self.settles = env.model.is_deterministic and not on_policy
        self.may_stop = may_stop and self.settles
        self._residual, self._summed, self._weight, self._steps = math.inf, np.zeros(len(env.model.reward)), 0, 0

    @property
    def is_needed(self) -> bool:
        return self.step_size or self.exploration or self.may_stop

    def __call__(self, agent: Any) -> Any:
        env, steps, self._steps = self.env, self.env.total.steps - self._steps, self.env.total.steps
        if self.may_stop:
            self._stop_if_settled(agent)
        elif env.progress > 0.5 and self.step_size and not self.settles:
            self._summed += steps * agent.q
            self._weight += steps
        if self.step_size:
            agent = agent._replace(step_size=agent.step_size._replace(horizon=self._horizon()))
        return agent._replace(explorer=self._explorer(agent.explorer)) if self.exploration else agent

    def averaged(self, q: Floats) -> Floats:
        """The mean over the second half of the run (Polyak and Juditsky, 1992), if the step size was falling."""
        return self._summed / self._weight if self._weight else q

    def _explorer(self, explorer: Any) -> Any:
        """An on-policy learner stops exploring by half time, since it learns the values of what it does."""
        share = max(1 - 2 * self.env.progress, 0.0 if self.env.anywhere else LAST) if self.on_policy else 1.0
        if isinstance(explorer, EpsilonGreedy):
            return EpsilonGreedy(Constant(share * EPSILON))
        if isinstance(explorer, Softmax):
            return Softmax(Constant(share * TEMPERATURE), True)
        return explorer._replace(bonus=share * 2 * (magnitude(self.env.model.reward) or 1))

    def _horizon(self) -> float:
        """The discount's, or a few times the steps to a terminal state."""
        total = self.env.total
        to_the_end = max(4 * total.steps / total.terminated, 10.0) if total.terminated else math.inf
        return min(1 / max(1 - self.env.discount, 1e-3), to_the_end)

    def _stop_if_settled(self, agent: Any) -> None:
        """With no chance in the model, the residual is the most that any update could still change."""
        if not agent.step_size.counts.all():
            return
        model, values, previous = self.env.model, agent.table.max, self._residual
        self._residual = magnitude(model.reward + self.env.discount * values[model.successor] - agent.q)
        if self._residual == 0 or previous == self._residual <= 1e-12 * magnitude(values):
            self.env.stop()
