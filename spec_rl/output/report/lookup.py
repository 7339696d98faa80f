"""The data behind "Look up a state": every state's figures, and as much about its actions as fits."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import SpecError, printable
from spec_rl.figures import each_figure, supported
from spec_rl.output import wording
from spec_rl.output.policies import Decisions
from spec_rl.output.report.blocks import Lookup, packed
from spec_rl.output.summaries import evenly_spaced
from spec_rl.problem import Average
from spec_rl.problem.arrays import Array, Ints, owners, positions
from spec_rl.questions.lookahead import Lookahead
from spec_rl.questions.subject import Subject

STATES = 1_000_000
CELLS, ACTION_CELLS = 310_000, 10_000_000
"""States times stages: that have their figures, and that have only their action."""
PAIRS, ROWS, OUTCOMES = 6_000_000, 420_000, 5_000_000
"""The actions that are ranked, and that are kept; and the outcomes that are ranked."""
SUCCESSORS = 3
BASELINE = "under the spec's policy"


class Part(NamedTuple):
    """One column, as the page's script reads it."""

    of: str
    heading: str
    cells: Iterable[object]

    def packed(self) -> str:
        return packed([self.of, self.heading, "\t".join(map(str, self.cells))])


class Gatherer:
    def __init__(self, decisions: Decisions, subject: Subject, room: int) -> None:
        """`room` is in bytes. Each state's name, action and value go in whatever they take."""
        self.decisions, self.result, self.subject, self.room = decisions, decisions.result, subject, room
        self.horizon = self.result.horizon or 1
        self.states = np.arange(min(len(self.result.states), STATES))
        self.stages = evenly_spaced(self.horizon, max(CELLS // len(self.states), 1))
        self.parts, self.missing = list[str](), list[str]()

    def lookup(self, start: int) -> Lookup:
        result, states = self.result, self.states
        if len(states) < len(result.states):
            self.missing.append(f"states after the first {STATES:,}")
        self._add(
            Part("page", "states", map(printable, result.states[: len(states)])), Part("page", "stages", self.stages)
        )
        self._add(Part("page", "actions", map(printable, self.decisions.names)), *self._figures())
        if self.decisions.choices.has_choices:
            self._add(Part("page", "codes", self._codes(self.stages)))
        if len(self.stages) < self.horizon:
            fits = self.decisions.choices.has_choices and self.horizon * len(states) <= ACTION_CELLS
            fits = fits and self._try(Part("page", "allCodes", self._codes(np.arange(self.horizon))))
            self.missing.append(f"{'figures at ' * fits}all but {len(self.stages):,} of the {self.horizon:,} stages")
        try:
            self._actions()
        except SpecError:
            self.missing.append("what each action is worth")
        return Lookup(self.parts, result.states[start if start < len(states) else 0], result.horizon)

    def _add(self, *parts: Part) -> None:
        self.parts += [part.packed() for part in parts]

    def _try(self, *parts: Part) -> bool:
        texts = [part.packed() for part in parts]
        fits = sum(map(len, [*self.parts, *texts])) <= self.room
        self.parts += texts * fits
        return fits

    def _codes(self, stages: Ints) -> list[int]:
        codes = self.decisions.at(stages if self.result.stages else 0)
        listed: list[int] = np.atleast_2d(codes)[:, self.states].ravel().tolist()
        return listed

    def _figures(self) -> Iterator[Part]:
        result, states, baseline = self.result, self.states, self.result.baseline
        values = result.shown_values[states]
        if result.stages:
            values = result.shown(result.stages.values[np.ix_(self.stages, states)], states).ravel()
        yield Part("state", wording.value_word(result), each_figure(values))
        # These are of the first stage only, and the script leaves the others blank.
        if result.gains is not None:
            yield Part("state", "gain", each_figure(result.shown(result.gains, slice(None))[states]))
        if result.intervals is not None:
            ends = zip(*(each_figure(side, 4) for side in result.intervals[states].T))
            yield Part(
                "state",
                wording.confidence(result),
                (f"{low} to {high}" if low != "unknown" else "-" for low, high in ends),
            )
        if baseline is not None and result.gains is None:
            yield Part("state", BASELINE, each_figure(baseline.values[states]))
        if result.visits is not None and result.grade is None:
            yield Part("state", "visits", result.visits[states].tolist())

    def _actions(self) -> None:
        result, subject = self.result, self.subject
        if len(result.choices.pair_action) * len(self.stages) > PAIRS or len(self.states) < len(result.states):
            self.missing.append("what each action is worth")
            return
        ahead = Lookahead(subject, self.stages, self.states)
        own_q = None if result.is_proven or result.stages else result.q
        worth, most = ahead.worth(own_q), max(ROWS // len(ahead.own), 2)
        order = ahead.ranked(worth)
        rows = order[(positions(ahead.first) < most) | (ahead.probability[order] > 0)]
        pairs, counts = ahead.pairs[rows], np.bincount(owners(ahead.first)[rows], minlength=len(ahead.own))
        if not self._try(
            Part("page", "kept", counts.tolist()),
            Part("page", "offered", np.diff(ahead.first).tolist()),
            Part("page", "options", ahead.model.pair_action[pairs].tolist()),
            Part("page", "taken", each_figure(100 * ahead.probability[rows], 4)),
            *[
                Part(
                    "action",
                    "regret" + ", with the bounds priced in" * bool(ahead.prices),
                    each_figure(worth.regret[rows], 5),
                )
            ]
            * result.choices.has_choices,
        ):
            self.missing.append("what each action is worth")
            return
        if len(rows) < len(order):
            self.missing.append(f"each state's actions after its best {most:,}")
        per_step, word, value = isinstance(result.optimality, Average), wording.value_word(result), worth.value[rows]
        doubt = 1e-12 * np.abs(value[np.isfinite(value)]).max(initial=0) if per_step or subject.is_log else ahead.bound
        word += " in the counted model" * (subject.is_log and own_q is None)
        measures = worth.steps if per_step else worth.totals
        columns: list[tuple[str, Array]] = [
            *[(word, supported(value, doubt))] * result.choices.has_choices,
            *([("seen", subject.counted.counts[pairs])] if subject.counted else []),
            ("this step", ahead.model.reward[pairs]),
            *((name + ", this step" * per_step, figures[rows]) for name, figures in measures.items()),
        ]
        for name, figures in columns:
            if not self._try(Part("action", name, each_figure(figures))):
                self.missing.append(f'the column "{name}" of the actions')
        if not self._successors(ahead, pairs, owners(ahead.first)[rows] % len(self.states)):
            self.missing.append("where each action leads")

    def _successors(self, ahead: Lookahead, pairs: Ints, states: Ints) -> bool:
        used = np.unique(pairs)
        begin, end = (side[used] for side in ahead.model.outcomes.spans())
        if (end - begin)[np.unique(begin, return_index=True)[1]].sum() > OUTCOMES:
            return False
        successors, chances = ahead.likeliest(pairs, SUCCESSORS)
        self._add(Part("page", "beyond", self.subject.problem.model.states[len(self.states) :]))
        for rank in range(int((successors >= 0).sum(axis=1).max(initial=0))):
            # A step from the state is often the same everywhere, and so packs well.
            steps = np.where(successors[:, rank] < 0, 0, successors[:, rank] - states).tolist()
            if not self._try(Part("next", "", steps), Part("chance", "", each_figure(100 * chances[:, rank], 3))):
                return rank > 0
        return True
