"""A policy in the shape of its problem: its action at each stage and state, as rules or as a table."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import plural
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Names, Policy
from spec_rl.problem.arrays import Array, Flags, Ints, first_largest, per_run, sort_order
from spec_rl.problem.criteria import Undiscounted
from spec_rl.problem.names import label
from spec_rl.problem.naming import mixed_actions

ANY, BY_CHANCE, TERMINAL, UNKNOWN = -4, -3, -2, -1
"""What stands in place of an action."""
NO_ACTION = ["(any action)", "(by chance)", "(terminal)", "(unknown)"]
Meanings = Mapping[str, Mapping[str, Mapping[str, str]]]
"""By variable and value, the entry of each parameter that it picks."""


class Axis(NamedTuple):
    """A variable's distinct values, and the position of each state among them; -1 if it has none."""

    name: str
    values: Array
    position: Ints

    @classmethod
    def of(cls, name: str, column: Array) -> "Axis":
        """Numbers are put in order, and names stay as they first appear."""
        known, position = ~np.ma.getmaskarray(column), np.full(len(column), -1)
        values, first, codes = np.unique(np.asarray(column)[known], return_index=True, return_inverse=True)
        order = np.argsort(first) if column.dtype.kind in "OU" else np.arange(len(values))
        position[known] = np.argsort(order)[codes]
        return cls(name, values[order], position)

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind not in "OU"

    @property
    def labels(self) -> list[str]:
        return list(map(label, self.values.tolist()))

    def in_order(self) -> Ints:
        """The states that have a position, by position."""
        return np.argsort(self.position)[np.count_nonzero(self.position < 0) :]

    def span(self, low: int, high: int) -> str:
        """From one position to another. Names have no order, so each is spelt out."""
        if not self.is_numeric:
            return ", ".join(self.values[low : high + 1])
        return "..".join(dict.fromkeys(map(label, self.values[[low, high]].tolist())))


def axes_of(states: Names) -> list[Axis]:
    """One for each variable. States that are numbers count as one, unless they are as scattered as postcodes."""
    if states.variables:
        return [Axis.of(name, column) for name, column in states.variables.items()]
    counts = states.labels.dtype.kind in "iu" and np.ptp(states.labels) < 2 * len(states)
    return [Axis.of("state", states.labels)] if counts else []


