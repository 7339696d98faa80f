"""Training a learner's agent, and making a result of it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from spec_rl import Diagnostic, Environment, Log, Problem, Replay, Result, SpecError, error, warning
from spec_rl.numerics import Floats, per_run
from spec_rl_td.parts.agent import TabularAgent
from spec_rl_td.parts.exploration import Explorer
from spec_rl_td.parts.options import SETS, ControllerOptions, LearnerOptions
from spec_rl_td.parts.outfit import Outfit
from spec_rl_td.parts.rates import Tabulated
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import Trace, trace_lines
from spec_rl_td.parts.tuning import EPSILON, LAST, Tuning


class TabularLearner(LearnerOptions):
    agent_class: ClassVar[type[TabularAgent[Any]]]
    next_value: ClassVar[str]
    """For the trace: how the update values what follows a step."""
    on_policy: ClassVar[bool] = False
    """It learns the values of the policy that explores."""
    samples_actions: ClassVar[bool] = False
    """Its target depends on the actions that were taken later."""
    multi_step: ClassVar[bool] = False
    """It needs the steps of an episode in order."""
    whole_returns: ClassVar[bool] = False
    """Left to itself it still plays short episodes, since one that wanders for long teaches little."""
    tables: ClassVar[int] = 1
    batch_agent: ClassVar[type[TabularAgent[Any]] | None] = None
    """What it comes to when each pass over a log is one batch, if that is something simpler."""

    def memory(self, env: Environment | Replay, table: QTable) -> Any:
        """Whatever else its agent keeps."""
        return ()

    def solve(self, problem: Problem) -> Result:
        env = self.recorded(problem, on_policy=self.samples_actions) or self._environment(problem)
        # On a log a falling step size would take for ever to forget its first targets, so each pass is one batch.
        batch, outfit = isinstance(problem.source, Log) and self.learning_rate is None, Outfit(self, env)
        agent = self._agent(env, outfit, batch, problem.trace)
        if isinstance(env, Environment):
            q = self._play(env, outfit, agent)
            for rerun in env.reruns(self.runs - 1):
                self._play(rerun, outfit, self._agent(rerun, outfit, batch, False))
        else:
            q = self._replay(env, agent, batch)
        result = env.result(q, agent.step_size.counts.reshape(len(q), -1).sum(axis=1).astype(np.int64))
        if problem.trace:
            result = replace(result, trace=list(trace_lines(agent.trace, env.model, env.discount, self.next_value)))
        return result.with_diagnostics(
            *self._whose_values(problem, outfit, agent.explorer) if env.model.has_choices else ()
        )

    def _environment(self, problem: Problem) -> Environment:
        way = getattr(self, "exploration", None)
        is_tuned = way is not None and getattr(self, SETS[way]) is None
        return self.environment(
            problem,
            interleaved=not any(map(self.schedule, self.schedules)),  # whose counts go by one episode at a time
            looks_ahead=self.samples_actions,
            exploring_starts=self.starts == "anywhere" and is_tuned and (self.on_policy or way == "ucb"),
            whole_episodes=self.whole_returns and not (is_tuned and self.learning_rate is None),
            by_episode=self.runs > 1,
        )

    def _agent(self, env: Environment | Replay, outfit: Outfit, batch: bool, traced: bool) -> Any:
        table, simpler = QTable.filled(env.first_pair, self.initial_q, batch), self.batch_agent if batch else None
        step_size = outfit.step_size(
            env, len(table.q) * (1 if simpler else self.tables), batch, not self.samples_actions
        )
        parts = (table, step_size, Trace.empty(traced), env.discount, outfit.explorer(env))
        return simpler(*parts, ()) if simpler else self.agent_class(*parts, self.memory(env, table))

    def _play(self, env: Environment, outfit: Outfit, agent: Any) -> Floats:
        tuning = Tuning(env, self.learning_rate is None, outfit.amount is None, self.on_policy, env.is_open_ended)
        env.train(tuning(agent), tuning if tuning.is_needed else None)
        return _finite(tuning.averaged(agent.q))

    def _replay(self, env: Replay, agent: Any, batch: bool) -> Floats:
        if batch:
            env.steps = (env.steps if self.multi_step else env.steps.merged(self.samples_actions)).as_batch()
        env.train(agent, _end_batch if batch else None)
        return _finite(agent.q)

    def _whose_values(self, problem: Problem, outfit: Outfit, explorer: Explorer) -> Iterator[Diagnostic]:
        follows_log, amount = self.samples_actions and isinstance(problem.source, Log), outfit.amount
        if isinstance(rate := explorer[0], Tabulated):  # a formula matters if it has not faded by the end
            amount = round(float(rate.upcoming(int(rate.counts.argmax()))), 2)
        elif amount is None and self.starts == "start" and outfit.way == "epsilon-greedy":
            amount = LAST * EPSILON
        if self.on_policy and (follows_log or (isinstance(amount, float) and amount and outfit.way != "ucb")):
            which = "made the log" if follows_log else f"explores with {SETS[outfit.way]} {amount:g}"
            message = (
                f"{self.name} gives the values of taking the best action once, then following the policy that {which}."
                " For the optimum's, use q-learning."
            )
            yield warning("on-policy-values", message, ("algorithm",))


class TabularController(TabularLearner, ControllerOptions):
    schedules = ControllerOptions.schedules

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if self.is_recorded(problem) and (self.samples_actions or not self.on_policy):
            yield from self.unused("on recorded steps", "exploration", SETS[self.exploration])


def _finite(q: Floats) -> Floats:
    if not (np.abs(q) < 1e150).all():
        message = "The estimates grew without limit, since each update overshoots. Lower `learning_rate`, or `lambda`."
        raise SpecError(error("rate-too-high", message, ("algorithm", "learning_rate")))
    return q


def _end_batch(agent: Any) -> Any:
    """Each entry becomes the mean of its targets, which all bootstrapped from the pass before."""
    table = agent.table
    table.q[:] = table.written
    table.max[:] = per_run(np.maximum, table.q, table.first_pair)
    return agent
