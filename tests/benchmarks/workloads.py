"""Six families of MDP that stress a solver in different ways, and a log generator.

Each family takes a size and a seed, so that a solver can be timed on instances it was not tuned to.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

import spec_rl


class Pairs(NamedTuple):
    """One row per (state, action), sorted by state."""

    state: np.ndarray
    action: np.ndarray
    transitions: sparse.csr_array  # pairs x states
    reward: np.ndarray
    discount: float | None
    """None for the long-run average."""
    terminal: tuple[int, ...] = ()

    def problem(self) -> spec_rl.Problem:
        model = spec_rl.Model.from_pairs(*self[:4], terminal=self.terminal)
        return spec_rl.Problem(model, self.discount or 1, criterion="total" if self.discount else "average")


def _regular(successor: np.ndarray, chance: np.ndarray, reward: np.ndarray, discount: float) -> Pairs:
    """Build from arrays shaped (states, actions, outcomes); repeated successors add up."""
    states, actions, outcomes = successor.shape
    pair = np.repeat(np.arange(states * actions, dtype=np.int32), outcomes)
    entries = np.broadcast_to(chance, successor.shape).ravel()
    matrix = sparse.csr_array((entries, (pair, successor.ravel().astype(np.int32))), (states * actions, states))
    matrix.eliminate_zeros()
    state, action = np.divmod(np.arange(states * actions), actions)
    return Pairs(state, action, matrix, np.asarray(reward, float).ravel(), discount)


def garnet(size: int = 100_000, seed: int = 0) -> Pairs:
    """Random successors: mixes fast, and memory access has no locality."""
    rng = np.random.default_rng(seed)
    shape = (size, 8, 10)
    return _regular(rng.integers(size, size=shape), rng.dirichlet(np.ones(10), shape[:2]), rng.random(shape[:2]), 0.99)


def maze(size: int = 300, seed: int = 0) -> Pairs:
    """A slippery grid with walls and one exit: value has to travel far."""
    rng = np.random.default_rng(seed)
    wall = rng.random((size, size)) < 0.15
    exit_ = rng.integers(size * size)
    wall.flat[exit_] = False
    row, col = np.divmod(np.arange(size * size), size)
    landed = []
    for down, right in ((-1, 0), (0, 1), (1, 0), (0, -1)):
        r, c = np.clip(row + down, 0, size - 1), np.clip(col + right, 0, size - 1)
        landed.append(np.where(wall[r, c], row * size + col, r * size + c))
    successor = np.stack([np.stack([landed[a], landed[a - 1], landed[(a + 1) % 4]], 1) for a in range(4)], 1)
    reward = np.full((size * size, 4), -1.0)
    successor[exit_], reward[exit_] = exit_, 0.0
    return _regular(successor, np.array([0.8, 0.1, 0.1]), reward, 0.999)


def inventory(size: int = 300, seed: int = 0) -> Pairs:
    """Ordering stock under Poisson demand: few states, many actions, nearly dense rows."""
    rng = np.random.default_rng(seed)
    level = np.arange(size + 1)
    demand = stats.poisson(size / 6 * rng.uniform(0.9, 1.1))
    left = demand.pmf(level[:, None] - level[None, :])
    left[:, 0] = demand.sf(level - 1)
    left[left < 1e-12] = 0
    left /= left.sum(1, keepdims=True)
    stock, filled = np.triu_indices(size + 1)
    order, kept = filled - stock, (left @ level)[filled]
    reward = 5 * (filled - kept) - 2 * order - 100 * (order > 0) - 0.2 * kept
    return Pairs(stock, order, sparse.csr_array(left)[filled], reward, 0.99)


def forest(size: int = 500_000, seed: int = 0) -> Pairs:
    """Wait or cut, with fires: a long chain with very short rows."""
    fire = np.random.default_rng(seed).uniform(0.05, 0.15)
    successor = np.zeros((size, 2, 2), int)
    successor[:, 0, 1] = np.minimum(np.arange(size) + 1, size - 1)
    reward = np.zeros((size, 2))
    reward[1:, 1], reward[-1] = 1, (4, 2)
    return _regular(successor, np.array([[fire, 1 - fire], [1, 0]]), reward, 0.99)


def queue(size: int = 200, seed: int = 0) -> Pairs:
    """Two queues in series, each served slowly or, at a price, fast: mixes slowly."""
    arrive = np.random.default_rng(seed).uniform(0.2, 0.24)
    first, second = np.divmod(np.arange(size * size), size)
    here = first * size + second
    moves = np.stack(
        [
            np.where(first < size - 1, here + size, here),
            np.where((first > 0) & (second < size - 1), here - size + 1, here),
            np.where(second > 0, here - 1, here),
            here,
        ],
        1,
    )
    rates = np.array([(a, b) for a in (0.2, 0.35) for b in (0.2, 0.35)])
    chance = np.column_stack([np.full(4, arrive), rates, 1 - arrive - rates.sum(1)])
    reward = -(first + 2 * second)[:, None] - 30.0 * (rates > 0.2).sum(1)
    return _regular(np.repeat(moves[:, None], 4, 1), chance, reward, 0.999)


def voyage(size: int = 250, seed: int = 0) -> Pairs:
    """Sailing to a harbour across uneven water, pushed about by eddies: undiscounted, with long episodes."""
    rng = np.random.default_rng(seed)
    row, col = np.divmod(np.arange(size * size), size)
    headings = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])
    landed = np.clip(row[:, None] + headings[:, 0], 0, size - 1) * size + np.clip(
        col[:, None] + headings[:, 1], 0, size - 1
    )
    eddy = rng.integers(8, size=(size // 10 + 1, size // 10 + 1))[row // 10, col // 10]
    drifted = np.repeat(landed[np.arange(size * size), eddy][:, None], 8, 1)
    successor = np.stack([landed, np.roll(landed, 1, 1), np.roll(landed, -1, 1), drifted], 2)
    reward = -np.hypot(*headings.T) * rng.uniform(1, 3, (size * size, 1))
    harbour = int(rng.integers(size * size))
    successor[harbour], reward[harbour] = harbour, 0.0
    return _regular(successor, np.array([0.55, 0.1, 0.1, 0.25]), reward, 1.0)._replace(terminal=(harbour,))


FAMILIES = {f.__name__: f for f in (garnet, maze, inventory, forest, queue, voyage)}


def log_columns(rows: int = 10_000_000, states: int = 1000, seed: int = 0) -> dict[str, np.ndarray]:
    """Finished episodes of about 20 steps, in order; `state` indexes names that the caller chooses."""
    rng = np.random.default_rng(seed)
    starts = rng.random(rows) < 0.05
    starts[0] = True
    episode = np.cumsum(starts) - 1
    state = np.cumsum(np.where(starts, rng.integers(states, size=rows), rng.integers(-3, 4, rows))) % states
    return {
        "episode": episode,
        "step": np.arange(rows) - np.flatnonzero(starts)[episode],
        "state": state,
        "reward": rng.normal(state / states, 1).round(2),
    }
