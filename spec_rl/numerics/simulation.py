"""From a model to a log."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error
from spec_rl.numerics.kernels import Kernel, signed, unsigned
from spec_rl.numerics.progress import report_progress
from spec_rl.numerics.sampling import Noise, World, alias_table, draw, paid, sample_outcome, sample_start
from spec_rl.problem import Log, Model, Policy
from spec_rl.problem.arrays import Ints, offsets, read_only

BLOCK_STEPS = 1 << 16
NO_ROOM = 2**62
SURE = 6
"""How many standard errors rule out chance."""


@dataclass
class Lengths:
    """Sums over the finished episodes, which tell early that a log will be too long."""

    count: int = 0
    total: int = 0
    squares: float = 0.0

    def add(self, ends: Ints) -> None:
        """Each end is the number of steps in the log up to there."""
        lengths = np.diff(ends, prepend=self.total)
        self.count += len(lengths)
        self.total += int(lengths.sum())
        self.squares += float(np.square(lengths, dtype=float).sum())

    def least_mean(self) -> float:
        """A lower confidence bound. The squares are not centred, so a few equal lengths prove nothing."""
        return max((self.total - SURE * math.sqrt(self.squares)) / max(self.count, 1), 1.0)


class Menu(NamedTuple):
    """What a policy may take in each state or, if it has a `stride`, in each state at each stage."""

    first: Ints
    pair: Ints
    slots: Ints
    stride: int

    @classmethod
    def of(cls, model: Model, policy: Policy) -> "Menu":
        pair: Ints = np.arange(len(model.reward))
        first, probability, size = model.first_pair, policy.probability, 0
        if policy.stages is not None:
            (stage, pair, probability), size = policy.listed(), len(model.states)
            first = offsets(np.bincount(stage * size + model.pair_state[pair], minlength=policy.stages.size))
        first = read_only(first.astype(np.int32))
        return cls(unsigned(first), pair.astype(np.uint32), alias_table(read_only(probability), first), size)


class Steps(NamedTuple):
    pair: Ints
    outcome: Ints
    time: Ints
    """How many steps of its episode came before."""
    closes: Ints


def walk(
    world: World, menu: Menu, episodes: int | None, steps: int, max_steps: int, seed: int, most: int
) -> Iterator[Steps]:
    """The steps of `episodes`, or of as many as begin within about `steps`, a block at a time."""
    walker = np.array([-1, 0, episodes or NO_ROOM])  # its state, its episode's length, the episodes left to begin
    noise, done, lengths, endless = Noise(seed), 0, Lengths(), not world.stops.any()
    while walker[0] >= 0 or walker[2] > 0:
        record = np.empty((len(Steps._fields), BLOCK_STEPS), np.int32)
        work = 30 * (min(episodes * max_steps, BLOCK_STEPS) if episodes else steps)
        taken = _walk.sized(work)(world, menu, max_steps, walker, noise.take(3 * BLOCK_STEPS), record)
        block = Steps._make(record[:, :taken])
        lengths.add(done + 1 + np.flatnonzero(block.closes))
        done += taken
        report_progress(f"simulated {done:,} steps")
        if episodes is None and done >= steps:
            walker[2] = 0
        if done + (walker[2] * (max_steps if endless else lengths.least_mean()) if episodes else 0) > most:
            message = f"This simulation is limited to {most:,} steps. Ask for fewer episodes, or shorter ones."
            raise SpecError(error("too-large", message, ("algorithm", "episodes")))
        yield block


def simulate(
    model: Model, policy: Policy | None, *, episodes: int | None, steps: int, max_steps: int, anywhere: bool, seed: int
) -> Log:
    """Play `episodes` under the policy (uniform if there is none), or as many as begin within about `steps`.

    An episode that arrives at a goal, or takes `max_steps`, is cut there.
    """
    policy, world = policy or Policy.uniform(model), World.of(model, anywhere)
    blocks = walk(world, Menu.of(model, policy), episodes, steps, max_steps, seed, limits.SIMULATED_STEPS)
    pair, outcome, closes = map(np.concatenate, zip(*((one.pair, one.outcome, one.closes) for one in blocks)))
    last = np.flatnonzero(closes)
    return Log(
        states=model.states,
        actions=model.actions,
        state=model.pair_state[pair],
        action=model.pair_action[pair],
        propensity=policy.probability[pair],
        reward=paid(world, pair, outcome),
        first_step=np.append(0, last + 1),
        last_state=model.payouts.outcomes.successor[outcome[last]],
        terminal=model.terminal,
    )


@Kernel
def _walk(world: World, menu: Menu, max_steps: int, walker: Ints, noise: Ints, record: Ints) -> int:
    state, length, left, step = walker[0], walker[1], walker[2], 0
    while 3 * step < len(noise) and (state >= 0 or left > 0):
        if state < 0:
            state, length, left = sample_start(world, noise[3 * step]), 0, left - 1
        cell = length * menu.stride + state
        first = signed(menu.first[cell])
        pair = signed(menu.pair[draw(menu.slots, first, signed(menu.first[cell + 1]) - first, noise[3 * step + 1])])
        outcome = sample_outcome(world, pair, noise[3 * step + 2])
        state, length = signed(world.successor[outcome]), length + 1
        if world.stops[state] or length == max_steps:
            state = -1
        record[0, step], record[1, step], record[2, step], record[3, step] = pair, outcome, length - 1, int(state < 0)
        step += 1
    walker[0], walker[1], walker[2] = state, length, left
    return step
