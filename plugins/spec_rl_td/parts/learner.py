"""From a learner's options to its agent, and from that agent's training to a result."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from spec_rl import Controller, Diagnostic, Environment, Learner, Log, Problem, Replay, Result, warning
from spec_rl.numerics import per_run
from spec_rl_td.parts.agent import EpsilonGreedyAgent
from spec_rl_td.parts.schedule import Schedule
from spec_rl_td.parts.step_size import StepSize
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import Trace, trace_lines


class TabularLearner(Learner):
    agent_class: ClassVar[type[EpsilonGreedyAgent]]
    next_value: ClassVar[str]
    """For the trace: how the update values what follows a step."""
    on_policy: ClassVar[bool] = False
    """It learns the values of the policy that explores."""
    samples_actions: ClassVar[bool] = False
    """Its target depends on the actions that were taken later."""
    needs_episodes: ClassVar[bool] = False

    def agent(self, basic: EpsilonGreedyAgent, env: Environment | Replay) -> Any:
        return self.agent_class(*basic)

    def solve(self, problem: Problem) -> Result:
        epsilon: float | None = getattr(self, "epsilon", 0.0)
        env = self.recorded(problem, on_policy=self.samples_actions) or self.environment(
            problem,
            interleaved=True,
            looks_ahead=self.samples_actions,
            whole_episodes=self.needs_episodes and self.supports.task == "optimize",
            exploring_starts=self.starts == "anywhere" and self.on_policy and epsilon is None,
        )
        # On a log a falling step size would take for ever to forget its first targets, so each pass is one batch.
        batch = isinstance(problem.source, Log) and self.learning_rate is None
        table = QTable.filled(env.first_pair, self.initial_q, batch)
        rate, horizon = 1.0 if batch else self.learning_rate or 0.0, 1 / max(1 - problem.discount, 0.01)
        step_size = StepSize(rate, horizon, not self.samples_actions, np.zeros(len(table.q)))
        basic = EpsilonGreedyAgent(table, step_size, Trace.empty(problem.trace), problem.discount, epsilon or 0.0)
        agent, q = self.agent(basic, env), table.q
        if isinstance(env, Environment):
            schedule = Schedule(env, epsilon, self.on_policy, may_stop=self.episodes is None)
            env.train(schedule(agent), schedule)
            q, epsilon = schedule.averaged(q), schedule.epsilon
        elif batch:
            env.steps = (env.steps if self.needs_episodes else env.steps.merged(self.samples_actions)).as_batch()
            env.train(agent, _end_batch)
        else:
            env.train(agent)
        result = env.result(q, agent.step_size.counts.reshape(len(q), -1).sum(axis=1).astype(np.int64))
        if problem.trace:
            result = replace(result, trace=list(trace_lines(agent.trace, env.model, env.discount, self.next_value)))
        return result.with_diagnostics(*self._whose_values(problem, epsilon) if env.model.has_choices else ())

    def _whose_values(self, problem: Problem, epsilon: float | None) -> Iterator[Diagnostic]:
        follows_log = self.samples_actions and isinstance(problem.source, Log)
        if self.on_policy and (follows_log or epsilon):
            which = "made the log" if follows_log else f"explores with epsilon {epsilon:g}"
            message = (
                f"{self.name} gives the values of taking the best action once, then following the policy that {which}."
                " For the optimum's, use q-learning."
            )
            yield warning("on-policy-values", message, ("algorithm",))


class TabularController(TabularLearner, Controller):
    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if (self.replay or isinstance(problem.source, Log)) and (self.samples_actions or not self.on_policy):
            yield from self.unused("on recorded steps", "epsilon")


def _end_batch(agent: Any) -> Any:
    """Each entry becomes the mean of its targets, which all bootstrapped from the pass before."""
    table = agent.table
    table.q[:] = table.written
    table.max[:] = per_run(np.maximum, table.q, table.first_pair)
    return agent
