"""Temporal-difference learning."""

from pydantic import Field

from spec_rl import Algorithm, Controller, Learner, Problem, Supports, hookimpl
from spec_rl.numerics import Plan, Rule
from spec_rl_td import rules


class QLearning(Controller):
    """Learns the optimal Q-values off-policy, by bootstrapping from the best next action."""

    name = "q-learning"
    rule = Rule(rules.q_learning, "{best} Q({next}, .)")


class Sarsa(Controller):
    """Learns the Q-values of its own exploring policy, by bootstrapping from the action that it takes next."""

    name = "sarsa"
    rule = Rule(rules.sarsa, "Q({next}, next action)", on_policy=True, looks_ahead=True)


class ExpectedSarsa(Controller):
    """SARSA with less noise: bootstraps from the mean over the actions that it might take next."""

    name = "expected-sarsa"
    rule = Rule(rules.expected_sarsa, "E Q({next}, .)", on_policy=True)


class DoubleQLearning(Controller):
    """Q-learning without its optimism: one table picks the best next action, and the other values it."""

    name = "double-q-learning"
    rule = Rule(rules.double_q_learning, "other Q({next}, best)", tables=2)


class TDLambda(Learner):
    """Evaluates a policy from lambda-returns, which blend one-step bootstrapping with whole returns."""

    name = "td-lambda"
    supports = Supports(task="evaluate", reads="both", undiscounted=True, cut_episodes=True)
    rule = Rule(rules.td_lambda, "lambda-return({next})", on_policy=True, waits=True)

    decay: float = Field(0.8, alias="lambda", ge=0, le=1, description="0 is TD(0), and 1 is every-visit Monte Carlo.")

    def plan(self, problem: Problem) -> Plan:
        return super().plan(problem)._replace(decay=self.decay)


@hookimpl
def spec_rl_algorithms() -> list[type[Algorithm]]:
    return [QLearning, Sarsa, ExpectedSarsa, DoubleQLearning, TDLambda]
