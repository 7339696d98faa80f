"""Expected SARSA (van Seijen, van Hasselt, Whiteson and Wiering, 2009).

Q(S, A) ← Q(S, A) + α [R + γ Σ_a π(a | S′) Q(S′, a) − Q(S, A)]
"""

from spec_rl import Step
from spec_rl_td.parts.agent import TabularAgent
from spec_rl_td.parts.learner import TabularController


class ExpectedSarsaAgent(TabularAgent[tuple[()]]):
    def update(self, step: Step) -> None:
        q, expected_next = self.table.q[step.pair], self.explorer.expected(self.table, step.next_state)
        alpha = self.step_size.next(step)
        self.table.add(step.pair, alpha * (step.reward + self.gamma * expected_next - q))
        self.trace.note(step, q, alpha, expected_next)


class ExpectedSarsa(TabularController):
    """SARSA with less noise: bootstraps from the mean over the actions that it might take next."""

    name = "expected-sarsa"
    agent_class = ExpectedSarsaAgent
    next_value = "E Q({next}, .)"
    on_policy = True