class Decisions:
    """What a policy does. By default it is the one that the result recommends."""

    def __init__(self, result: Solution, policy: Policy | None = None, meanings: Meanings | None = None) -> None:
        self.result, self.choices, self.meanings = result, result.choices, meanings or {}
        self.policy = policy or result.as_policy(result.choices) or Policy.uniform(result.choices)

    @cached_property
    def axes(self) -> list[Axis]:
        return axes_of(self.choices.states)

    @cached_property
    def names(self) -> Array:
        """Of the codes that `at` gives."""
        actions = self.choices.actions
        texts = np.array([*actions, *NO_ACTION], object)
        for variable in [variable for variable in actions.variables if variable in self.meanings]:
            texts[: len(actions)] += [self.meant(variable, value) for value in actions.variables[variable].tolist()]
        return texts

    def meant(self, variable: str, value: object) -> str:
        """What a variable's value stands for, in brackets; or nothing."""
        figures = self.meanings.get(variable, {}).get(label(value), {})
        return f" ({', '.join(f'{name} {figure}' for name, figure in figures.items())})" * bool(figures)

    @cached_property
    def varies(self) -> bool:
        """Whether some state's action changes with the stage."""
        if (stages := self.policy.stages) is None:
            return False
        earliest = np.where(stages < 0, np.iinfo(stages.dtype).max, stages).min(axis=0)
        return self.policy.mix is not None or bool((stages.max(axis=0) > earliest).any())

    def at(self, stages: Ints | int = 0) -> Ints:
        """Each state's action as a code, with a row for each stage if several are given."""
        policy, choices, result = self.policy, self.choices, self.result
        if policy.stages is None:
            first, decides = choices.first_pair, per_run(np.add, policy.probability, choices.first_pair) > 0
            pairs = np.where(decides, first_largest(policy.probability, first), -1)
        else:
            pairs = policy.stages[stages]
        values = result.stages.values[stages] if result.stages else result.values
        idle = np.where(np.isnan(values), UNKNOWN, TERMINAL)
        codes: Ints = np.where(pairs < 0, idle, np.append(choices.pair_action, -1)[pairs])
        codes[..., self._indifferent] = ANY
        mixed = policy.randomised(choices)
        if policy.stages is None:
            codes[..., choices.pair_state[mixed.pair]] = BY_CHANCE
        else:
            row, entry = np.nonzero(np.reshape(stages, (-1, 1)) == mixed.stage)
            np.atleast_2d(codes)[row, choices.pair_state[mixed.pair[entry]]] = BY_CHANCE
        return codes

    @cached_property
    def _indifferent(self) -> Ints:
        """The states whose actions are proven to be all alike. At discount 1 some of those might never end."""
        result, first = self.result, self.choices.first_pair
        is_plain = result.is_proven and not result.shadow_prices
        if not is_plain or result.stages or isinstance(result.optimality, Undiscounted) or result.best is None:
            return np.zeros(0, int)
        return np.flatnonzero(per_run(np.logical_and, result.best, first) & (np.diff(first) > 1))

    def words(self, state: int, code: int, stage: int = 0) -> str:
        """The action of that code, or the chance of each."""
        if code != BY_CHANCE:
            return str(self.names[code])
        return mixed_actions(self.choices, self.policy.at(stage), state)

    def by_stage(self, states: int, most: int = 6) -> list[str]:
        """For each of the first states, its first runs of stages that have one action."""
        horizon, texts = self.result.horizon or 1, []
        stages = np.arange(min(horizon, max(10_000_000 // len(self.result.values), 1)))
        for state, codes in enumerate(self.at(stages)[:, :states].T):
            ends = runs(codes).tolist()
            parts = [
                f"{'..'.join(map(str, dict.fromkeys((low, high - 1))))}: {self.words(state, codes[low], low)}"
                for low, high in pairwise(ends[: most + 1])
            ]
            texts.append("; ".join(parts + ["..."] * (len(ends) > most + 1 or len(stages) < horizon)))
        return texts

    def usage(self, most: int = 6) -> str:
        """How many states take each action."""
        codes = self.at()
        used, counts = np.unique(codes[acts(codes)], return_counts=True)
        top = np.argsort(-counts, kind="stable")[:most]
        parts = [f"{self.names[code]} in {plural(int(count), 'state')}" for code, count in zip(used[top], counts[top])]
        others = f"{len(used) - most:,} other actions in {counts.sum() - counts[top].sum():,}"
        return "; ".join(parts + [others] * (len(used) > most))

    def rules(self, most: int) -> tuple[list[str], bool]:
        """The first lines that spell it out over the variables, and whether that is all of them."""
        lines = self._ranges() if len(self.axes) == 1 else _nested_ranges(self.axes, self.at(), self.names)
        shown = list(islice(lines, most + 1))
        return shown[:most], len(shown) <= most

    def _ranges(self) -> Iterator[str]:
        """Runs with one action, or with one total of the variable and the action."""
        (axis,), actions = self.axes, self.choices.actions
        states = axis.in_order()
        codes, values = self.at()[states], axis.values
        texts = self.names[codes]
        for row in np.flatnonzero(codes == BY_CHANCE)[:1000]:
            texts[row] = self.words(states[row], BY_CHANCE)
        if len(actions.variables) == 1 and values.dtype.kind == actions.labels.dtype.kind == "i":
            totals = np.where(codes >= 0, values + actions.labels[np.maximum(codes, 0)], np.nan)
            follows = (np.diff(totals) == 0) & (np.diff(values) == 1)
            three = np.flatnonzero(follows[1:] & follows[:-1])
            for row in np.unique([three, three + 1, three + 2]):
                # The run's last state often does nothing, like those after it, and reads better among them.
                if row + 1 == len(codes) or codes[row] != codes[row + 1]:
                    texts[row] = f"{next(iter(actions.variables))}={totals[row]:.0f} - {axis.name}"
        for low, high in pairwise(runs(texts, not axis.is_numeric).tolist()):
            yield f"{axis.name} {axis.span(low, high - 1)}: {texts[low]}"

    def table(self, most_rows: int, most_columns: int) -> tuple[list[str], list[str], Array] | None:
        """For two variables: the labels down and across, and the cells. Only like neighbours are merged to fit."""
        down, across = self.axes
        if len(down.values) * len(across.values) > 4 * len(down.position) + most_rows * most_columns:
            return None
        known, nothing = down.position >= 0, len(self.choices.actions)
        codes = np.full((len(down.values), len(across.values)), nothing)
        codes[down.position[known], across.position[known]] = self.at()[known]
        rows, columns = _starts(codes, down, most_rows), _starts(codes.T, across, most_columns)
        if len(rows) > most_rows or len(columns) > most_columns:
            return None
        used, cells = np.unique(codes[np.ix_(rows, columns)], return_inverse=True)
        marks = {nothing: "", ANY: "any", BY_CHANCE: "*", TERMINAL: ".", UNKNOWN: "?"}
        texts = np.array([marks[code] if code in marks else self.short(code) for code in used.tolist()], object)
        return _spans(down, rows), _spans(across, columns), texts[cells].reshape(len(rows), -1)

    def short(self, action: int) -> str:
        """Without its variables' names."""
        actions = self.choices.actions
        values = (column[action : action + 1].tolist()[0] for column in actions.variables.values())
        return ",".join(map(label, values)) or actions[action]


def acts(codes: Ints) -> Flags:
    return np.isin(codes, (TERMINAL, UNKNOWN), invert=True)


def runs(codes: Array, breaks: Flags | bool = False) -> Ints:
    """Where each run of one code begins, and where the last ends."""
    return np.flatnonzero(np.concatenate([[True], (codes[1:] != codes[:-1]) | breaks, [True]]))


def _starts(codes: Ints, axis: Axis, most: int) -> Ints:
    if len(codes) <= most or not axis.is_numeric:
        return np.arange(len(codes))
    return np.flatnonzero(np.append(True, (codes[1:] != codes[:-1]).any(axis=1)))


def _spans(axis: Axis, starts: Ints) -> list[str]:
    return [axis.span(low, high - 1) for low, high in pairwise([*starts.tolist(), len(axis.values)])]


def _nested_ranges(axes: Sequence[Axis], codes: Ints, names: Array) -> Iterator[str]:
    """A line of ranges along the longest variable for each value of the others. Like lines become one."""
    *outer, inner, along = sorted(axes, key=lambda axis: (axis.is_numeric, len(axis.values)))
    states = np.flatnonzero(along.position >= 0)
    for axis in (along, inner, *reversed(outer)):
        states = states[sort_order(axis.position[states])]
    others = np.array([axis.position[states] for axis in (*outer, inner)])
    new_line = (others[:, 1:] != others[:, :-1]).any(axis=0)
    first = runs(codes[states], new_line)

    def ranges(group: Iterator[tuple[int, int]]) -> str:
        ends = ((states[low], states[high - 1]) for low, high in islice(group, 12))
        parts = [f"{along.span(*along.position[[low, high]])}: {names[codes[low]]}" for low, high in ends]
        return "; ".join(parts + ["..."] * (next(group, None) is not None))

    lines = ((at, ranges(group)) for at, group in groupby(pairwise(first), lambda run: others[:, run[0]].tolist()))
    for _, alike in groupby(lines, lambda line: (line[0][:-1], line[1], line[1].endswith("...") and line[0])):
        (low, text), *rest = alike
        where = [f"{axis.name} {axis.span(at, at)}" for axis, at in zip(outer, low)]
        where.append(f"{inner.name} {inner.span(low[-1], (rest[-1][0] if rest else low)[-1])}")
        yield f"{', '.join(where)}, {along.name} {text}"
