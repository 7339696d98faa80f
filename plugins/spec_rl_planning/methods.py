"""The two textbook iterations, and the choice among methods. Each is written once for every criterion."""

from collections.abc import Callable

import numpy as np

from spec_rl.numerics import EPSILON, Ints
from spec_rl_planning.criterion import SMALL_STATES, Answer, Criterion, Tolerance
from spec_rl_planning.record import Record

Method = Callable[[Criterion, Tolerance, Record], Answer]

TINY_STATES = 100
MOST_SWEEPS = 1_000_000
SUSPICIOUS_SWEEPS = 2_000


def fastest(criterion: Criterion, tolerance: Tolerance, record: Record) -> Answer:
    answer = None
    if len(criterion.model.states) > (TINY_STATES if tolerance.absolute else SMALL_STATES):
        for answer in criterion.shortcuts(tolerance, record):
            if tolerance.met(answer):
                return answer
    return policy_iteration(criterion, tolerance, record, answer and answer.choice)


def policy_iteration(criterion: Criterion, tolerance: Tolerance, record: Record, hint: Ints | None = None) -> Answer:
    """Howard (1960). Rounding can make tied policies take turns, so meeting any policy again ends it."""
    choice, met = criterion.first_policy(hint).astype(np.int32), set()
    while True:
        met.add(hash(choice.tobytes()))
        values, q, better = criterion.improve(choice)
        record.round(criterion.model, choice, values, q, better)
        if (
            hash(better.astype(np.int32).tobytes()) in met
            or len(met) > 1_000 + len(choice)
            or not np.isfinite(values).all()
        ):
            return criterion.certify(values, choice)
        choice = better.astype(np.int32)


def value_iteration(criterion: Criterion, tolerance: Tolerance, record: Record) -> Answer:
    """Bellman (1957). A small problem runs on past the default tolerance, until only rounding is left."""
    model = criterion.model
    polish = tolerance.absolute is None and len(model.states) <= SMALL_STATES
    values, last, care = np.zeros(len(model.states)), MOST_SWEEPS, 1.0
    for sweep in range(1, MOST_SWEEPS + 1):
        backup = criterion.bellman(values)
        record.backup("sweep", model, criterion.discount, backup)
        stalled = not backup.high - backup.low > 2 * EPSILON * backup.size
        close = criterion.shortfall(backup, tolerance) <= care
        if close and polish:
            last = min(last, 3 * sweep + 10)
        if stalled or sweep == last or (close and not polish):
            answer = criterion.certify(values)
            if stalled or sweep == last or tolerance.met(answer):
                break
            care /= 2
        if sweep == SUSPICIOUS_SWEEPS and criterion.discount == 1:
            # Values that grow for ever look like values that settle slowly; policy iteration tells, by refusing.
            policy_iteration(criterion, tolerance, Record(trace=False))
        values = criterion.next_values(values, backup)
    return answer
