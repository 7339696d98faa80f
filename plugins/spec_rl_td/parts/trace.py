from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spec_rl import TRACE_LINES, Model, Step, TraceLine
from spec_rl.numerics import Floats, Ints


class Trace(NamedTuple):
    """The first updates, one to a row."""

    rows: Floats
    used: Ints

    @classmethod
    def empty(cls, wanted: bool) -> "Trace":
        return cls(np.zeros((TRACE_LINES if wanted else 1, 6)), np.array([0 if wanted else 1]))

    def note(self, step: Step, old: float, alpha: float, next_value: float) -> None:
        row, rows = self.used[0], self.rows
        if row < len(rows):
            rows[row, 0], rows[row, 1], rows[row, 2] = float(step.pair), float(step.next_state), alpha
            rows[row, 3], rows[row, 4], rows[row, 5] = old, step.reward, next_value
            self.used[0] += 1


def trace_lines(trace: Trace, model: Model, discount: float, next_value: str) -> Iterator[TraceLine]:
    entry = "Q({state}, {action})" if model.has_choices else "V({state})"
    template = (
        f"{entry} <- {entry} + rate * (reward + discount * {next_value} - {entry})"
        " = {old} + {rate} * ({reward} + {discount} * {outlook:term} - {old:term}) = {new}"
    )
    for pair, next_state, rate, old, reward, later in trace.rows[: trace.used[0]].tolist():
        state, action = model.states[model.pair_state[int(pair)]], model.action_of(int(pair))
        facts = {"state": state, "action": action, "next": model.states[int(next_state)], "rate": rate}
        new = old + rate * (reward + discount * later - old)
        yield TraceLine(
            template, facts | {"discount": discount}, {"old": old, "reward": reward, "outlook": later, "new": new}
        )
