"""Learning on a model with no tuning: how long to play, how much to explore, and what to report."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spec_rl.numerics.kernels import ahead
from spec_rl.numerics.learning.episodes import NOISE_PER_ROUND, Lanes, Tally, episode_loop
from spec_rl.numerics.learning.table import Plan, Rule, Table
from spec_rl.numerics.progress import report_progress
from spec_rl.numerics.sampling import Noise, World
from spec_rl.problem import Model
from spec_rl.problem.arrays import Floats, magnitude
from spec_rl.problem.findings import Curve

EPSILON = 0.3
LAST_EPSILON = 0.01
"""Where an on-policy learner's exploration ends when its episodes do not start anywhere."""
SHORT_EPISODE = 20
LONG_EPISODE = 10_000
LANES = 32
CURVE_POINTS = 300
WORK_PER_STEP = 40


class Trained(NamedTuple):
    q: Floats
    steps: int
    episodes: int
    curve: Curve | None
    epsilon: float
    """The exploration rate at the end."""


@dataclass(frozen=True)
class Training:
    """The user's options; `None` leaves one to the schedule."""

    model: Model
    rule: Rule
    plan: Plan
    epsilon: float | None
    episodes: int | None
    max_steps: int | None
    anywhere: bool
    seed: int

    def run(self, table: Table) -> Trained:
        world, noise, loop = World.of(self.model, self.anywhere), Noise(self.seed), episode_loop(self.rule)
        lanes, budget = self._lanes(world), self._budget()
        settles = self.model.is_deterministic and not self.rule.on_policy
        total, tallies, estimates = Tally(0, 0, 0, 0, 0.0), [], []
        summed, weight, done, residual = np.zeros_like(table.q), 0, 0.0, math.inf
        upcoming = ahead(noise.take, _noise_for(table, lanes, 0))
        while done < 1:
            plan = self.plan._replace(epsilon=self._epsilon(done), memory=self._memory(total))
            numbers, upcoming = upcoming(), ahead(noise.take, _noise_for(table, lanes, total.steps))
            # A run that will be long is compiled at once; one that may settle soon waits to see.
            expected = min(max(len(numbers) // 2, self.episodes or (0 if settles else budget)), 400_000)
            left = self.episodes - total.begun if self.episodes else budget
            tally = Tally(*loop.sized(WORK_PER_STEP * expected)(world, table, plan, lanes, left, numbers))
            total = Tally(*map(sum, zip(total, tally)))  # type: ignore[arg-type]
            tallies.append(tally)
            estimates.append(np.einsum("i,i", self.model.start, table.value))
            done = total.finished / self.episodes if self.episodes else total.steps / budget
            report_progress(f"learning, {min(done, 1):.0%} ({total.steps:,} steps)")
            if settles and not self.episodes:
                previous, residual = residual, self._residual(table)
                if residual == 0 or previous == residual <= 1e-12 * magnitude(table.value):
                    break
            elif done > 0.5 and not (settles or self.plan.rate):
                summed += tally.steps * table.q
                weight += tally.steps
        q = summed / weight if weight else table.q
        return Trained(q, total.steps, total.begun, _curve(tallies, estimates), plan.epsilon)

    def _budget(self) -> int:
        """The steps to take when the user gives no number of episodes."""
        pairs = len(self.model.reward)
        return min(500_000 * pairs, max(20_000_000, 1_000 * pairs), 400_000_000)

    def _lanes(self, world: World) -> Lanes:
        many = self.anywhere and (self.episodes is None or self.episodes >= 100 * LANES)
        exploring_starts = self.anywhere and self.rule.on_policy and self.epsilon is None
        # Lanes in one state repeat each other's update, which teaches nothing where there is no chance.
        width = min(LANES, 1 + len(self.model.states) // 4) if self.model.is_deterministic else LANES
        return Lanes.idle(
            world, width if many else 1, self.max_steps or self._episode_length(), exploring_starts, self.rule
        )

    def _episode_length(self) -> int:
        """Short episodes spread visits evenly. Whole ones run until the discount leaves nothing of the rest."""
        if self.anywhere and not (self.rule.waits and self.rule.looks_ahead):
            return SHORT_EPISODE
        if not self.anywhere and (self.model.terminal | self.model.goals).any():
            return LONG_EPISODE
        return math.ceil(10 / max(1 - self.plan.discount, 0.01))

    def _epsilon(self, done: float) -> float:
        """An on-policy learner stops exploring by half time, since it learns the values of what it does."""
        if self.epsilon is not None:
            return self.epsilon
        return max(EPSILON * (1 - 2 * done), 0.0 if self.anywhere else LAST_EPSILON) if self.rule.on_policy else EPSILON

    def _memory(self, total: Tally) -> float:
        """How far ahead values look: the discount's horizon, or a few times the steps to a terminal state."""
        to_the_end = max(4 * total.steps / total.terminated, 10.0) if total.terminated else math.inf
        return min(1 / max(1 - self.plan.discount, 1e-3), to_the_end)

    def _residual(self, table: Table) -> float:
        """The most that any update could still change, on a model with no chance."""
        if not table.seen.all():
            return math.inf
        return magnitude(self.model.reward + self.plan.discount * table.value[self.model.successor] - table.q)


def _noise_for(table: Table, lanes: Lanes, steps: int) -> int:
    """Blocks grow with the run, and are long enough to outweigh the passes over the table between them."""
    block = min(max(128, len(table.q), min(steps // 24, 1 << 17)), 1 << 21)
    return 2 * block + NOISE_PER_ROUND * len(lanes.pair)


def _curve(tallies: list[Tally], estimates: list[float]) -> Curve | None:
    steps, _, finished, _, earned = np.cumsum(np.array(tallies), axis=0).T
    points = np.flatnonzero(np.diff(finished, prepend=0))
    if not len(points):
        return None
    points = points[::-1][:: math.ceil(len(points) / CURVE_POINTS)][::-1]
    episodes = np.diff(finished[points], prepend=0)
    reward = np.diff(earned[points], prepend=0) / episodes
    return Curve(steps[points].astype(np.int64), reward, episodes.astype(np.int64), np.array(estimates)[points])
