"""SARSA (Rummery and Niranjan, 1994).

Q(S, A) ← Q(S, A) + α [R + γ Q(S′, A′) − Q(S, A)]
"""

from spec_rl import Step
from spec_rl_td.parts.agent import TabularAgent
from spec_rl_td.parts.learner import TabularController


class SarsaAgent(TabularAgent[tuple[()]]):
    def update(self, step: Step) -> None:
        q, next_q = self.table.q[step.pair], self.table.after(step)
        alpha = self.step_size.next(step)
        self.table.add(step.pair, alpha * (step.reward + self.gamma * next_q - q))
        self.trace.note(step, q, alpha, next_q)


class Sarsa(TabularController):
    """Learns the Q-values of its own exploring policy, by bootstrapping from the action that it takes next."""

    name = "sarsa"
    agent_class = SarsaAgent
    next_value = "Q({next}, next action)"
    on_policy = samples_actions = True
