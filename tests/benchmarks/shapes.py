"""Models of many shapes, each with a size and a seed. A family with no discount is under the average criterion."""

import numpy as np
from scipy import sparse
from workloads import Pairs


def from_arrays(successor, chance, reward, discount=1.0, terminal=()):
    """From arrays over (state, action, outcome)."""
    states, actions, outcomes = successor.shape
    acting = np.setdiff1d(np.arange(states), terminal)
    targets, chances = successor[acting].ravel(), np.broadcast_to(chance, successor.shape)[acting].ravel()
    matrix = sparse.csr_array(
        (chances, (np.arange(len(targets)) // outcomes, targets)), (len(acting) * actions, states)
    )
    paid = np.broadcast_to(reward, (states, actions))[acting].ravel().astype(float)
    return Pairs(
        np.repeat(acting, actions), np.tile(np.arange(actions), len(acting)), matrix, paid, discount, tuple(terminal)
    )


def moved(sides, moves):
    """Where each move leads from each cell of a box. One that would leave the box stays put."""
    cell = np.stack(np.unravel_index(np.arange(np.prod(sides)), sides), axis=1)
    landed = cell[:, None] + np.array(moves)
    landed = np.where(((landed < 0) | (landed >= sides)).any(axis=2, keepdims=True), cell[:, None], landed)
    return np.ravel_multi_index(tuple(np.moveaxis(landed, 2, 0)), sides)


COMPASS = [(1, 0), (0, 1), (-1, 0), (0, -1)]
SLIPS = [[(heading + turn) % 4 for turn in (-1, 0, 1)] for heading in range(4)]


def ruin(size=100_000, seed=0):
    """The chance that a fair walk ends at the top."""
    to = moved([size], [(1,), (-1,)])[:, None]
    return from_arrays(to, 0.5, (to == size - 1).mean(axis=2), terminal=[0, size - 1])


def corridor(size=100_000, seed=0):
    """A long walk at one of two speeds."""
    to = moved([size], [(1,), (-1,)])[:, None].repeat(2, axis=1)
    cost = np.array([1, 2.5]) + np.random.default_rng(seed).random((size, 2))
    return from_arrays(to, np.array([[0.6, 0.4], [0.8, 0.2]]), -cost, terminal=[size - 1])


def busy_queue(size=100_000, seed=0):
    """Only the dearest of three servers keeps up, and only just."""
    to, rates = moved([size], [(1,), (-1,), (0,)])[:, None].repeat(3, axis=1), np.array([0.3, 0.4, 0.5])
    chance = np.column_stack([np.full(3, 0.495), rates, 0.505 - rates])
    return from_arrays(to, chance, -np.arange(size)[:, None] - np.array([0, 20, 60]), None)


def acyclic(size=300_000, seed=0):
    rng = np.random.default_rng(seed)
    to = np.minimum(np.arange(size)[:, None, None] + rng.integers(1, 20, (size, 3, 3)), size - 1)
    return from_arrays(to, 1 / 3, rng.normal(size=(size, 3)), terminal=[size - 1])


def wander(size=300, seed=0):
    """The mean steps of a random walk to a corner."""
    return from_arrays(moved([size, size], COMPASS)[:, None], 0.25, -1, terminal=[size**2 - 1])


def lake(size=200, seed=0):
    """The best chance of crossing ice on which a tenth of the cells are holes."""
    to = moved([size, size], COMPASS)[:, SLIPS]
    holes = np.flatnonzero(np.random.default_rng(seed).random(size**2 - 2) < 0.1) + 1
    return from_arrays(to, 1 / 3, (to == size**2 - 1).mean(axis=2), terminal=[*holes, size**2 - 1])


def patrol(size=300, seed=0):
    """The best average of random rewards on a slippery lattice."""
    reward = np.random.default_rng(seed).random((size**2, 1))
    return from_arrays(moved([size, size], COMPASS)[:, SLIPS], np.array([0.15, 0.7, 0.15]), reward, None)


def tandem(size=40, seed=0):
    """Three queues in series, whose servers may all be hurried at a price."""
    to = moved([size] * 3, [(1, 0, 0), (-1, 1, 0), (0, -1, 1), (0, 0, -1), (0, 0, 0)])[:, None].repeat(2, axis=1)
    jobs = np.sum(np.unravel_index(np.arange(size**3), [size] * 3), axis=0)
    chance = np.array([[0.19, 0.2, 0.2, 0.2, 0.21], [0.19, 0.26, 0.26, 0.26, 0.03]])
    return from_arrays(to, chance, -jobs[:, None] - np.array([0, 30]), None)


def strip(size=10_000, seed=0):
    """A slippery walk along a corridor eight cells wide."""
    cost = 1 + np.random.default_rng(seed).random((8 * size, 4))
    return from_arrays(moved([size, 8], COMPASS)[:, SLIPS], 1 / 3, -cost, terminal=[8 * size - 1])


def stages(size=5_000, seed=0):
    """Twenty states to a stage, among which the process moves at random until it goes on to the next."""
    rng, states = np.random.default_rng(seed), 20 * size + 1
    to = np.arange(states)[:, None, None] // 20 * 20 + rng.integers(20, size=(states, 3, 4)) + [0, 0, 0, 20]
    return from_arrays(np.minimum(to, states - 1), 0.25, rng.normal(size=(states, 3)), terminal=[states - 1])


def stopping(size=5_000, seed=0):
    """When to stop a fair walk, which pays more near its ends."""
    to = np.stack([np.full((size + 1, 2), size), np.pad(moved([size], [(1,), (-1,)]), ((0, 1), (0, 0)))], axis=1)
    reward = np.column_stack([abs(np.arange(size + 1) / size - 0.5), np.full(size + 1, -1 / size**2)])
    return from_arrays(to, 0.5, reward, terminal=[size])


SHAPES = {
    family.__name__: family
    for family in (ruin, corridor, busy_queue, acyclic, wander, lake, patrol, tandem, strip, stages, stopping)
}
