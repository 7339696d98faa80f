"""States that remember the ones before them."""

from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import SpecError, error, quoted
from spec_rl.problem import Log, Names
from spec_rl.problem.arrays import Flags, group_rows, positions

THEN = " -> "


def with_history(log: Log, length: int, is_open: Flags) -> Log:
    """The log whose state is the last `length` states, or as many as there have been. A terminal state stays itself.

    An open episode has not gone beyond its last step, so its `last_state` is that step's.
    """
    if length == 1:
        return log
    if clash := next((name for name in log.states if THEN in name), None):
        message = f"`history` joins states with {quoted(THEN)}, which {quoted(clash)} holds already. Rename it."
        raise SpecError(error("invalid-name", message, ("log", "history")))
    # Each episode's states, with the one where it stopped.
    visited = np.insert(log.state, log.first_step[1:], log.last_state)
    first = log.first_step + np.arange(len(log.first_step))
    last, age = first[1:] - 1, positions(first)
    age[last[~log.cut]] = 0
    # The latest state comes first, so that the table lists its histories together. 0 stands for no state.
    recent = [np.where(age >= back, np.roll(visited, back) + 1, 0) for back in range(length)]
    for column in recent:
        column[last[is_open]] = column[last[is_open] - 1]
    code, example = group_rows(*((column, len(log.states) + 1) for column in recent))
    if (log.last_state < 0).any():  # an ending with no name sorts first
        code, example = code - 1, example[1:]
    names = log.states.text
    histories = np.stack([column[example] for column in recent[::-1]], axis=1).tolist()
    return replace(
        log,
        states=Names(THEN.join(names[state - 1] for state in history if state) for history in histories),
        state=np.delete(code, last),
        last_state=code[last],
        terminal=log.terminal[visited[example]],
    )
