"""Why this action, in this state."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import SpecError, error, quoted
from spec_rl.problem.naming import plain
from spec_rl.questions.answer import Answer
from spec_rl.questions.lookahead import Lookahead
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
    whole, horizon = subject.problem.model, subject.spec.horizon
    state, stage = find_state(subject.spec.choices.states, name), _checked(stage, horizon)
    lookahead = Lookahead(subject, np.array([stage]), np.array([state]))
    unknown = subject.counted is not None and subject.counted.unknown[state]
    if lookahead.own[0] < 0 or unknown or (whole.gaps and whole.gaps.distance[state] == 0):
        why = "The log has no step from there." if unknown else "The start cannot reach it in time to decide."
        raise SpecError(error("unknown-state", f"No decision is known in {quoted(whole.states[state])}. {why}"))
    options = dict(_options(lookahead)) if len(lookahead.pairs) else {}
    bound = None if subject.is_log or not options else lookahead.bound
    where = subject.spec.choices.states[state], stage if horizon else None
    return Explanation(subject.setting, subject.diagnostics(), *where, options, bound, bool(lookahead.prices))


def _checked(stage: int | None, horizon: int | None) -> int:
    if stage is not None and not 0 <= stage < (horizon or 0):
        message = f"The stages run from 0 to {horizon - 1}." if horizon else "`--stage` needs a `horizon`."
        raise SpecError(error("invalid-value", message, ("horizon",) if horizon else ()))
    return stage or 0


def _options(lookahead: Lookahead) -> Iterator[tuple[str, Option]]:
    subject, model, worth = lookahead.subject, lookahead.model, lookahead.worth()
    successors, chances = lookahead.likeliest(lookahead.pairs, LIKELIEST)
    for row in lookahead.ranked(worth).tolist():
        pair, occurs = int(lookahead.pairs[row]), successors[row] >= 0
        totals, steps = (
            {name: float(one[row]) for name, one in table.items()} for table in (worth.totals, worth.steps)
        )
        figures = map(float, (lookahead.probability[row], worth.value[row], worth.regret[row], model.reward[pair]))
        ahead = dict(zip(subject.problem.model.states.take(successors[row, occurs]), chances[row, occurs].tolist()))
        seen = int(subject.counted.counts[pair]) if subject.counted else None
        yield model.action_of(pair), Option._make([*figures, totals, steps, ahead, seen])
