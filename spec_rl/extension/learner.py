"""The base of algorithms that learn step by step. A subclass supplies only its update rule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from spec_rl.diagnostics import Diagnostic, SpecError, error, listing, plural, warning
from spec_rl.extension.algorithm import IN_REWARD_UNITS, Sampler, Supports
from spec_rl.extension.names import Name
from spec_rl.extension.replay import replayed
from spec_rl.numerics import Plan, Rule, Table, count, end_components, follow, greedy, toward_the_end
from spec_rl.numerics.learning.lessons import Lessons, rehearse
from spec_rl.numerics.learning.table import trace_lines
from spec_rl.numerics.learning.training import Training
from spec_rl.numerics.sampling import Noise
from spec_rl.problem import Choices, Log, Model, Policy, Problem, Result
from spec_rl.problem.arrays import Floats, Ints, magnitude, per_run

NOISY_TIES = (1e-9, 1e-6, 1e-3, 1e-2, 5e-2)
"""How far below the best, as shares of the largest value, a learner may look for a way out of a free loop."""


class Learner(Sampler):
    """Learns on simulated episodes, on a replay or on a log."""

    supports = Supports(reads="both", undiscounted=True, cut_episodes=True)
    rule: ClassVar[Rule]

    learning_rate: float | None = Field(None, gt=0, le=1, description="A fixed rate, in place of the schedule.")
    initial_q: Annotated[float, IN_REWARD_UNITS] = Field(0.0, description="Where every estimate starts.")
    replay: Annotated[list[Annotated[list[Name], Field(min_length=2)]], Field(min_length=1)] | None = Field(
        None, description="On a model: paths of states to learn from, in place of simulation."
    )
    passes: int | None = Field(
        None, ge=1, le=10**7, description="Passes over a replay (by default 1) or a log (by default until Q settles)."
    )

    def plan(self, problem: Problem) -> Plan:
        return Plan(problem.discount, self.learning_rate or 0.0, 1 / max(1 - problem.discount, 0.01), 0.0, 0.0)

    def exploration(self) -> float | None:
        """A fixed epsilon, or `None` for the schedule."""
        return 0.0

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if isinstance(problem.source, Log):
            if self.replay:
                yield error(
                    "invalid-replay", "`replay` needs a model. Add the paths to the log.", ("algorithm", "replay")
                )
        elif self.replay:
            yield from self.unused("with a `replay`", "episodes", "max_steps", "starts")
            replayed(self._model(problem), self.replay)
        else:
            yield from self.unused("without a `replay` or a log", "passes")
            if not (problem.model.start * ~problem.model.terminal).any() and self.starts == "start":
                yield error(
                    "invalid-value", "Every start is terminal, so no episode can be played.", ("algorithm", "starts")
                )
            if self.learning_rate == 1 and not problem.model.is_deterministic:
                message = "With chance in the model, a rate of 1 keeps only the last sample. Remove `learning_rate`."
                yield warning("rate-too-high", message, ("algorithm", "learning_rate"))

    def solve(self, problem: Problem) -> Result:
        result = self._from_log(problem) if isinstance(problem.source, Log) else self._from_model(problem)
        return result if self.supports.task == "optimize" else replace(result, q=None, choice=None, counts=None)

    def _model(self, problem: Problem) -> Model:
        return problem.model if self.supports.task == "optimize" else follow(problem.model, problem.policy)

    def _from_model(self, problem: Problem) -> Result:
        model, plan = self._model(problem), self.plan(problem)
        table = Table.filled(model, self.initial_q, self.rule.tables, problem.trace)
        q, curve, epsilon = table.q, None, plan.epsilon
        if self.replay:
            log = replayed(model, self.replay)
            lessons = self._lessons(log, model.find_pairs(log.state, log.choices.pair_action[log.pair]))
            lessons = lessons._replace(certain=np.diff(model.first_outcome)[lessons.pair] == 1)
            rehearse(model, table, self.rule, plan, lessons, self.passes or 1, batch=False)
            work = f"{plural(len(log.state) * (self.passes or 1), 'replayed step')}"
        else:
            options = (self.exploration(), self.episodes, self.max_steps, self.starts == "anywhere", self.seed)
            q, steps, episodes, curve, epsilon = Training(model, self.rule, plan, *options).run(table)
            work = f"{plural(steps, 'step')} in {plural(episodes, 'episode')}"
        values = per_run(np.maximum, q, model.first_pair)
        floors = (values - share * magnitude(values) for share in NOISY_TIES if problem.discount == 1)
        return Result(
            values,
            q=q,
            choice=toward_the_end(model, q, greedy(model, q), floors),
            visits=per_run(np.add, table.updates(), model.first_pair),
            curve=curve,
            trace=trace_lines(table, model, self.rule, problem.discount) if problem.trace else None,
            work=work,
            diagnostics=list(self._doubts(model, table, problem.discount, epsilon)),
        )

    def _doubts(self, model: Model, table: Table, discount: float, epsilon: float) -> Iterator[Diagnostic]:
        untried = np.flatnonzero(table.updates() == 0)
        if len(untried):
            where = listing(model.states.take(np.unique(model.pair_state[untried])))
            remedy = "Replay more paths" if self.replay else "Simulate more, or let episodes start anywhere,"
            message = (
                f"{len(untried):,} of {len(table.q):,} entries were never tried and still hold `initial_q`, in {where}."
            )
            yield warning("untried-entries", f"{message} {remedy} to learn them.", ("algorithm",))
        if model.reward.any() and not model.reward[table.updates() > 0].any():
            yield warning(
                "no-reward-seen", "No reward was ever seen, so nothing was learned. Explore more.", ("algorithm",)
            )
        if discount == 1 and model.has_choices and end_components(model, model.reward == 0)[1].any():
            message = "At discount 1 a free loop never forgets an overestimate. Lower the discount, or use `optimal`."
            yield warning("free-loop", message, ("discount",))
        if self.rule.on_policy and epsilon > 0 and model.has_choices:
            yield _on_policy(self.name, f"explores with epsilon {epsilon:g}")

    def _from_log(self, problem: Problem) -> Result:
        log = problem.log if self.supports.task == "optimize" else replace(problem.log, action=None)
        counted = count(log)
        follows_log = self.rule.looks_ahead or self.supports.task == "evaluate"
        keep = np.ones(len(counted.counts), bool) if follows_log else counted.sighted(problem.discount)
        model, renumbered = counted.model.select(keep), np.append(np.cumsum(keep) - 1, -1)
        lessons = self._lessons(log, log.pair).take(keep[log.pair])
        lessons = lessons._replace(pair=renumbered[lessons.pair], next_pair=renumbered[lessons.next_pair])
        table = Table.filled(model, self.initial_q, self.rule.tables, problem.trace)
        passes, change, diverges = rehearse(
            model, table, self.rule, self.plan(problem), lessons, self.passes, batch=self.learning_rate is None
        )
        if diverges:
            message = "The values grow with every pass: the log shows a loop that never ends. Use a discount below 1."
            raise SpecError(error("no-finite-answer", message, ("discount",)))

        chosen = np.append(np.flatnonzero(keep), -1)[toward_the_end(model, table.q, greedy(model, table.q))]
        learned = counted.logged_policy() if follows_log else Policy.choosing(counted.model, chosen)
        q = np.full(len(keep), np.nan)
        q[keep] = table.q
        _, known = counted.identified(learned, problem.discount, table.value, q)
        assert known is not None
        diagnostics, epsilon = [], self.plan(problem).epsilon
        if self.rule.on_policy and model.has_choices and (follows_log or epsilon):
            diagnostics.append(
                _on_policy(self.name, "made the log" if follows_log else f"explores with epsilon {epsilon:g}")
            )
        if change:
            message = f"Q still moved by {change:.3g} in pass {passes:,}, the last. Raise `passes`, or remove it."
            diagnostics.append(warning("not-settled", message, ("algorithm", "passes")))
        return Result(
            _known_values(log.choices, known, log),
            q=known,
            choice=np.where(np.isnan(np.append(known, 0)[chosen[:-1]]), greedy(log.choices, known), chosen[:-1]),
            trace=trace_lines(table, model, self.rule, problem.discount) if problem.trace else None,
            work=f"{passes:,} pass{'es' * (passes > 1)}",
            diagnostics=diagnostics,
        )

    def _lessons(self, log: Log, pair: Ints) -> Lessons:
        steps, noise = len(pair), Noise(self.seed)
        successor = log.next_state
        successor[successor < 0] = len(log.states)
        last = np.zeros(steps, bool)
        last[log.first_step[1:] - 1] = True
        next_pair = np.where(last, -1, np.roll(pair, -1))
        if self.rule.looks_ahead:
            # Where an episode was cut, borrow the action from another visit to that state.
            visits, cut = np.argsort(log.state, kind="stable"), np.flatnonzero(last)
            low, high = (np.searchsorted(log.state[visits], successor[cut], side) for side in ("left", "right"))
            borrowed = low + noise.take(len(cut))[: len(cut)] % np.maximum(high - low, 1)
            next_pair[cut] = np.where(high > low, pair[visits[np.minimum(borrowed, steps - 1)]], -1)
        pair, successor, next_pair, coin = (
            column.astype(np.int64) for column in (pair, successor, next_pair, noise.take(steps)[:steps] & 1)
        )
        return Lessons(pair, log.reward.copy(), successor, next_pair, last, np.zeros(steps, bool), np.ones(steps), coin)


class Controller(Learner):
    """A learner that chooses its own actions."""

    epsilon: float | None = Field(
        None, ge=0, le=1, description="A fixed chance of exploring, in place of the schedule."
    )

    def plan(self, problem: Problem) -> Plan:
        return super().plan(problem)._replace(epsilon=self.epsilon or 0.0)

    def exploration(self) -> float | None:
        return self.epsilon

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        yield from super().check(problem)
        if (self.replay or isinstance(problem.source, Log)) and (self.rule.looks_ahead or not self.rule.on_policy):
            yield from self.unused("on recorded steps", "epsilon")


def _known_values(choices: Choices, q: Floats, log: Log) -> Floats:
    return np.where(log.terminal, 0.0, per_run(np.fmax, q, choices.first_pair, np.nan))


def _on_policy(name: str, which: str) -> Diagnostic:
    message = f"{name} gives the values of taking the best action once and then following the policy that {which}."
    return warning("on-policy-values", f"{message} For the optimum's, use q-learning.", ("algorithm",))
