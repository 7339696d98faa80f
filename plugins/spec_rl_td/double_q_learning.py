"""Double Q-learning (van Hasselt, 2010). A coin picks the table that learns, here Q₁:

Q₁(S, A) ← Q₁(S, A) + α [R + γ Q₂(S′, argmax_a Q₁(S′, a)) − Q₁(S, A)]
"""

import math

import numpy as np

from spec_rl import Environment, Replay, Step
from spec_rl.numerics import Floats, Ints
from spec_rl_td.parts.agent import TabularAgent
from spec_rl_td.parts.learner import TabularController
from spec_rl_td.parts.table import QTable
from spec_rl_td.q_learning import QLearningAgent


class DoubleQLearningAgent(TabularAgent[tuple[Floats, Ints]]):
    """It keeps Q₁ and Q₂ side by side, and acts by their mean, which is its `table`."""

    def update(self, step: Step) -> None:
        both, coin = self.memory
        coin[0] = (coin[0] * 1103515245 + 12345) % 2**31  # a linear congruential generator's top bit
        own = coin[0] >> 30
        best, next_q = -math.inf, 0.0
        for pair in range(self.table.first_pair[step.next_state], self.table.first_pair[step.next_state + 1]):
            mine, other = both[2 * pair + own], both[2 * pair + 1 - own]
            best, next_q = max(best, mine), other if mine > best else next_q
        entry = 2 * step.pair + own
        q, alpha = both[entry], self.step_size.of_entry(entry, step)
        both[entry] = q + alpha * (step.reward + self.gamma * next_q - q)
        self.table.add(step.pair, (both[entry] + both[entry ^ 1]) / 2 - self.table.q[step.pair])
        self.trace.note(step, q, alpha, next_q)


class DoubleQLearning(TabularController):
    """Q-learning without its optimism: one table picks the best next action, and the other values it."""

    name = "double-q-learning"
    agent_class = DoubleQLearningAgent
    batch_agent = QLearningAgent  # both tables would learn from every step, and so stay equal
    tables = 2
    next_value = "other Q({next}, best)"

    def memory(self, env: Environment | Replay, table: QTable) -> tuple[Floats, Ints]:
        return np.repeat(table.q, 2), np.array([env.seed % 2**31])
