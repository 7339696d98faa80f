"""From a learner's options to the parts of its agent."""

import math
from typing import Any

import numpy as np

from spec_rl import Environment, Replay
from spec_rl_td.parts.exploration import EpsilonGreedy, Explorer, Softmax, UpperConfidence
from spec_rl_td.parts.options import SETS, LearnerOptions
from spec_rl_td.parts.rates import Constant, Tabulated, tabulate
from spec_rl_td.parts.step_size import ScheduledStepSize, StepSize


class Outfit:
    """Formulas are worked out once, for all the runs."""

    def __init__(self, options: LearnerOptions, env: Environment | Replay) -> None:
        self.options, self.way = options, getattr(options, "exploration", "epsilon-greedy")
        self.amount: Any = getattr(options, SETS[self.way], 0.0)
        """How much the user asked it to explore, if they did."""
        updates = env.most_steps * (1 + getattr(options, "planning_steps", 0))
        most = {"episode": env.most_episodes, "n": updates}
        self._tables = {
            option: tabulate(schedule, option, most, math.inf if option == "temperature" else 1)
            for option in ("learning_rate", SETS[self.way])
            if (schedule := options.schedule(option))
        }

    def step_size(
        self, env: Environment | Replay, entries: int, batch: bool, noiseless: bool
    ) -> StepSize | ScheduledStepSize:
        if "learning_rate" in self._tables:
            return ScheduledStepSize(Tabulated(*self._tables["learning_rate"], env.episode, np.zeros(entries)))
        fixed, horizon = 1.0 if batch else self.options.learning_rate or 0.0, 1 / max(1 - env.discount, 0.01)
        return StepSize(float(fixed), horizon, noiseless, np.zeros(entries))

    def explorer(self, env: Environment | Replay) -> Explorer:
        if self.way == "ucb":
            return UpperConfidence(float(self.amount or 0), np.zeros(env.first_pair[-1]))
        table, visits = self._tables.get(SETS[self.way]), len(env.first_pair) - 1
        rate = Tabulated(*table, env.episode, np.zeros(visits)) if table else Constant(float(self.amount or 0))
        return Softmax(rate, False) if self.way == "softmax" else EpsilonGreedy(rate)
