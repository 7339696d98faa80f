"""Checks on the arrays that a caller hands to `Model.from_pairs`."""

from typing import Any, NoReturn

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error, listing
from spec_rl.problem.arrays import Flags, Floats, Ints, batches, distinct, offsets, per_run, spread
from spec_rl.problem.names import Names
from spec_rl.problem.outcomes import Outcomes
from spec_rl.problem.probabilities import ROUNDING, SUM_TOLERANCE


def checked_fields(
    pair_state: Any, pair_action: Any, transitions: Any, reward: Any, terminal: Any, start: Any
) -> dict[str, Any]:
    from scipy.sparse import csr_array

    try:
        matrix: Any = csr_array(transitions, dtype=float)
        state, action, reward = np.asarray(pair_state), np.asarray(pair_action), np.asarray(reward, float)
        pairs, states = matrix.shape
    except (TypeError, ValueError) as fault:
        _refuse(f"The arrays must be numbers, with `transitions` a matrix of pairs by states: {fault}.")
    if not pairs or not state.shape == action.shape == reward.shape == (pairs,):
        _refuse(f"`pair_state`, `pair_action` and `reward` each need one entry for the {pairs} rows of `transitions`.")
    if matrix.nnz > limits.OUTCOMES:
        _refuse(f"`transitions` has {matrix.nnz:,} entries, and the limit is {limits.OUTCOMES:,}.")
    _require_states("pair_state", state, states)
    _require_states("transitions", matrix.indices, states)
    if not np.isfinite(reward).all():
        _refuse(f"The reward of pair {np.argmin(np.isfinite(reward))} is not finite. Leave out impossible pairs.")
    if (state[1:] < state[:-1]).any():
        order = np.argsort(state, kind="stable")
        state, action, reward, matrix = state[order], action[order], reward[order], matrix[order]
    if matrix.nnz and matrix.data.min() == 0:
        matrix = matrix.copy()
        matrix.eliminate_zeros()

    ends = np.zeros(states, bool)
    ends[_require_states("terminal", np.asarray(terminal, int), states)] = True
    if (ending := ends[state]).any():
        if (
            reward[ending].any()
            or (matrix[ending].indices != np.repeat(state[ending], np.diff(matrix.indptr)[ending])).any()
        ):
            _refuse("A `terminal` state has a pair that pays or leads elsewhere. Leave its pairs out.")
        state, action, reward, matrix = state[~ending], action[~ending], reward[~ending], matrix[~ending]
    counts = np.bincount(state, minlength=states)
    if len(stuck := np.flatnonzero((counts == 0) & ~ends)):
        _refuse(f"States {listing(stuck.tolist())} have no pairs. Give them one, or list them in `terminal`.")

    actions, action = _coded(action)
    keys = state * np.int64(len(actions)) + action
    if (keys[1:] <= keys[:-1]).any() and len(np.unique(keys)) < len(keys):
        _refuse("Two rows have the same state and action. Add them into one.")
    return {
        "states": Names.numbered(states),
        "actions": actions,
        "first_pair": offsets(counts),
        "pair_action": action,
        "reward": reward,
        "outcomes": Outcomes(matrix.indptr, matrix.indices, _rescaled(matrix.data, matrix.indptr)),
        "default_start": start is None,
        "start": _start(start, ends),
        "goals": np.zeros(states, bool),
    }


def _refuse(message: str) -> NoReturn:
    raise SpecError(error("invalid-arrays", message))


def _require_states(argument: str, states: Ints, count: int) -> Ints:
    if states.dtype.kind not in "iu" or (states.size and (states.min() < 0 or states.max() >= count)):
        _refuse(f"`{argument}` must hold states, which are integers from 0 to {count - 1}.")
    return states


def _coded(action: Any) -> tuple[Names, Ints]:
    if action.dtype.kind in "iu" and len(action) and action.min() >= 0:
        labels, codes = distinct(action, int(action.max()) + 1)
    else:
        labels, codes = np.unique(action, return_inverse=True)
    return Names(labels), codes


def _rescaled(probability: Floats, first: Ints) -> Floats:
    sums = per_run(np.add, probability, first)
    if len(probability) and not probability.min() >= 0:
        _refuse("`transitions` holds an entry that is negative or not a number.")
    if len(wrong := np.flatnonzero(~(np.abs(sums - 1) <= SUM_TOLERANCE))):
        _refuse(f"Row {wrong[0]} of `transitions` sums to {sums[wrong[0]]:.10g}, not 1.")
    if (np.abs(sums - 1) <= ROUNDING * np.diff(first)).all():
        return probability
    probability = probability.copy()
    for low, high in batches(first, 1 << 20):
        probability[first[low] : first[high]] /= spread(sums[low:high], first[low : high + 1])
    return probability


def _start(start: Any, ends: Flags) -> Floats:
    if start is None:
        weights = (~ends).astype(float)
    elif np.ndim(start) == 0:
        weights = np.arange(len(ends)) == _require_states("start", np.asarray(start), len(ends))
    else:
        weights = np.asarray(start, float)
        if weights.shape != ends.shape or not (weights.min() >= 0 and abs(weights.sum() - 1) <= SUM_TOLERANCE):
            _refuse("`start` must be a state, or a probability for each state that sums to 1.")
    if not weights.any():
        _refuse("Every state is terminal, so there is nothing to solve.")
    share: Floats = weights / weights.sum()
    return share
