"""What a method did: a count of its work, its warnings, and the trace if one was asked for."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from spec_rl.diagnostics import Diagnostic, plural
from spec_rl.limits import TRACE_LINES
from spec_rl.numerics import Backup, Floats, Ints, report_progress
from spec_rl.problem import Model, TraceLine

Q_SHOWN = 12


class Record:
    def __init__(self, trace: bool) -> None:
        self.lines: list[TraceLine] | None = [] if trace else None
        self.diagnostics: list[Diagnostic] = []
        self._done: Counter[str] = Counter()

    @property
    def work(self) -> str:
        return ", ".join(plural(count, unit) for unit, count in self._done.items())

    def add(self, unit: str, count: int = 1) -> None:
        self._done[unit] += count
        report_progress(self.work)

    def backup(self, unit: str, model: Model, discount: float, backup: Backup) -> None:
        self.add(unit)
        template = (
            f"{unit} {{{unit}}}: V({{state}}) = {{best}}({{q}}) = {{value}},"
            " by {action}: {reward} + {discount} * {outlook:term}"
        )
        if self.lines is not None and not model.has_choices:
            template = f"{unit} {{{unit}}}: V({{state}}) = {{reward}} + {{discount}} * {{outlook:term}} = {{value}}"
        for lines, state, pair in self._room(backup.choice):
            value, reward = float(backup.values[state]), float(model.reward[pair])
            others = backup.q[model.first_pair[state] : model.first_pair[state + 1]]
            names = {"state": model.states[state], "action": model.action_of(pair)}
            next_value = (value - reward) / discount if discount else 0.0
            leading = others[np.sort(np.argsort(-others, kind="stable")[:Q_SHOWN])].tolist()
            amounts = {"q": leading, "value": value, "reward": reward, "outlook": next_value}
            lines.append(TraceLine(template, {unit: self._done[unit], **names, "discount": discount}, amounts))

    def round(self, model: Model, choice: Ints, values: Floats, better: Ints, q: Floats | None) -> None:
        """`choice` is -1 where the policy mixes its actions. `q` is needed only for a trace."""
        self.add("round")
        for lines, state, _ in self._room(better):
            assert q is not None
            pair = choice[state]
            action = model.action_of(pair) if pair >= 0 else "a mix"
            worth = "is not finite" if np.isnan(values[state]) else "= {value}"
            template = "round {round}: V({state}) " + worth + " under {action}"
            facts = {"round": self._done["round"], "state": model.states[state], "action": action}
            amounts = {"value": float(values[state])}
            if better[state] != pair:
                template += "; switch to {switch}, with Q = {q}"
                facts["switch"], amounts["q"] = model.action_of(better[state]), float(q[better[state]])
            lines.append(TraceLine(template, facts, amounts))

    def _room(self, choice: Ints) -> Iterator[tuple[list[TraceLine], int, int]]:
        """The states that act and their pairs, while the trace has room."""
        if self.lines is not None and len(self.lines) < TRACE_LINES:
            for state in np.flatnonzero(choice >= 0)[: TRACE_LINES - len(self.lines)].tolist():
                yield self.lines, state, int(choice[state])
