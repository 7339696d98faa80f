"""A model to play episodes on."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error, plural
from spec_rl.learning.agent import completed, run_explained, specialised
from spec_rl.learning.driver import NOISE_PER_ROUND, NOT_AVAILABLE, Lanes, play
from spec_rl.learning.ledger import Ledger, Runs, appraise, enter, first_ledger
from spec_rl.learning.results import learned
from spec_rl.numerics import follow, report_progress
from spec_rl.numerics.kernels import ahead, unboxed
from spec_rl.numerics.sampling import ONE, Noise, World, paid, sample_outcome, sample_start
from spec_rl.problem import Problem, Result
from spec_rl.problem.arrays import Floats, Ints, per_run
from spec_rl.problem.findings import Curve

SHORT_EPISODE = 20
LONG_EPISODE = 10_000
LANES = 32
CURVE_POINTS = 300
WORK_PER_STEP = 40
BY_HAND = 100
"""How many times fewer steps an agent gets by default if it is not compiled."""


class Tally(NamedTuple):
    steps: int = 0
    begun: int = 0
    finished: int = 0
    terminated: int = 0
    earned: float = 0.0


class Environment:
    """Let it `train` an agent, or call `reset` and `step` while it is `running`; then ask for the `result`.

    For an algorithm that `evaluates`, each state has one pair, which follows the policy. With `exploring_starts` each
    episode's first action is random. One that `looks_ahead` has the agent choose its next action before each update.
    An `interleaved` one plays several episodes at once, for an agent that keeps them apart by `step.lane`.
    `by_episode` keeps a curve with every episode, as asking for the problem's `curves` does.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        evaluates: bool,
        seed: int,
        episodes: int | None,
        max_steps: int | None,
        anywhere: bool,
        whole_episodes: bool = False,
        exploring_starts: bool = False,
        looks_ahead: bool = False,
        interleaved: bool = False,
        by_episode: bool = False,
    ) -> None:
        self.model = model = follow(problem.model, problem.policy) if evaluates else problem.model
        self.discount, self.first_pair, self.anywhere = problem.discount, model.first_pair, anywhere
        self.max_steps = max_steps or self._episode_length(whole_episodes)
        many = interleaved and anywhere and (episodes is None or episodes >= 100 * LANES)
        # Lanes in one state repeat each other's update, which teaches nothing where there is no chance.
        self.lanes = (min(LANES, 1 + len(model.states) // 4) if model.is_deterministic else LANES) if many else 1
        self._evaluates, self._exploring_starts, self._looks_ahead = evaluates, exploring_starts, looks_ahead
        self._world = World.of(model, anywhere)
        self._budget = min(500_000 * len(model.reward), max(20_000_000, 1_000 * len(model.reward)), 400_000_000)
        self._begin(seed, episodes, first_ledger(problem, model, episodes, by_episode or problem.curves))
        self._runs: Runs | None = None
        self._first: Tally | None = None
        """In a rerun, what the first run took."""

    def _begin(self, seed: int, episodes: int | None, ledger: Ledger) -> None:
        self.seed, self._episodes, self._ledger, self.episode = seed, episodes, ledger, np.zeros(1, np.int64)
        self.total, self._history, self._stopped = Tally(), list[tuple[Tally, float]](), False
        self._state, self._length, self._earned = -1, 0, 0.0

    @property
    def is_open_ended(self) -> bool:
        """Whether no number of episodes was asked for."""
        return self._episodes is None

    @property
    def most_episodes(self) -> int:
        return self._episodes or self.most_steps

    @property
    def most_steps(self) -> int:
        return self._episodes * self.max_steps if self._episodes else 2 * self._budget

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self.total.finished / self._episodes if self._episodes else self.total.steps / self._budget

    @property
    def running(self) -> bool:
        return self.progress < 1 and not self._stopped

    def stop(self) -> None:
        self._stopped = True

    def train(self, agent: Any, adjust: Callable[[Any], Any] | None = None) -> None:
        """Drive an agent, compiled. Every so often `adjust` is given it, and returns the one to go on with."""
        agent = completed(agent)
        loop, noise = specialised(play, agent), Noise(self.seed)
        lanes = Lanes.idle(agent, self.lanes, self.max_steps, self._exploring_starts, self._looks_ahead, self.episode)
        # A run that will be long is compiled at once; one with no chance may be stopped soon, and waits to see.
        foreseen = self._episodes or (0 if self.model.is_deterministic else self._budget)
        unwatched = self._first is not None and adjust is None
        upcoming = ahead(noise.take, self._noise_needed(unwatched))
        while self.running:
            numbers, upcoming = upcoming(), ahead(noise.take, self._noise_needed(unwatched))
            left = self._episodes - self.total.begun if self._episodes else self._budget
            work, q = WORK_PER_STEP * min(max(len(numbers) // 2, foreseen), 400_000), np.asarray(agent.q, float)
            played = run_explained(
                loop, work, len(numbers) // 2, agent, self._world, lanes, left, numbers, self._ledger, q
            )
            self._add(Tally(*played))
            if self._first is None:
                self._record(float(np.einsum("i,i", self.model.start, per_run(np.maximum, agent.q, self.first_pair))))
            agent = completed(adjust(agent)) if adjust else agent
        self._close_ledger(np.asarray(agent.q, float))

    def reruns(self, count: int) -> Iterator["Environment"]:
        """After training: fresh environments for as many episodes. The `result` averages all their curves."""
        if not count:
            return
        if count * self.total.steps > limits.LEARNED_STEPS:
            message = f"These runs would take over {limits.LEARNED_STEPS:,} steps. Lower `runs`, or `episodes`."
            raise SpecError(error("too-large", message, ("algorithm", "runs")))
        self._runs = Runs(rows := self._ledger.filled)
        for run, seed in enumerate(np.random.default_rng(self.seed).integers(2**63, size=count).tolist(), 2):
            report_progress(f"run {run:,} of {count + 1:,}")
            rerun, ledger = copy(self), self._ledger
            vars(rerun).pop("random", None)
            fresh = ledger._replace(rows=np.zeros(rows.shape), position=np.array([0, ledger.position[1]]))
            rerun._begin(seed, self.total.finished, fresh)
            rerun._first = self.total
            yield rerun
            self._runs.add(fresh.rows)

    @cached_property
    def random(self) -> np.random.Generator:
        """Seeded, for an agent that calls `step`."""
        return np.random.default_rng(self.seed)

    def reset(self) -> int:
        """Begin an episode, and return its first state."""
        if not self.total.begun:
            self._budget //= BY_HAND
        elif self._state >= 0:
            self._finish(terminated=False)
        self._add(Tally(begun=1))
        self._state, self._length, self._earned = sample_start(self._plain_world, int(self.random.random() * ONE)), 0, 0
        return self._state

    def step(self, pair: int) -> tuple[int, float, bool, bool]:
        """Take a pair: the next state, the reward, whether the episode terminated, and whether it was cut."""
        world = self._plain_world
        if self._state < 0 or not world.first_pair[self._state] <= pair < world.first_pair[self._state + 1]:
            raise ValueError("`reset` must begin each episode" if self._state < 0 else NOT_AVAILABLE)
        outcome = sample_outcome(world, pair, int(self.random.random() * ONE))
        state, reward = world.successor[outcome], paid(world, pair, outcome)
        self._state, self._length, self._earned = state, self._length + 1, self._earned + reward
        terminated = world.first_pair[state] == world.first_pair[state + 1]
        if over := world.stops[state] or self._length == self.max_steps:
            self._finish(terminated)
        return state, reward, terminated, over and not terminated

    def result(self, q: Floats, visits: Ints | None = None) -> Result:
        """The answer, from the agent's estimate for each pair and, if it counts them, its updates of each."""
        if not self._history or self._history[-1][0] != self.total:
            self._record(math.nan)
            self._close_ledger(np.asarray(q, float))
        work = f"{plural(self.total.steps, 'step')} in {plural(self.total.begun, 'episode')}"
        remedy = "Explore or simulate more" + ("" if self.anywhere else ", or let episodes start anywhere,")
        return learned(self.model, self.discount, q, visits, self._evaluates, work, remedy).with_findings(self._curve())

    @cached_property
    def _plain_world(self) -> Any:
        return unboxed(self._world)

    def _episode_length(self, whole: bool) -> int:
        """Short episodes spread visits evenly. Whole ones run until the discount leaves nothing of the rest."""
        if self.anywhere and not whole:
            return SHORT_EPISODE
        if not self.anywhere and (self.model.terminal | self.model.goals).any():
            return LONG_EPISODE
        return math.ceil(10 / max(1 - self.discount, 0.01))

    def _stretch(self) -> int:
        """The steps between two points of the curve: enough to outweigh a pass over the table."""
        return min(max(128, len(self.model.reward), min(self.total.steps // 24, 1 << 17)), 1 << 21)

    def _noise_needed(self, unwatched: bool) -> int:
        """A rerun that nothing adjusts need not pause."""
        steps = min(self._first.steps + self._first.begun, 1 << 17) if self._first and unwatched else 0
        return 2 * max(self._stretch(), steps) + NOISE_PER_ROUND * self.lanes

    def _close_ledger(self, q: Floats) -> None:
        """The last bucket may not be full."""
        rows, (row, _) = self._ledger.rows, self._ledger.position
        if row < len(rows) and rows[row].any():
            appraise(self._ledger, q)

    def _finish(self, terminated: bool) -> None:
        self._add(Tally(self._length, 0, 1, terminated, self._earned))
        self._state, self.episode[0] = -1, self.episode[0] + 1
        if self._ledger.position[1]:
            enter(self._ledger, np.empty(0), self._earned, self._length)
        if not self._history or self.total.steps - self._history[-1][0].steps >= self._stretch():
            self._record(math.nan)

    def _add(self, tally: Tally) -> None:
        self.total = Tally._make(map(sum, zip(self.total, tally)))

    def _record(self, start_value: float) -> None:
        self._history.append((self.total, start_value))
        report_progress(f"learning, {min(self.progress, 1):.0%} ({self.total.steps:,} steps)")

    def _curve(self) -> Curve | None:
        if len(self._ledger.filled):
            return (self._runs or Runs(self._ledger.filled)).curve()
        steps, _, finished, _, earned, start_value = np.array([(*total, value) for total, value in self._history]).T
        if not len(points := np.flatnonzero(np.diff(finished, prepend=0))):
            return None
        points = points[::-1][:: math.ceil(len(points) / CURVE_POINTS)][::-1]
        episodes = np.diff(finished[points], prepend=0)
        reward = np.diff(earned[points], prepend=0) / episodes
        return Curve(steps[points].astype(np.int64), reward, episodes.astype(np.int64), start_value[points])
