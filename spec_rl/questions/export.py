"""The built or counted model, as the columns of an edge table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error, listing, warning
from spec_rl.numerics import Bellman, Flags, Floats, Graph, Ints, offsets, spread
from spec_rl.problem import Model, Names, Outcomes, Problem
from spec_rl.problem.names import sole_action
from spec_rl.questions.answer import Answer
from spec_rl.questions.columns import Columns, titled
from spec_rl.questions.subject import Subject


@dataclass(frozen=True, eq=False, repr=False)
class Export(Answer):
    columns: Columns
    edges: int
    reads_back: dict[str, Any]
    """A spec for the table, which lacks only its path as `model.edges`."""
    is_unrolled: bool

    def fields(self) -> dict[str, Any]:
        return {"edges": self.edges, "columns": list(self.columns), "reads_back": self.reads_back}


def export(subject: Subject) -> Export:
    """An ending leads to itself for nothing, so the table gives the same values with no `terminal`."""
    problem, counted, found = subject.problem, subject.counted, []
    model, pair = _stationary(problem)
    if model.states is not problem.model.states:  # unrolling makes many that cannot occur
        occurs = Graph.of(model).distances(model.start > 0)[: len(model.states)] >= 0
        model, pair = (
            model.among(occurs),
            np.arange(len(problem.model.unrolled.reward))[pair][spread(occurs, model.first_pair)],
        )
    first, ends = model.first_outcome, model.terminal
    if counted:
        arrived = np.bincount(model.successor, minlength=len(ends)) + model.start > 0
        ends &= ~counted.unknown & arrived
        if counted.unknown.any():
            message = f"The log has no step from {listing(model.states.take(counted.unknown))}, so the table has none."
            found.append(
                warning("unknown-values", f"{message} Add edges from there, or list them in `terminal`.", ("log",))
            )
    loops, actions = np.flatnonzero(ends), Names.unique([*model.actions, *sole_action()])

    def with_loops(column: Any, of_loops: Any) -> Any:
        return np.append(column, np.broadcast_to(of_loops, len(loops)))

    columns: Columns = {
        "from": (model.states, with_loops(spread(model.pair_state, first), loops)),
        "action": (actions, with_loops(spread(model.pair_action, first), actions.find(sole_action()[0]))),
        "to": (model.states, with_loops(model.successor, loops)),
        "probability": with_loops(model.probability, 1),
        "reward": with_loops(model.paid_by_outcome(), 0),
    }
    titles = titled(subject.questions.measures, [*columns, "state", "next_state"])
    for title, quantity in zip([one for parts in titles.values() for one in parts], subject.questions.quantities):
        columns[title] = with_loops(spread(quantity.mean[pair], first), 0)
    spec = _settings(subject, model, ends, titles)
    edges = len(model.successor) + len(loops)
    return Export(
        subject.setting, subject.diagnostics(*found), columns, edges, spec, model.states is not problem.model.states
    )


def _stationary(problem: Problem) -> tuple[Model, Ints | slice]:
    """A table has no stages and no final values, so such a model is unrolled. Also each pair's place in the first."""
    model, pair = problem.model.unrolled, slice(None)
    if (final := model.final_value) is None or problem.horizon is None:
        return model, pair
    if problem.model.staged:
        return model.with_reward(Bellman(model, problem.discount)(final).q), pair
    return _unrolled(model, problem.horizon, Bellman(model, problem.discount)(final).q)


def _unrolled(model: Model, horizon: int, last_reward: Floats) -> tuple[Model, Ints]:
    size, outcomes = len(model.states), model.outcomes.unshared
    if horizon * outcomes.count > limits.OUTCOMES:
        message = f"With a `final_value` each stage needs its own edges, which come to over {limits.OUTCOMES:,}."
        raise SpecError(error("too-large", f"{message} Shorten the `horizon`.", ("horizon",)))
    stage, state = np.divmod(np.arange((horizon + 1) * size), size)
    pair = np.tile(np.arange(len(model.reward)), horizon)
    clock = "stage" if "stage" not in model.states.variables else "decision"
    variables = model.states.take(state).variables or {"state": np.array(model.states.text, object)[state]}
    successor = (np.arange(1, horizon + 1)[:, None] * size + outcomes.successor).ravel()
    unrolled = Model(
        states=Names({clock: stage, **variables}),
        actions=model.actions,
        first_pair=offsets(np.diff(model.first_pair)[state] * (stage < horizon)),
        pair_action=model.pair_action[pair],
        reward=np.append(np.tile(model.reward, horizon - 1), last_reward),
        outcomes=Outcomes(offsets(np.diff(outcomes.first)[pair]), successor, np.tile(outcomes.probability, horizon)),
        start=model.start[state] * (stage == 0),
        goals=np.zeros(len(state), bool),
    )
    return unrolled, pair


def _settings(subject: Subject, model: Model, ends: Flags, titles: dict[str, list[str]]) -> dict[str, Any]:
    problem, starts = subject.problem, np.flatnonzero(model.start)
    spec: dict[str, Any] = (
        {"criterion": "average"} if problem.criterion == "average" else {"discount": problem.discount}
    )
    spec |= {"objective": "minimize"} if problem.objective == "minimize" else {}
    spec |= {"horizon": problem.horizon} if problem.horizon and model.states is problem.model.states else {}
    section: dict[str, Any] = {
        key: model.states.take(flags).text for key, flags in (("terminal", ends), ("goals", model.goals)) if flags.any()
    }
    if not model.default_start or model.states is not problem.model.states:
        shares = dict(zip(model.states.take(starts), model.start[starts].tolist()))
        section["start"] = shares if len(set(shares.values())) > 1 else list(shares)
    measures = {
        name: ({"formula": parts[0]} if len(parts) == 1 else {"ratio": parts})
        | ({} if own is None else {"discount": own})
        for (name, parts), (_, own) in zip(titles.items(), subject.questions.measures.values())
    }
    bounds = {
        name: [f"{'>' if bound.sign > 0 else '<'}= {bound.limit!r}" for bound in given]
        for name, given in subject.questions.constraints.items()
    }
    return spec | {
        key: table
        for key, table in (("model", section), ("measures", measures), ("constraints", bounds))
        if table or key == "model"
    }
