"""SARSA(λ) (Rummery and Niranjan, 1994), online, with accumulating traces.

δ = R + γ Q(S′, A′) − Q(S, A)
z ← γλ z, and z(S, A) ← z(S, A) + 1
Q ← Q + α δ z
"""

from pydantic import Field

from spec_rl import Environment, Replay, Step
from spec_rl.numerics import signed
from spec_rl_td.parts.agent import MultiStepAgent
from spec_rl_td.parts.eligibility import Eligibility
from spec_rl_td.parts.learner import TabularController, TabularLearner
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import CREDIT, ERROR


class SarsaLambdaAgent(MultiStepAgent[Eligibility]):
    def update(self, step: Step) -> None:
        q, next_q, traces = self.table.q[step.pair], self.table.after(step), self.memory
        alpha, delta = min(self.step_size.next(step), traces.most), step.reward + self.gamma * next_q - q
        self.trace.write(ERROR, step.pair, step.next_state, alpha, q, step.reward, next_q, 1)
        traces.visit(step.lane, step.pair, alpha)
        for slot in range(traces.active[step.lane]):
            pair, alpha_z = signed(traces.pair[step.lane, slot]), traces.credit[step.lane, slot]
            self.trace.write(CREDIT, pair, 0, alpha, self.table.written[pair], delta, alpha_z, 1)
            self.table.add(pair, alpha_z * delta)

    def end_episode(self, last: Step) -> None:
        self.memory.active[last.lane] = 0


class WithTraces(TabularLearner):
    agent_class = SarsaLambdaAgent
    on_policy = samples_actions = multi_step = True

    decay: float = Field(0.8, alias="lambda", ge=0, le=1, description="From 0 for one step, to 1 for whole returns.")

    def memory(self, env: Environment | Replay, table: QTable) -> Eligibility:
        return Eligibility.empty(
            env, env.discount * self.decay, capped=self.learning_rate is None and not table.is_batch
        )


class SarsaLambda(WithTraces, TabularController):
    """SARSA in which each error also corrects the pairs that led up to it."""

    name = "sarsa-lambda"
    next_value = "Q({next}, next action)"
