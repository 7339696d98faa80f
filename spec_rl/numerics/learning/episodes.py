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
    length: Ints
    """The steps taken so far, or -1 between episodes."""
    state: Ints
    pair: Ints
    outcome: Ints
    successor: Ints
    reward: Floats
    earned: Floats
    history: Ints
    """Each step's state, pair and outcome, for a rule that waits."""

    @classmethod
    def idle(cls, world: World, width: int, max_steps: int, exploring_starts: bool, rule: Rule) -> "Lanes":
        """An idle lane rests on a state that has pairs, so that the loops can pass over it harmlessly."""
        state, pair, outcome, successor = np.zeros((4, width), np.uint32)
        state[:] = world.start_state[0]
        history = np.empty((width, max_steps if rule.waits else 1, 3), np.uint32)
        reward, earned = np.zeros((2, width))
        return cls(
            max_steps, exploring_starts, np.full(width, -1), state, pair, outcome, successor, reward, earned, history
        )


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
        explore_first = ONE if lanes.exploring_starts else explore
        steps = begun = finished = terminated = used = 0
        earned, idle = 0.0, width
        while used + NOISE_PER_ROUND * width <= len(noise):
            if idle:
                idle = 0
                for lane in range(width):
                    if lanes.length[lane] < 0 and begun < episodes:
                        state = sample_start(world, noise[used])
                        lanes.pair[lane] = choose(table, state, explore_first, noise[used + 1])
                        lanes.state[lane], lanes.length[lane], lanes.earned[lane] = state, 0, 0.0
                        begun, used = begun + 1, used + 2
                    idle += lanes.length[lane] < 0
                if idle == width:
                    break
            steps += width - idle
            for_moving, for_choosing = noise[used : used + width], noise[used + width : used + 2 * width]
            used += 2 * width

            for lane in range(width):
                lanes.outcome[lane] = outcome = sample_outcome(world, lanes.pair[lane], for_moving[lane])
                lanes.successor[lane], lanes.reward[lane] = world.successor[outcome], world.reward[outcome]

            for lane in range(width):
                if lanes.length[lane] < 0:
                    continue
                pair, successor, next_pair = signed(lanes.pair[lane]), signed(lanes.successor[lane]), -1
                if looks_ahead and world.first_pair[successor] < world.first_pair[successor + 1]:
                    lanes.pair[lane] = next_pair = choose(table, successor, explore, for_choosing[lane])
                if waits:
                    history, time = lanes.history, lanes.length[lane]
                    history[lane, time, 0], history[lane, time, 1] = lanes.state[lane], pair
                    history[lane, time, 2] = lanes.outcome[lane]
                    if world.stops[successor] or time + 1 == lanes.max_steps:
                        later = math.nan
                        for past in range(time, -1, -1):
                            taken, result = signed(history[lane, past, 1]), history[lane, past, 2]
                            step = Step(
                                taken,
                                world.reward[result],
                                signed(world.successor[result]),
                                next_pair,
                                later,
                                False,
                                1.0,
                                0,
                            )
                            later, next_pair = update(table, plan, step), taken
                        for past in range(time + 1):
                            refresh(table, history[lane, past, 0])
                else:
                    certain, coin = (
                        world.first_outcome[pair + 1] - world.first_outcome[pair] == 1,
                        for_choosing[lane] & 1,
                    )
                    update(
                        table, plan, Step(pair, lanes.reward[lane], successor, next_pair, math.nan, certain, 1.0, coin)
                    )

            for lane in range(0 if waits else width):
                refresh(table, lanes.state[lane])

            for lane in range(width):
                if lanes.length[lane] < 0:
                    continue
                successor = signed(lanes.successor[lane])
                lanes.earned[lane] += lanes.reward[lane]
                lanes.length[lane] += 1
                if world.stops[successor] or lanes.length[lane] == lanes.max_steps:
                    lanes.length[lane], idle, finished, earned = -1, idle + 1, finished + 1, earned + lanes.earned[lane]
                    terminated += world.first_pair[successor] == world.first_pair[successor + 1]
                else:
                    lanes.state[lane] = successor
                    if not looks_ahead:
                        lanes.pair[lane] = choose(table, successor, explore, for_choosing[lane])
        return steps, begun, finished, terminated, earned

    return Kernel(play)
