"""Dyna-Q (Sutton, 1990). After each real step, and for some more that are recalled from a learned model:

Q(S, A) ← Q(S, A) + α [R + γ max_a Q(S′, a) − Q(S, A)]
"""

from pydantic import Field

from spec_rl import Environment, Replay, Step
from spec_rl_td.parts.agent import TabularAgent
from spec_rl_td.parts.experience import Experience
from spec_rl_td.parts.learner import TabularController
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import PLANNED, UPDATE
from spec_rl_td.q_learning import QLearningAgent


class DynaQAgent(TabularAgent[tuple[Experience, int]]):
    def update(self, step: Step) -> None:
        model, planning_steps = self.memory
        self.learn(step, UPDATE)
        if planning_steps:
            model.add(step)
            self.table.refresh(step.state)
        for _ in range(planning_steps):
            recalled = model.recall()
            self.learn(recalled, PLANNED)
            self.table.refresh(recalled.state)

    def learn(self, step: Step, kind: int) -> None:
        q, best_next = self.table.q[step.pair], self.table.max[step.next_state]
        alpha = self.step_size.next(step)
        self.table.add(step.pair, alpha * (step.reward + self.gamma * best_next - q))
        self.trace.write(kind, step.pair, step.next_state, alpha, q, step.reward, best_next, 1)


class DynaQ(TabularController):
    """Q-learning that also learns a model, and practises on it between real steps."""

    name = "dyna-q"
    agent_class = DynaQAgent
    batch_agent = QLearningAgent  # a batch has every step already
    next_value = "{best} Q({next}, .)"

    planning_steps: int = Field(5, ge=0, le=10_000, description="The recalled steps after each real one.")

    def memory(self, env: Environment | Replay, table: QTable) -> tuple[Experience, int]:
        return Experience.empty(env), self.planning_steps
