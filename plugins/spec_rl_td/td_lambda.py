"""TD(λ) (Sutton, 1988) in its offline form: the λ-returns are worked out backward once an episode is over.

G_t = R_{t+1} + γ [(1 − λ) V(S_{t+1}) + λ G_{t+1}]
V(S_t) ← V(S_t) + α [G_t − V(S_t)]
"""

from typing import Any

from pydantic import Field

from spec_rl import Environment, Replay, Step, Supports
from spec_rl_td.parts.agent import EpisodicAgent, EpsilonGreedyAgent
from spec_rl_td.parts.episodes import Episodes
from spec_rl_td.parts.learner import TabularLearner


class TDLambdaAgent(EpisodicAgent):
    """Each state has one pair, which follows the policy, so its Q-value is the state's value."""

    def end_episode(self, last: Step) -> None:
        values = self.table.max  # as they were during the episode, until it is closed
        later = values[last.next_state]
        for time in range(self.episodes.length[last.lane] - 1, -1, -1):
            step = self.episodes.step(last.lane, time)
            next_value = (1 - self.decay) * values[step.next_state] + self.decay * later
            later, value = step.reward + self.gamma * next_value, self.table.q[step.pair]
            alpha = self.step_size.next(step)
            self.table.add(step.pair, alpha * (later - value))
            self.trace.note(step, value, alpha, next_value)
        self.close(last.lane)


class TDLambda(TabularLearner):
    """Evaluates a policy from lambda-returns, which blend one-step bootstrapping with whole returns."""

    name = "td-lambda"
    supports = Supports(task="evaluate", reads="both", undiscounted=True, cut_episodes=True)
    next_value = "lambda-return({next})"
    on_policy = samples_actions = needs_episodes = True

    decay: float = Field(0.8, alias="lambda", ge=0, le=1, description="0 is TD(0), and 1 is every-visit Monte Carlo.")

    def agent(self, basic: EpsilonGreedyAgent, env: Environment | Replay) -> Any:
        return TDLambdaAgent(*basic, Episodes.empty(env), self.decay)
