"""The loop in which an agent plays episodes on a model."""

from typing import NamedTuple

import numpy as np

from spec_rl.learning.agent import Agent, Step
from spec_rl.learning.ledger import Ledger, enter
from spec_rl.numerics.compiling import is_kept
from spec_rl.numerics.kernels import signed
from spec_rl.numerics.sampling import ONE, World, paid, sample_outcome, sample_start
from spec_rl.problem.arrays import Floats, Ints

NOT_AVAILABLE = "the agent took a pair that is not one of its state's"
NOT_CHOSEN = 10**12
"""A next pair that fails as an index, where -1 would quietly read the last."""
NOISE_PER_ROUND = 4
"""The most random numbers that a lane uses for one step: two to begin an episode, and two to move."""


class Lanes(NamedTuple):
    """Episodes in play. Advancing several in step lets the processor wait for their memory all at once."""

    max_steps: int
    exploring_starts: bool
    looks_ahead: bool
    checked: bool
    """Whether the agent is a stranger's, whose actions are checked before they are used as indices."""
    length: Ints
    """The steps taken so far, or -1 between episodes."""
    state: Ints
    pair: Ints
    next_state: Ints
    next_pair: Ints
    reward: Floats
    earned: Floats
    episode: Ints
    """Its one entry counts those that are over."""

    @classmethod
    def idle(
        cls, agent: Agent, width: int, max_steps: int, exploring_starts: bool, looks_ahead: bool, episode: Ints
    ) -> "Lanes":
        checked = not is_kept(type(agent))
        settings = (max_steps, exploring_starts, looks_ahead, checked)
        state, pair, next_state = np.zeros((3, width), np.uint32)
        (length, next_pair), (reward, earned) = np.full((2, width), -1), np.zeros((2, width))
        if checked and not looks_ahead:
            next_pair[:] = NOT_CHOSEN
        return cls(*settings, length, state, pair, next_state, next_pair, reward, earned, episode)


def play(
    agent: Agent, world: World, lanes: Lanes, episodes: int, noise: Ints, ledger: Ledger, q: Floats
) -> tuple[int, int, int, int, float]:
    """Until the noise runs out, or the `episodes` that may be begun. Returns the fields of a `Tally`."""
    steps = begun = finished = terminated = used = 0
    earned, idle = 0.0, len(lanes.pair)
    width = idle
    while used + NOISE_PER_ROUND * width <= len(noise):
        if idle:
            idle = 0
            for lane in range(width):
                if lanes.length[lane] < 0 and begun < episodes:
                    _begin(agent, world, lanes, lane, noise[used], noise[used + 1] / ONE)
                    begun, used = begun + 1, used + 2
                idle += lanes.length[lane] < 0
            if idle == width:
                break
        for_moving, for_acting = noise[used : used + width], noise[used + width : used + 2 * width]
        steps, used = steps + width - idle, used + 2 * width

        for lane in range(width if lanes.checked else 0):
            first, last = world.first_pair[lanes.state[lane]], world.first_pair[signed(lanes.state[lane]) + 1]
            if lanes.length[lane] >= 0 and not first <= lanes.pair[lane] < last:
                raise ValueError(NOT_AVAILABLE)

        for lane in range(width):
            outcome = sample_outcome(world, lanes.pair[lane], for_moving[lane])
            lanes.next_state[lane], lanes.reward[lane] = (
                world.successor[outcome],
                paid(world, lanes.pair[lane], outcome),
            )

        for lane in range(width if lanes.looks_ahead else 0):
            acts = lanes.length[lane] >= 0 and not _is_terminal(world, lanes.next_state[lane])
            lanes.next_pair[lane] = agent.act(signed(lanes.next_state[lane]), for_acting[lane] / ONE) if acts else -1

        for lane in range(width):
            if lanes.length[lane] >= 0:
                agent.update(_step(world, lanes, lane))

        for lane in range(width):  # apart from the updates, which then need not wait for each other
            if lanes.length[lane] >= 0:
                agent.improve(signed(lanes.state[lane]))

        for lane in range(width):
            if lanes.length[lane] < 0:
                continue
            state = lanes.next_state[lane]
            lanes.earned[lane] += lanes.reward[lane]
            lanes.length[lane] += 1
            if world.stops[state] or lanes.length[lane] == lanes.max_steps:
                agent.end_episode(_step(world, lanes, lane))
                lanes.episode[0] += 1
                if ledger.position[1]:
                    enter(ledger, q, lanes.earned[lane], lanes.length[lane])
                lanes.length[lane], idle, finished, earned = -1, idle + 1, finished + 1, earned + lanes.earned[lane]
                terminated += _is_terminal(world, state)
            elif lanes.looks_ahead:
                lanes.state[lane], lanes.pair[lane] = state, lanes.next_pair[lane]
            else:
                lanes.state[lane], lanes.pair[lane] = state, agent.act(signed(state), for_acting[lane] / ONE)
    return steps, begun, finished, terminated, earned


def _begin(agent: Agent, world: World, lanes: Lanes, lane: int, for_starting: int, random: float) -> None:
    state = sample_start(world, for_starting)
    first, last = signed(world.first_pair[state]), signed(world.first_pair[state + 1])
    lanes.pair[lane] = first + int(random * (last - first)) if lanes.exploring_starts else agent.act(state, random)
    lanes.state[lane], lanes.length[lane], lanes.earned[lane] = state, 0, 0.0


def _step(world: World, lanes: Lanes, lane: int) -> Step:
    state, pair, next_state = signed(lanes.state[lane]), signed(lanes.pair[lane]), signed(lanes.next_state[lane])
    ended, deterministic = _is_terminal(world, next_state), world.end[pair] - world.begin[pair] == 1
    return Step(state, pair, lanes.reward[lane], next_state, lanes.next_pair[lane], ended, deterministic, lane, 1.0)


def _is_terminal(world: World, state: int) -> bool:
    ends: bool = world.first_pair[state] == world.first_pair[signed(state) + 1]
    return ends
