"""Q-learning (Watkins, 1989).

Q(S, A) ← Q(S, A) + α [R + γ max_a Q(S′, a) − Q(S, A)]
"""

from spec_rl import Step
from spec_rl_td.parts.agent import TabularAgent
from spec_rl_td.parts.learner import TabularController


class QLearningAgent(TabularAgent[tuple[()]]):
    def update(self, step: Step) -> None:
        q, best_next = self.table.q[step.pair], self.table.max[step.next_state]
        alpha = self.step_size.next(step)
        self.table.add(step.pair, alpha * (step.reward + self.gamma * best_next - q))
        self.trace.note(step, q, alpha, best_next)


class QLearning(TabularController):
    """Learns the optimal Q-values off-policy, by bootstrapping from the best next action."""

    name = "q-learning"
    agent_class = QLearningAgent
    next_value = "{best} Q({next}, .)"
