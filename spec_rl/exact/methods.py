"""The two textbook iterations, each written once for every criterion."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from spec_rl.diagnostics import warning
from spec_rl.exact.solver import Solver
from spec_rl.exact.tolerance import SMALL_STATES, Answer
from spec_rl.numerics import MACHINE_EPSILON, Floats, Ints

Method = Callable[[Solver], Answer]

MOST_SWEEPS = 1_000_000
FIRST_REVIEW = 1_000
HOPELESS = (
    f"At its pace, value iteration would not finish in {MOST_SWEEPS:,} sweeps, so the answer is that of `optimal`."
    " Name that algorithm instead."
)


def fastest(solver: Solver) -> Answer:
    return solver.fastest()


def policy_iteration(solver: Solver) -> Answer:
    return solver.certify(*improved(solver, solver.first_policy()))


def improved(solver: Solver, choice: Ints) -> tuple[Floats, Ints]:
    """Howard (1960). Rounding can make tied policies take turns, so meeting any policy again ends it."""
    choice, met = choice.astype(np.int32), set()
    while True:
        met.add(hash(choice.tobytes()))
        values, better = solver.improve(choice)
        q = None if solver.record.lines is None else solver.bellman(values).q
        solver.record.round(solver.model, choice, values, better, q)
        better = better.astype(np.int32)
        if hash(better.tobytes()) in met or len(met) > 1_000 + len(choice) or not np.isfinite(values).all():
            return values, choice
        choice = better


def value_iteration(solver: Solver) -> Answer:
    """Bellman (1957). A small problem runs on past the default tolerance, until only rounding is left."""
    model, tolerance = solver.model, solver.tolerance
    polish = tolerance.absolute is None and len(model.states) <= SMALL_STATES
    values, last, care = np.zeros(len(model.states)), math.inf, 1.0
    review, earlier = FIRST_REVIEW, math.inf
    for sweep in count(1):
        backup = solver.bellman(values)
        solver.record.backup("sweep", model, solver.discount, backup)
        span, missing = backup.high - backup.low, solver.shortfall(backup) / care
        stalled = not span > 2 * MACHINE_EPSILON * backup.size
        if missing <= 1 and polish:
            last = min(last, 3 * sweep + 10)
        if stalled or sweep == last or (missing <= 1 and not polish):
            if tolerance.met(answer := solver.certify(values)):
                return answer
            if stalled or sweep == last:
                return solver.fastest()
            care /= 2
        if sweep == review and missing > 1:
            if sweep > MOST_SWEEPS or missing * min(span / earlier, 1) ** (2 * MOST_SWEEPS / sweep) > 1:
                break
            review, earlier = 2 * review, span
        values = solver.next_values(values, backup)
    solver.record.diagnostics.append(warning("too-slow", HOPELESS, ("algorithm",)))
    return solver.fastest()
