"""Double Q-learning (van Hasselt, 2010). A coin picks the table that learns, here Q₁:

Q₁(S, A) ← Q₁(S, A) + α [R + γ Q₂(S′, argmax_a Q₁(S′, a)) − Q₁(S, A)]
"""

import math
from typing import Any, NamedTuple

import numpy as np

from spec_rl import Environment, Replay, Step
from spec_rl.numerics import Floats, Ints
from spec_rl_td.parts.agent import EpsilonGreedyAgent
from spec_rl_td.parts.learner import TabularController
from spec_rl_td.parts.step_size import StepSize
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import Trace
from spec_rl_td.q_learning import QLearningAgent


class DoubleQLearningAgent(NamedTuple):
    table: QTable
    """The mean of the two, by which it acts."""
    step_size: StepSize
    trace: Trace
    gamma: float
    epsilon: float
    both: Floats
    """Q₁ and Q₂ for each pair, side by side."""
    coin: Ints

    @property
    def q(self) -> Floats:
        return self.table.q

    def act(self, state: int, random: float) -> int:
        return self.table.epsilon_greedy(state, self.epsilon, random)

    def improve(self, state: int) -> None:
        self.table.refresh(state)

    def end_episode(self, last: Step) -> None:
        pass

    def update(self, step: Step) -> None:
        self.coin[0] = (self.coin[0] * 1103515245 + 12345) % 2**31  # a linear congruential generator's top bit
        own = self.coin[0] >> 30
        best, next_q = -math.inf, 0.0
        for pair in range(self.table.first_pair[step.next_state], self.table.first_pair[step.next_state + 1]):
            mine, other = self.both[2 * pair + own], self.both[2 * pair + 1 - own]
            best, next_q = max(best, mine), other if mine > best else next_q
        entry = 2 * step.pair + own
        q, alpha = self.both[entry], self.step_size.of_entry(entry, step)
        self.both[entry] = q + alpha * (step.reward + self.gamma * next_q - q)
        self.table.add(step.pair, (self.both[entry] + self.both[entry ^ 1]) / 2 - self.table.q[step.pair])
        self.trace.note(step, q, alpha, next_q)


class DoubleQLearning(TabularController):
    """Q-learning without its optimism: one table picks the best next action, and the other values it."""

    name = "double-q-learning"
    next_value = "other Q({next}, best)"

    def agent(self, basic: EpsilonGreedyAgent, env: Environment | Replay) -> Any:
        if basic.table.is_batch:  # both tables would learn from every step, and so stay equal
            return QLearningAgent(*basic)
        basic = basic._replace(step_size=basic.step_size._replace(counts=np.zeros(2 * len(basic.q))))
        return DoubleQLearningAgent(*basic, np.repeat(basic.q, 2), np.array([self.seed % 2**31]))
