"""The two textbook iterations, and the choice among methods. Each is written once for every criterion."""

from collections.abc import Callable

import numpy as np

from spec_rl.exact.record import Record
from spec_rl.exact.solver import SMALL_STATES, Answer, Solver, Tolerance
from spec_rl.numerics import MACHINE_EPSILON, Ints

Method = Callable[[Solver, Tolerance, Record], Answer]

TINY_STATES = 100
MOST_SWEEPS = 1_000_000
SUSPICIOUS_SWEEPS = 2_000


def fastest(solver: Solver, tolerance: Tolerance, record: Record) -> Answer:
    answer = None
    if len(solver.model.states) > (TINY_STATES if tolerance.absolute else SMALL_STATES):
        for answer in solver.shortcuts(tolerance, record):
            if tolerance.met(answer):
                return answer
    return policy_iteration(solver, tolerance, record, answer and answer.choice)


def policy_iteration(solver: Solver, tolerance: Tolerance, record: Record, hint: Ints | None = None) -> Answer:
    """Howard (1960). Rounding can make tied policies take turns, so meeting any policy again ends it."""
    choice, met = solver.first_policy(hint).astype(np.int32), set()
    while True:
        met.add(hash(choice.tobytes()))
        values, q, better = solver.improve(choice)
        record.round(solver.model, choice, values, q, better)
        if (
            hash(better.astype(np.int32).tobytes()) in met
            or len(met) > 1_000 + len(choice)
            or not np.isfinite(values).all()
        ):
            return solver.certify(values, choice)
        choice = better.astype(np.int32)


def value_iteration(solver: Solver, tolerance: Tolerance, record: Record) -> Answer:
    """Bellman (1957). A small problem runs on past the default tolerance, until only rounding is left."""
    model = solver.model
    polish = tolerance.absolute is None and len(model.states) <= SMALL_STATES
    values, last, care = np.zeros(len(model.states)), MOST_SWEEPS, 1.0
    for sweep in range(1, MOST_SWEEPS + 1):
        backup = solver.bellman(values)
        record.backup("sweep", model, solver.discount, backup)
        stalled = not backup.high - backup.low > 2 * MACHINE_EPSILON * backup.size
        close = solver.shortfall(backup, tolerance) <= care
        if close and polish:
            last = min(last, 3 * sweep + 10)
        if stalled or sweep == last or (close and not polish):
            answer = solver.certify(values)
            if stalled or sweep == last or tolerance.met(answer):
                break
            care /= 2
        if sweep == SUSPICIOUS_SWEEPS and solver.discount == 1:
            # Values that grow for ever look like values that settle slowly; policy iteration tells, by refusing.
            policy_iteration(solver, tolerance, Record(trace=False))
        values = solver.next_values(values, backup)
    return answer
