"""On-policy every-visit Monte Carlo control (Sutton and Barto, 2018, section 5.4).

G_t = R_{t+1} + γ G_{t+1}
Q(S_t, A_t) ← Q(S_t, A_t) + α [G_t − Q(S_t, A_t)]
"""

from spec_rl import Environment, Replay, Step
from spec_rl_td.parts.agent import MultiStepAgent
from spec_rl_td.parts.episodes import Episodes
from spec_rl_td.parts.learner import TabularController
from spec_rl_td.parts.table import QTable


class MCControlAgent(MultiStepAgent[Episodes]):
    def update(self, step: Step) -> None:
        self.memory.append(step)

    def end_episode(self, last: Step) -> None:
        later = self.table.after(last)  # 0, unless the episode was cut
        for time in range(self.memory.length[last.lane] - 1, -1, -1):
            step = self.memory.step(last.lane, time)
            q, alpha = self.table.q[step.pair], self.step_size.next(step)
            self.trace.note(step, q, alpha, later)
            later = step.reward + self.gamma * later
            self.table.add(step.pair, alpha * (later - q))
        self.memory.length[last.lane] = 0


class MCControl(TabularController):
    """Learns the Q-values of its own exploring policy from whole returns, at every visit."""

    name = "mc-control"
    agent_class = MCControlAgent
    next_value = "return({next})"
    on_policy = samples_actions = multi_step = whole_returns = True

    def memory(self, env: Environment | Replay, table: QTable) -> Episodes:
        return Episodes.empty(env)
