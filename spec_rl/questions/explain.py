"""Why this action, in this state."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import SpecError, error, quoted
from spec_rl.exact.fixed import Totals
from spec_rl.numerics import Bellman, Floats, Ints, distinct, ratio, total
from spec_rl.problem import Average
from spec_rl.problem.findings.questions import Constrained
from spec_rl.problem.naming import plain
from spec_rl.problem.questions import Quantity
from spec_rl.questions.answer import Answer
from spec_rl.questions.states import find_state
from spec_rl.questions.subject import Subject

LIKELIEST = 5


class Option(NamedTuple):
    """Taking an action once, and following the policy from then on."""

    probability: float
    """That the policy takes it."""
    value: float
    regret: float
    reward: float
    measures: dict[str, float]
    step_measures: dict[str, float]
    """Of this step alone."""
    successors: dict[str, float]
    seen: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Answer):
    state: str
    stage: int | None
    actions: dict[str, Option]
    """The least regret first. A terminal state has none."""
    error_bound: float | None
    priced: bool = False
    """Whether regret counts the constraints, at their shadow prices."""

    def fields(self) -> dict[str, Any]:
        actions = {name: plain(option._asdict()) for name, option in self.actions.items()}
        return {"state": self.state, "stage": self.stage, "actions": actions, "error_bound": plain(self.error_bound)}


def explain(subject: Subject, name: str, stage: int | None) -> Explanation:
    if subject.is_log and isinstance(column := (subject.spec.log.columns or {}).get("state"), str):
        title, _, value = name.partition("=")
        name = value.strip() if value and title.strip().casefold() == column.casefold() else name
    decision = Decision(subject, find_state(subject.spec.choices.states, name), _checked(stage, subject.spec.horizon))
    state, when = subject.spec.choices.states[decision.state], decision.stage if subject.spec.horizon else None
    constrained = subject.best and subject.best.finding(Constrained)
    prices = constrained.weights if constrained and any(constrained.shadow_prices.values()) else {}
    options = sorted(
        decision.options(prices), key=lambda one: (np.nan_to_num(one[1].regret, nan=np.inf), -one[1].probability)
    )
    bound = None if subject.is_log or not options else decision.bound
    return Explanation(subject.setting, subject.diagnostics(), state, when, dict(options), bound, bool(prices))


def _checked(stage: int | None, horizon: int | None) -> int:
    if stage is not None and not 0 <= stage < (horizon or 0):
        message = f"The stages run from 0 to {horizon - 1}." if horizon else "`--stage` needs a `horizon`."
        raise SpecError(error("invalid-value", message, ("horizon",) if horizon else ()))
    return stage or 0


class Decision:
    def __init__(self, subject: Subject, state: int, stage: int) -> None:
        self.subject, self.state, self.stage, self.bound = subject, state, stage, 0.0
        whole, own = subject.problem.model, state
        self.model, self.staged = whole.unrolled, whole.staged
        if self.staged:
            own = int(self.staged.by_stage(np.arange(len(self.model.states)), -1)[stage, state])
        unknown = subject.counted is not None and subject.counted.unknown[state]
        if own < 0 or unknown or (whole.gaps and whole.gaps.distance[state] == 0):
            why = "The log has no step from there." if unknown else "The start cannot reach it in time to decide."
            raise SpecError(error("unknown-state", f"No decision is known in {quoted(whole.states[state])}. {why}"))
        self.pairs: Ints = np.array(self.model.pairs_of(own), int)

    def options(self, prices: dict[str, Floats]) -> Iterator[tuple[str, Option]]:
        if not len(self.pairs):
            return
        subject, sign = self.subject, -1 if self.subject.spec.objective == "minimize" else 1
        q, gain = self._ahead(None, None)
        worth, totals, steps = sign * q, {}, {}
        for name, (parts, discount) in subject.questions.measures.items():
            relative, figures = zip(*(self._ahead(part, discount) for part in parts))
            worth = worth + sum(price * one for price, one in zip(prices.get(name, ()), relative))
            totals[name], steps[name] = _divided(*figures), _divided(*(part.mean[self.pairs] for part in parts))
        if isinstance(subject.spec.optimality, Average) and not prices:  # no head start makes up for a lower gain
            worth = np.where(
                sign * gain >= np.fmax.reduce(sign * gain) - 4 * self.bound - 1e-12 * np.abs(gain), worth, -np.inf
            )
        regret = np.fmax.reduce(worth) - worth
        regret[regret <= 2 * self.bound + (1e-9 if prices else 1e-13) * np.abs(q)] = 0
        chances = subject.fixed.unrolled.at(self.stage)
        for row, pair in enumerate(self.pairs.tolist()):
            measures, own = ({name: float(one[row]) for name, one in table.items()} for table in (totals, steps))
            figures_of_it = map(float, (chances[pair], q[row], regret[row], self.model.reward[pair]))
            seen = int(subject.counted.counts[pair]) if subject.counted else None
            yield (
                self.model.action_of(pair),
                Option._make([*figures_of_it, measures, own, self._successors(pair), seen]),
            )

    def _ahead(self, quantity: Quantity | None, own_discount: float | None) -> tuple[Floats, Floats]:
        """Each pair's Q-value; and its headline figure, which is the same unless that is a gain."""
        subject, totals = self.subject, self.subject.fixed.totals(quantity, own_discount)
        discount = subject.spec.discount if own_discount is None else own_discount
        model = self.model if quantity is None else quantity.paid_by(self.model)
        later = self._later(totals, model.final_value)
        q = Bellman(model, discount)(later).q
        if quantity is None:
            self.bound = totals.bound
        if isinstance(subject.spec.optimality, Average) and own_discount is None:
            gain = Bellman(model.with_reward(np.zeros(len(q))), 1)(totals.by_state[0]).q[self.pairs]
            return q[self.pairs] - totals.by_state[0, self.state], gain
        if subject.counted and subject.policy and subject.spec.horizon is None:
            known = subject.counted.identified(subject.policy, discount, later, q)[1]
            q = q if known is None else known
        return q[self.pairs], q[self.pairs]

    def _later(self, totals: Totals, final: Floats | None) -> Floats:
        """What each state of the unrolled model is worth after this decision."""
        horizon = self.subject.spec.horizon
        if self.stage + 1 == horizon:
            return np.zeros(len(self.model.states)) if final is None else final
        values = totals.values[min(self.stage + 1, len(totals.values) - 1)]
        if self.subject.counted and horizon:
            values = np.where(self.subject.counted.unknown, math.nan, values)
        return np.where(self.model.terminal, 0, values[self.staged.state]) if self.staged else values

    def _successors(self, pair: int) -> dict[str, float]:
        outcomes, names = self.model.outcomes.of_pairs(np.array([pair])), self.subject.problem.model.states
        states, same = distinct(
            self.staged.state[outcomes.successor] if self.staged else outcomes.successor, len(names)
        )
        chance = total(outcomes.probability, same, len(states))
        likeliest = np.argsort(-chance, kind="stable")[:LIKELIEST]
        return dict(zip(names.take(states[likeliest]), chance[likeliest].tolist()))


def _divided(above: Floats, below: Floats | None = None) -> Floats:
    return above if below is None else ratio(above, below)
