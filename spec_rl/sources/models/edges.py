"""From rows of edges to a model, whichever way the rows were written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, Where, error, quoted
from spec_rl.problem import Model, Names, Outcomes
from spec_rl.problem.arrays import Array, Flags, Floats, Ints, distinct, offsets, per_run, rows_of, sort_order, spread
from spec_rl.problem.model import expected
from spec_rl.problem.names import sole_action
from spec_rl.problem.probabilities import SUM_TOLERANCE
from spec_rl.sources.faults import report_rows, twin_hint


@dataclass(frozen=True)
class Edges:
    states: Names
    actions: Names
    source: Ints
    action: Ints
    """-1 where none was given."""
    target: Ints
    probability: Floats
    has_probability: Flags | bool
    """Whether a probability was given."""
    reward: Floats
    place: Callable[[int, str], Where]
    """Where a row's field was written."""
    further: Mapping[str, Array] = field(default_factory=dict)
    """The keys or columns that measures use."""
    other_columns: Sequence[str] = ()
    """Those that they could."""

    def take(self, rows: Ints) -> "Edges":
        arrays = {name: getattr(self, name)[rows] for name in ("source", "action", "target", "probability", "reward")}
        has_probability = self.has_probability if isinstance(self.has_probability, bool) else self.has_probability[rows]
        return replace(
            self,
            **arrays,
            has_probability=has_probability,
            place=lambda row, field: self.place(int(rows[row]), field),
            further={name: column[rows] for name, column in self.further.items()},
        )

    def move(self, row: int) -> str:
        """A row's state and action, for a message."""
        return f"{quoted(self.actions[self.action[row]])} in state {quoted(self.states[self.source[row]])}"


def assemble(edges: Edges, start: Floats, goals: Flags, faults: list[Diagnostic]) -> tuple[Model, Mapping[str, Array]]:
    """The model, and its outcomes' further columns.

    Rows of one state and action are a pair's outcomes. Each state's actions keep the order in which they appear.
    """
    edges, first = _grouped(_with_actions(edges, faults))
    probability = _checked_probabilities(edges, first, faults)
    state, action = edges.source[first[:-1]], edges.action[first[:-1]]
    target, reward, further = edges.target, edges.reward, edges.further
    if not (possible := probability != 0).all():
        first, further = offsets(possible)[first], {name: column[possible] for name, column in further.items()}
        probability, target, reward = probability[possible], target[possible], reward[possible]
    varies = (reward != spread(reward[first[:-1]], first)).any()
    mean, doubt = expected(probability, reward, first) if varies else (reward[first[:-1]], None)
    model = Model(
        states=edges.states,
        actions=edges.actions,
        first_pair=offsets(np.bincount(state, minlength=len(edges.states))),
        pair_action=action,
        reward=mean,
        reward_error=doubt,
        outcomes=Outcomes(first, target, probability),
        outcome_reward=reward if varies else None,
        start=start,
        goals=goals,
    )
    return model, further


def _with_actions(edges: Edges, faults: list[Diagnostic]) -> Edges:
    """Name a certain edge after its destination, and make a state's other unnamed edges its one chance move."""
    unnamed = edges.action < 0
    if not unnamed.any():
        return edges
    chance, choice = unnamed & edges.has_probability, unnamed & np.logical_not(edges.has_probability)
    deciding = np.zeros(len(edges.states), bool)
    deciding[edges.source[~chance]] = True

    def mixed(row: int) -> Diagnostic:
        message = (
            f"State {quoted(edges.states[edges.source[row]])} has both choices and a chance move. Give every edge"
            " from it an `action`, or every edge a `probability` and no action."
        )
        return error("mixed-moves", message, edges.place(row, "probability"))

    report_rows(faults, chance & deciding[edges.source], mixed, once_per=edges.source)
    destinations, position = distinct(edges.target[choice], len(edges.states))
    added = [*edges.states.take(destinations), *sole_action()[: int(chance.any())]]
    actions = Names.unique([*edges.actions, *added])
    codes, action = actions.find_all(added), edges.action.copy()
    action[choice], action[chance] = codes[position], codes[-1]
    return replace(edges, actions=actions, action=action)


def _grouped(edges: Edges) -> tuple[Edges, Ints]:
    """The rows with each pair's together, and the pairs' offsets. Tables are usually in that order already."""
    source, action = edges.source, edges.action
    runs = np.concatenate(
        [[0], np.flatnonzero((source[1:] != source[:-1]) | (action[1:] != action[:-1])) + 1, [len(source)]]
    )
    runs = runs[: len(source) + 1]
    state, count = source[runs[:-1]], len(runs) - 1
    pairs, pair = distinct(
        state * np.int64(len(edges.actions)) + action[runs[:-1]], len(edges.states) * len(edges.actions)
    )
    if len(pairs) == count and (state[1:] >= state[:-1]).all():
        return edges, runs
    first_run = np.full(len(pairs), count)
    np.minimum.at(first_run, pair, np.arange(count))
    key = state * np.int64(count) + first_run[pair]
    order = sort_order(key)
    rows, first = rows_of(runs, order)
    return edges.take(rows), first[np.flatnonzero(np.diff(key[order], prepend=-1, append=-1))]


def _checked_probabilities(edges: Edges, first: Ints, faults: list[Diagnostic]) -> Floats:
    probability = edges.probability

    def impossible(row: int) -> Diagnostic:
        message = f"A probability lies between 0 and 1, and this one is {probability[row]:g}."
        hint = " Write a percentage as a share, such as 0.25." if probability[row] > 1 else ""
        return error("invalid-probability", message + hint, edges.place(row, "probability"))

    def wrong_sum(pair: int) -> Diagnostic:
        row = int(first[pair])
        listed_twice = not np.any(np.broadcast_to(edges.has_probability, len(probability))[row : first[pair + 1]])
        hint = (
            "Remove the repeated edge, or give each a `probability`"
            if listed_twice
            else 'Correct them; "1/3" is allowed'
        )
        message = f"The probabilities of {edges.move(row)} sum to {sums[pair]:.10g}, not 1. {hint}."
        for names, code in ((edges.states, edges.source), (edges.actions, edges.action)):
            message += twin_hint(names[code[row]], names)
        return error(
            "probability-sum", message, edges.place(int(first[pair + 1]) - 1 if listed_twice else row, "probability")
        )

    outside = (probability < 0) | (probability > 1 + SUM_TOLERANCE)
    report_rows(faults, outside, impossible)
    sums = per_run(np.add, np.where(outside, np.nan, probability) if outside.any() else probability, first)
    report_rows(faults, np.abs(sums - 1) > SUM_TOLERANCE, wrong_sum)
    return probability / spread(np.where(sums > 0, sums, np.nan), first)
