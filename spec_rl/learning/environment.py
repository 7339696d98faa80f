"""A model to play episodes on."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import plural
from spec_rl.learning.agent import completed, run_explained, specialised
from spec_rl.learning.driver import NOISE_PER_ROUND, NOT_AVAILABLE, Lanes, play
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
    ) -> None:
        self.model = model = follow(problem.model, problem.policy) if evaluates else problem.model
        self.discount, self.first_pair, self.anywhere = problem.discount, model.first_pair, anywhere
        self.max_steps = max_steps or self._episode_length(whole_episodes)
        many = interleaved and anywhere and (episodes is None or episodes >= 100 * LANES)
        # Lanes in one state repeat each other's update, which teaches nothing where there is no chance.
        self.lanes = (min(LANES, 1 + len(model.states) // 4) if model.is_deterministic else LANES) if many else 1
        self.total, self._history = Tally(), list[tuple[Tally, float]]()
        self._evaluates, self._seed, self._episodes = evaluates, seed, episodes
        self._exploring_starts, self._looks_ahead = exploring_starts, looks_ahead
        self._world, self._stopped = World.of(model, anywhere), False
        self._budget = min(500_000 * len(model.reward), max(20_000_000, 1_000 * len(model.reward)), 400_000_000)
        self._state, self._length, self._earned = -1, 0, 0.0

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self.total.finished / self._episodes if self._episodes else self.total.steps / self._budget

    @property
    def running(self) -> bool:
        return self.progress < 1 and not self._stopped

    def stop(self) -> None:
        self._stopped = True

    def train(self, agent: Any, adjust: Callable[[Any], Any] = lambda agent: agent) -> None:
        """Drive an agent, compiled. Every so often `adjust` is given it, and returns the one to go on with."""
        agent = completed(agent)
        loop, noise = specialised(play, agent), Noise(self._seed)
        lanes = Lanes.idle(agent, self.lanes, self.max_steps, self._exploring_starts, self._looks_ahead)
        # A run that will be long is compiled at once; one with no chance may be stopped soon, and waits to see.
        foreseen = self._episodes or (0 if self.model.is_deterministic else self._budget)
        upcoming = ahead(noise.take, self._noise_needed())
        while self.running:
            numbers, upcoming = upcoming(), ahead(noise.take, self._noise_needed())
            left = self._episodes - self.total.begun if self._episodes else self._budget
            work = WORK_PER_STEP * min(max(len(numbers) // 2, foreseen), 400_000)
            self._add(Tally(*run_explained(loop, work, len(numbers) // 2, agent, self._world, lanes, left, numbers)))
            self._record(float(np.einsum("i,i", self.model.start, per_run(np.maximum, agent.q, self.first_pair))))
            agent = completed(adjust(agent))

    @cached_property
    def random(self) -> np.random.Generator:
        """Seeded, for an agent that calls `step`."""
        return np.random.default_rng(self._seed)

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
        work = f"{plural(self.total.steps, 'step')} in {plural(self.total.begun, 'episode')}"
        remedy = "Simulate more, or let episodes start anywhere,"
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

    def _noise_needed(self) -> int:
        return 2 * self._stretch() + NOISE_PER_ROUND * self.lanes

    def _finish(self, terminated: bool) -> None:
        self._add(Tally(self._length, 0, 1, terminated, self._earned))
        self._state = -1
        if not self._history or self.total.steps - self._history[-1][0].steps >= self._stretch():
            self._record(math.nan)

    def _add(self, tally: Tally) -> None:
        self.total = Tally._make(map(sum, zip(self.total, tally)))

    def _record(self, start_value: float) -> None:
        self._history.append((self.total, start_value))
        report_progress(f"learning, {min(self.progress, 1):.0%} ({self.total.steps:,} steps)")

    def _curve(self) -> Curve | None:
        steps, _, finished, _, earned, start_value = np.array([(*total, value) for total, value in self._history]).T
        if not len(points := np.flatnonzero(np.diff(finished, prepend=0))):
            return None
        points = points[::-1][:: math.ceil(len(points) / CURVE_POINTS)][::-1]
        episodes = np.diff(finished[points], prepend=0)
        reward = np.diff(earned[points], prepend=0) / episodes
        return Curve(steps[points].astype(np.int64), reward, episodes.astype(np.int64), start_value[points])
