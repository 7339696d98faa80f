"""Passes over recorded steps: a log, or paths through a model."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spec_rl.diagnostics import error, plural, warning
from spec_rl.exact import NoFiniteAnswerError
from spec_rl.learning.agent import completed, run_explained, specialised
from spec_rl.learning.paths import as_log
from spec_rl.learning.recording import Recording, show
from spec_rl.learning.results import learned, learned_from_log
from spec_rl.numerics import count, follow, report_progress
from spec_rl.problem import Problem, Result
from spec_rl.problem.arrays import Floats, Ints, magnitude

MOST_PASSES = 200_000
MOST_UPDATES = 2_000_000_000


class Replay:
    """Like an `Environment`, it can `train` an agent and give the `result`; but the agent never acts.

    Passes go on until Q settles, unless their number is given. An agent that is not `on_policy` is spared the actions
    that lead where a log has no data.
    """

    lanes = 1

    def __init__(
        self,
        problem: Problem,
        paths: list[list[str]] | None,
        *,
        evaluates: bool,
        on_policy: bool,
        seed: int,
        passes: int | None,
    ) -> None:
        self.discount, self._evaluates, self._on_policy = problem.discount, evaluates, on_policy or evaluates
        if paths:
            self.model = follow(problem.model, problem.policy) if evaluates else problem.model
            log, self._counted = as_log(self.model, paths, seed, evaluates and problem.model.has_choices), None
            pair = self.model.find_pairs(log.state, log.choices.pair_action[log.pair])
        else:
            log = replace(problem.log, action=None) if evaluates else problem.log
            self._counted = counted = count(log)
            self._kept = (counted.counts > 0) if self._on_policy else counted.avoiding_the_unknown(self.discount)
            self.model = counted.model.select(self._kept)
            pair = np.where(self._kept, np.cumsum(self._kept) - 1, -1)[log.pair]
        self.first_pair, self.max_steps = self.model.first_pair, int(np.diff(log.first_step).max())
        self.steps = Recording.of(log, self.model, pair, seed, model_is_known=bool(paths))
        self._passes, self._done, self._change = passes or (1 if paths else None), 0, 0.0
        self._most = self._passes or max(min(MOST_PASSES, MOST_UPDATES // len(self.steps.pair)), 100)
        self.seed, self.episode = seed, np.zeros(1, np.int64)
        self.most_episodes, self.most_steps = self._most * len(log.last_state), self._most * len(self.steps.pair)

    def train(self, agent: Any, adjust: Callable[[Any], Any] | None = None) -> None:
        """After each pass `adjust` is given the agent, and returns the one to go on with."""
        agent = completed(agent)
        loop, halfway = specialised(show, agent), math.inf
        most = self._most
        while self._done < most:
            before = agent.q.copy()
            run_explained(loop, 30 * len(self.steps.pair), len(self.steps.pair), agent, self.steps, self.episode)
            agent, self._done = completed(adjust(agent)) if adjust else agent, self._done + 1
            self._change = magnitude(agent.q - before)
            halfway = self._change if self._done == most // 2 else halfway
            report_progress(f"pass {self._done:,}, Q moves by {self._change:.2g}")
            if self._change <= 1e-10 * max(1 - self.discount, 1e-3) * magnitude(agent.q):
                most, self._change = most if self._passes and self._change else self._done, 0.0
        if self._passes is None and self.discount == 1 and self._change > 0.99 * halfway:
            message = "The values grow with every pass: the log shows a loop that never ends. Use a discount below 1."
            raise NoFiniteAnswerError(error("no-finite-answer", message, ("discount",)))

    def result(self, q: Floats, visits: Ints | None = None) -> Result:
        if self._counted is None:
            work = plural(len(self.steps.pair) * self._done, "replayed step")
            return learned(self.model, self.discount, q, visits, self._evaluates, work, "Replay more paths")
        result = learned_from_log(self._counted, self._kept, self.discount, q, self._on_policy)
        result = replace(result, work=f"{self._done:,} pass{'es' * (self._done > 1)}")
        if self._change:
            message = (
                f"Q still moved by {self._change:.3g} in pass {self._done:,}, the last. Raise `passes`, or remove it."
            )
            result = result.with_diagnostics(warning("not-settled", message, ("algorithm", "passes")))
        return replace(result, q=None, choice=None) if self._evaluates else result
