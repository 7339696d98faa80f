"""The other solvers. Each builds its model off the clock, and returns its methods as functions of a tolerance.

A method returns the call to time, and one that then reads the values from its answer.
"""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse


def quantecon(pairs):
    from quantecon.markov import DiscreteDP

    problem = DiscreteDP(pairs.reward, sparse.csr_matrix(pairs.transitions), pairs.discount, pairs.state, pairs.action)
    problem.compute_greedy(problem.bellman_operator(np.zeros(problem.num_states)))  # compiles its loops

    def solve(tolerance, **options):
        return partial(problem.solve, epsilon=tolerance, max_iter=10**6, **options), lambda result: result.v

    return {f"mpi, k={k}": partial(solve, method="mpi", k=k) for k in (20, 5, 100, 400)} | {
        "pi": partial(solve, method="pi")
    }


def mdpsolver(pairs):
    import mdpsolver

    matrix, states = (
        pairs.transitions,
        list(pairwise(np.searchsorted(pairs.state, np.arange(pairs.transitions.shape[1] + 1)))),
    )
    rows = list(pairwise(matrix.indptr.tolist()))

    def nested(flat):
        flat = flat.tolist()
        return [[flat[low:high] for low, high in rows[first:last]] for first, last in states]

    rewards = [pairs.reward[first:last].tolist() for first, last in states]
    probabilities, columns = nested(matrix.data), nested(matrix.indices)

    def solve(tolerance, **options):
        model = mdpsolver.model()  # a new one each time, since it starts from its last answer
        model.mdp(discount=pairs.discount, rewards=rewards, tranMatProbs=probabilities, tranMatColumns=columns)
        return partial(model.solve, tolerance=tolerance, **options), lambda _: model.getValueVector()

    return {
        "mpi": partial(solve, algorithm="mpi"),
        "mpi, k=10": partial(solve, algorithm="mpi", parIterLim=10),
        "mpi, gauss-seidel": partial(solve, algorithm="mpi", update="gs"),
        "vi": partial(solve, algorithm="vi"),
    }


def storm(pairs):
    """The discount is a leak to a sink. Rewards become costs that are not negative, and the shift is undone after."""
    import stormpy

    count, size = pairs.transitions.shape
    shift = max(pairs.reward.max(), 0)
    leak = sparse.csr_array(np.full((count, 1), 1 - pairs.discount))
    stay = sparse.csr_array(([1.0], ([0], [size])), (1, size + 1))
    entries = (
        sparse.vstack([sparse.hstack([pairs.discount * pairs.transitions, leak]), stay])
        .tocsr()
        .sorted_indices()
        .tocoo()
    )
    builder = stormpy.datastructures.SparseMatrixBuilder[float](force_dimensions=False, has_custom_row_grouping=True)
    groups = np.searchsorted(pairs.state, np.arange(size + 1)).tolist()
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups)
    labels = stormpy.models.StateLabeling(size + 1)
    for label, states in {"init": [0], "end": [size, *pairs.terminal]}.items():
        labels.add_label(label)
        for state in states:
            labels.add_label_to_state(label, state)
    costs = stormpy.models.SparseRewardModel[float](None, [*(shift - pairs.reward).tolist(), 0.0])
    model = stormpy.models.SparseMdp[float](
        stormpy.models.SparseModelComponents[float](builder.build(), labels, {"": costs})
    )
    (goal,) = stormpy.parse_properties('Rmin=? [F "end"]')
    offset = shift and shift / (1 - pairs.discount)

    def solve(tolerance, method):
        environment = stormpy.Environment()
        solver = environment.solver().min_max()
        solver.method, solver.precision = method, stormpy.Rational(tolerance / 100)
        solver.relative_termination_criterion = False
        return partial(
            stormpy.model_checking, model, goal, environment=environment
        ), lambda result: offset - np.array([result.get_value(state) for state in range(size)])

    names = ("TOPOLOGICAL", "VALUE_ITERATION", "OPTIMISTIC_VALUE_ITERATION", "POLICY_ITERATION")
    return {name.lower(): partial(solve, method=getattr(stormpy.environments.MinMaxMethod, name)) for name in names}
