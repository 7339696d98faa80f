"""n-step SARSA (Sutton and Barto, 2018, section 7.2).

G = R_{t+1} + γ R_{t+2} + ... + γ^(n−1) R_{t+n} + γ^n Q(S_{t+n}, A_{t+n})
Q(S_t, A_t) ← Q(S_t, A_t) + α [G − Q(S_t, A_t)]
"""

from pydantic import Field

from spec_rl import Environment, Replay, Step
from spec_rl_td.parts.agent import MultiStepAgent
from spec_rl_td.parts.episodes import Episodes
from spec_rl_td.parts.learner import TabularController, TabularLearner
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import UPDATE


class NStepSarsaAgent(MultiStepAgent[Episodes]):
    def update(self, step: Step) -> None:
        self.memory.append(step)
        time = self.memory.length[step.lane] - self.memory.kept
        if time >= 0:
            self.learn(time, step)

    def end_episode(self, last: Step) -> None:
        """The last few steps have shorter returns."""
        length = self.memory.length[last.lane]
        for time in range(max(length - self.memory.kept + 1, 0), length):
            self.learn(time, last)
        self.memory.length[last.lane] = 0

    def learn(self, time: int, latest: Step) -> None:
        rewards, power, now = 0.0, 1.0, self.memory.length[latest.lane]
        for later in range(time, now):
            rewards, power = rewards + power * self.memory.step(latest.lane, later).reward, power * self.gamma
        step, next_q = self.memory.step(latest.lane, time), self.table.after(latest)
        q, alpha = self.table.q[step.pair], self.step_size.next(step)
        self.table.add(step.pair, alpha * (rewards + power * next_q - q))
        self.trace.write(UPDATE, step.pair, latest.next_state, alpha, q, rewards, next_q, now - time)


class NStep(TabularLearner):
    agent_class = NStepSarsaAgent
    on_policy = samples_actions = multi_step = True

    steps: int = Field(4, ge=1, le=10**7, description="The rewards in a return, before it bootstraps.")

    def memory(self, env: Environment | Replay, table: QTable) -> Episodes:
        return Episodes.empty(env, self.steps)


class NStepSarsa(NStep, TabularController):
    """SARSA that waits for several rewards before it bootstraps."""

    name = "n-step-sarsa"
    next_value = "Q({next}, next action)"
