"""The arithmetic of the first updates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spec_rl import TRACE_LINES, Model, Step, TraceLine
from spec_rl.numerics import Floats, Ints

UPDATE, PLANNED, ERROR, CREDIT = range(4)


class Trace(NamedTuple):
    rows: Floats
    used: Ints

    @classmethod
    def empty(cls, wanted: bool) -> "Trace":
        return cls(np.zeros((TRACE_LINES if wanted else 1, 8)), np.array([0 if wanted else 1]))

    def note(self, step: Step, old: float, alpha: float, next_value: float) -> None:
        self.write(UPDATE, step.pair, step.next_state, alpha, old, step.reward, next_value, 1)

    def write(
        self, kind: int, pair: int, next_state: int, alpha: float, old: float, reward: float, later: float, steps: int
    ) -> None:
        """For a `CREDIT`, `reward` is the error and `later` is α times the trace."""
        row, rows = self.used[0], self.rows
        if row < len(rows):
            rows[row, 0], rows[row, 1], rows[row, 2] = float(kind), float(pair), float(next_state)
            rows[row, 3], rows[row, 4], rows[row, 5] = alpha, old, reward
            rows[row, 6], rows[row, 7] = later, float(steps)
            self.used[0] += 1


def trace_lines(trace: Trace, model: Model, discount: float, next_value: str) -> Iterator[TraceLine]:
    entry = "Q({state}, {action})" if model.has_choices else "V({state})"
    update = f"{entry} <- {entry} + rate *"
    for kind, pair, next_state, rate, old, reward, later, steps in trace.rows[: trace.used[0]].tolist():
        facts = {"state": model.states[model.pair_state[int(pair)]], "action": model.action_of(int(pair))}
        if kind == CREDIT:
            template = f"  {update} error * trace = {{old}} + {{rate}} * {{error:term}} * {{trace}} = {{new}}"
            weights = {"rate": rate, "trace": later / rate} if rate else {"rate": later, "trace": 1.0}
            yield TraceLine(template, facts | weights, {"old": old, "error": reward, "new": old + later * reward})
            continue
        facts |= {"next": model.states[int(next_state)], "discount": discount}
        amounts, error = {"old": old, "reward": reward, "outlook": later}, reward + discount**steps * later - old
        paid, power = ("reward", "") if steps == 1 else (f"{steps:.0f} discounted rewards", f"^{steps:.0f}")
        words = f"{paid} + discount{power} * {next_value} - {entry}"
        numbers = f"{{reward}} + {{discount}}{power} * {{outlook:term}} - {{old:term}}"
        if kind == ERROR:
            yield TraceLine(f"error = {words} = {numbers} = {{error}}", facts, amounts | {"error": error})
        else:
            template = f"{'  planned: ' * (kind == PLANNED)}{update} ({words}) = {{old}} + {{rate}} * ({numbers})"
            yield TraceLine(template + " = {new}", facts | {"rate": rate}, amounts | {"new": old + rate * error})
