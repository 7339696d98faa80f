"""The loop that plays episodes on a model and learns as it goes."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from spec_rl.numerics.kernels import Kernel, signed
from spec_rl.numerics.learning.table import Plan, Rule, Step, Table, choose, refresh
from spec_rl.numerics.sampling import ONE, World, sample_outcome, sample_start
from spec_rl.problem.arrays import Floats, Ints

NOISE_PER_ROUND = 4
"""The most random numbers that a lane uses for one step: two to begin an episode, and two to move."""


class Lanes(NamedTuple):
    """Episodes in play. Advancing several in step lets the processor wait for their memory all at once."""

    max_steps: int
    exploring_starts: bool
    state: Ints
    pair: Ints
    """The pair about to be taken, or -1 between episodes."""
    outcome: Ints
    length: Ints
    earned: Floats
    history: Ints
    """Each step's state, pair and outcome, for a rule that waits."""

    @classmethod
    def empty(cls, width: int, max_steps: int, exploring_starts: bool, rule: Rule) -> "Lanes":
        state, pair, outcome, length = np.full((4, width), -1)
        history = np.empty((width, max_steps if rule.waits else 1, 3), np.int32)
        return cls(max_steps, exploring_starts, state, pair, outcome, length, np.zeros(width), history)


class Tally(NamedTuple):
    """What one call of the loop did."""

    steps: int
    begun: int
    finished: int
    terminated: int
    earned: float


@cache
def episode_loop(rule: Rule) -> Kernel[[World, Table, Plan, Lanes, int, Ints], tuple[int, int, int, int, float]]:
    """The loop, specialised to a rule. It plays until the noise, or the `episodes` that it may begin, run out."""
    update: Callable[[Table, Plan, Step], float] = rule.update
    looks_ahead, waits = rule.looks_ahead, rule.waits

    def play(
        world: World, table: Table, plan: Plan, lanes: Lanes, episodes: int, noise: Ints
    ) -> tuple[int, int, int, int, float]:
        explore, width = int(plan.epsilon * ONE), len(lanes.pair)
        stretch = 1 / (explore + 0.5) if explore else 0.0
        steps = begun = finished = terminated = used = 0
        earned, moved = 0.0, True
        while moved and used + NOISE_PER_ROUND * width <= len(noise):
            moved = False
            for lane in range(width):
                if lanes.pair[lane] < 0 and begun < episodes:
                    state = sample_start(world, noise[used])
                    if lanes.exploring_starts:
                        lanes.pair[lane] = choose(table, state, ONE, 1 / ONE, noise[used + 1])
                    else:
                        lanes.pair[lane] = choose(table, state, explore, stretch, noise[used + 1])
                    lanes.state[lane], lanes.length[lane], lanes.earned[lane] = state, 0, 0.0
                    begun, used = begun + 1, used + 2
            for lane in range(width):
                if lanes.pair[lane] >= 0:
                    lanes.outcome[lane] = sample_outcome(world, lanes.pair[lane], noise[used + lane])
            used += width
            for lane in range(width):
                state, pair, outcome = lanes.state[lane], lanes.pair[lane], lanes.outcome[lane]
                if pair < 0:
                    continue
                successor, reward, random = signed(world.successor[outcome]), world.reward[outcome], noise[used + lane]
                length, next_pair = lanes.length[lane] + 1, -1
                over = world.stops[successor] or length == lanes.max_steps
                lives = not over or world.first_pair[successor] < world.first_pair[successor + 1]
                if looks_ahead and lives:
                    next_pair = choose(table, successor, explore, stretch, random)
                if waits:
                    history = lanes.history
                    history[lane, length - 1, 0], history[lane, length - 1, 1] = state, pair
                    history[lane, length - 1, 2] = outcome
                    later, then = math.nan, next_pair
                    for time in range(length - 1 if over else -1, -1, -1):
                        taken, result = signed(history[lane, time, 1]), history[lane, time, 2]
                        past = Step(
                            taken, world.reward[result], signed(world.successor[result]), then, later, False, 1.0, 0
                        )
                        later, then = update(table, plan, past), taken
                    for time in range(length if over else 0):
                        refresh(table, history[lane, time, 0])
                else:
                    certain = world.first_outcome[pair + 1] - world.first_outcome[pair] == 1
                    update(table, plan, Step(pair, reward, successor, next_pair, math.nan, certain, 1.0, random & 1))
                    refresh(table, state)
                lanes.earned[lane] += reward
                if over:
                    next_pair, finished, terminated = -1, finished + 1, terminated + (not lives)
                    earned += lanes.earned[lane]
                elif not looks_ahead:
                    next_pair = choose(table, successor, explore, stretch, random)
                lanes.state[lane], lanes.pair[lane], lanes.length[lane] = successor, next_pair, length
                steps, moved = steps + 1, True
            used += width
        return steps, begun, finished, terminated, earned

    return Kernel(play)
