"""`optimal` on models large enough for each of its methods, against SciPy."""

from dataclasses import replace

import numpy as np
import psutil
import pytest
import shapes
from scipy import sparse
from scipy.sparse.linalg import spsolve

import spec_rl
from spec_rl.numerics import LinearSystem

SIZES = {"ruin": 3000, "corridor": 3000, "acyclic": 2000, "wander": 40, "strip": 150, "stages": 60, "stopping": 700}


def require_optimal(pairs, result, discount):
    """SciPy gives the policy the same values, and no pair beats them."""
    acting = result.choice >= 0
    taken = pairs.transitions[result.choice[acting]][:, acting]
    values = np.zeros(len(acting))
    values[acting] = spsolve(
        sparse.eye_array(taken.shape[0]).tocsc() - discount * taken, pairs.reward[result.choice[acting]]
    )
    noise = 1e-9 * abs(values).max()
    assert abs(values - result.values).max() <= result.error_bound + noise
    assert (pairs.reward + discount * pairs.transitions @ values - values[pairs.state]).max() <= 20 * noise


@pytest.mark.parametrize("discount", [0.999, 0.9999999, 1])
@pytest.mark.parametrize("shape", SIZES)
def test_total_reward(shape, discount):
    pairs = shapes.SHAPES[shape](SIZES[shape], 5)._replace(discount=discount)
    require_optimal(pairs, spec_rl.solve(pairs.problem()), discount)


@pytest.mark.parametrize(("shape", "size"), [("busy_queue", 3000), ("patrol", 30), ("tandem", 10)])
def test_average_reward_satisfies_the_optimality_equation(shape, size):
    pairs = shapes.SHAPES[shape](size, 5)
    result = spec_rl.solve(pairs.problem())
    rise = (pairs.reward + pairs.transitions @ result.values).reshape(len(result.values), -1).max(
        axis=1
    ) - result.values
    assert abs(rise - result.gain).max() <= 1e-8 * abs(result.gain) + 1e-14 * abs(result.values).max()
    assert result.error_bound <= 1e-8 * abs(result.gain)


def test_a_rare_event_on_a_lattice_keeps_its_digits():
    """Two independent queues are both full as often as the product of their own chances."""
    size, moves = 30, [(1, 0), (-1, 0), (0, 1), (0, -1)]
    full = (np.arange(size**2) == size**2 - 1)[:, None]
    pairs = shapes.from_arrays(shapes.moved([size, size], moves)[:, None], np.array([0.1, 0.4, 0.1, 0.4]), full, None)
    result, truth = spec_rl.solve(pairs.problem()), (3 / (4**size - 1)) ** 2
    assert result.gain == pytest.approx(truth, rel=1e-6, abs=0)


@pytest.mark.parametrize("settings", [{"discount": 0.9999}, {"discount": 1}, {"criterion": "average"}])
def test_shared_rows_give_the_answer_of_their_copies(settings):
    rules = {
        "state": {"held": "0..24", "level": "0..29"},
        "action": {"kept": "0..24"},
        "random": {"step": "uniform(-1, 1)"},
        "next": {"held": "kept", "level": "clip(level + step, 0, 29)"},
        "reward": "-1 - 0.01 * (kept - level) ** 2 - abs(kept - held)",
        "terminal": "level == 29" if settings.get("discount") == 1 else "0",
    }
    problem = spec_rl.load({**settings, "rules": rules})
    shared = spec_rl.solve(problem)
    assert problem.model.outcomes.row is not None and "_copied_out" not in vars(problem.model.outcomes)
    copied = spec_rl.solve(replace(problem, source=replace(problem.model, outcomes=problem.model.outcomes.unshared)))
    assert abs(shared.headline - copied.headline) <= shared.error_bound + copied.error_bound
    assert shared.q == pytest.approx(copied.q, rel=1e-5, abs=1e-3)


def growth(work):
    """The megabytes that a hundred calls add, once the first few have settled in."""
    sizes = []
    for _ in range(110):
        work()
        sizes.append(psutil.Process().memory_info().rss / 2**20)
    return min(sizes[-10:]) - max(sizes[:10])


def test_a_hundred_solves_do_not_grow_the_process():
    problem = shapes.wander(50).problem()
    assert growth(lambda: spec_rl.solve(problem, "policy-iteration")) < 20


def test_a_sparse_factorisation_is_freed():
    moves = 0.99 * shapes.wander(50).transitions[:, :-1]
    system = moves.indptr, moves.indices, moves.data
    assert growth(lambda: LinearSystem(*system, factorise=True).solve(np.ones(moves.shape[0]))) < 20
