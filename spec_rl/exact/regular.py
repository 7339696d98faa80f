"""Making a model regular for discount 1: every state can end, and every policy that never does loses without limit."""

from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import error, listing, warning
from spec_rl.exact.advantages import Block, advantages
from spec_rl.exact.average import NOISE, AverageSolver
from spec_rl.exact.collapse import Collapsed
from spec_rl.exact.componentwise import Hint, solve_componentwise
from spec_rl.exact.doubt import span
from spec_rl.exact.failures import NoFiniteAnswerError
from spec_rl.exact.methods import improved
from spec_rl.exact.record import Record
from spec_rl.exact.tolerance import Answer, Tolerance
from spec_rl.numerics import (
    Bellman,
    Flags,
    Floats,
    Graph,
    Ints,
    Rows,
    magnitude,
    per_run,
    ratio,
    spread,
    total,
)
from spec_rl.numerics.end_components import end_components, may_leave, surely_ending
from spec_rl.problem import Model, Policy

CANCELLING = 1e-14
WAYS_OUT = 'Use a discount below 1, a `horizon` or `criterion = "average"`'


class Loops(NamedTuple):
    gain: Floats
    """Above 0 in an end component that can gain for ever, and infinite if it was not worked out."""
    cancelling: Flags
    """The pairs on which a loop's rewards may cancel."""
    potential: Floats
    """What those pairs pay is a fall in this."""
    mismatch: Floats
    """How far from exact that may be, for each pair."""


class Regular:
    """Free loops become single states. So do those whose rewards cancel, once each step pays its change in potential
    as well. States with no finite value are left out, with every pair that risks them.
    """

    def __init__(self, original: Model) -> None:
        self.original, self._free = original, Collapsed(original, *end_components(original, original.reward == 0))
        model = self._free.model
        self._loops = loops = _loops(model)
        label, inside = end_components(model, loops.cancelling)
        lowest = np.full(len(label) + 1, np.inf)
        np.minimum.at(lowest, label, loops.potential)
        # With its least potential at 0, going round a loop for ever is worth at most 0, just as in a free one.
        self._potential = np.where(label >= 0, loops.potential - lowest[label], 0)
        self._noise = 2 * _potential_error(model, label, inside, loops.mismatch) + NOISE * magnitude(self._potential)
        shaped = Bellman(model, 1)(self._potential).q - spread(self._potential, model.first_pair)
        self._even = Collapsed(model.with_reward(shaped), label, inside, -self._noise)
        self._group, model = self._even.group[self._free.group], self._even.model

        graph = Graph.of(model)
        self._unbounded = graph.reaches(total(loops.gain > 0, self._even.group, len(model.states)) > 0)
        self._trapped = ~graph.reaches(model.terminal)
        if self._trapped.any():
            self._trapped = ~surely_ending(model, *end_components(model, np.ones(len(model.reward), bool)))
        lost = self._trapped | self._unbounded
        safe = ~(per_run(np.logical_or, lost[model.successor], model.first_outcome) | spread(lost, model.first_pair))
        self._kept, self.model = np.flatnonzero(safe), model.select(safe)
        self._require_an_answer(np.zeros(len(lost), bool))

    def per_pair(self, figures: Floats) -> Floats:
        """From the original's pairs to the model's. Staying has 0."""
        for collapsed in (self._free, self._even):
            figures = figures[collapsed.pairs] * ~collapsed.stays
        return figures[self._kept]

    def escape(self, values: Floats) -> float:
        """What it may be worth if a loop leaks through a folded tail, as in the end it surely would."""
        original, inside = self.original, self._free.inside
        if original.misplaced is None or not (leaking := inside & (original.misplaced > 0)).any():
            return 0.0
        paid = 0.0 if original.reward_error is None else ratio(original.reward_error, original.misplaced)[leaking].max()
        return span(values) + float(paid)

    def expand(self, answer: Answer, record: Record) -> Answer:
        """The answer for the original model, with a warning for each reason why some values are not finite."""
        even, free, group = self._even, self._free, self._group
        choice = np.append(self._kept, -1)[answer.choice]
        unsettled = np.append(even.stays, False)[choice]
        if unsettled.any():
            unsettled = Graph.of(even.model, Policy.choosing(even.model, choice).probability > 0).reaches(unsettled)
        self._require_an_answer(unsettled)
        for states, reason in self._reasons(unsettled):
            record.diagnostics.append(
                warning(
                    "no-finite-value",
                    self._sentence(states, reason),
                    ("discount",),
                )
            )
        lost = (self._trapped | self._unbounded | unsettled)[group]
        values = np.where(lost, np.nan, answer.values[group] + self._potential[free.group])
        return Answer(
            values,
            Bellman(self.original, 1)(values).q,
            np.where(lost, -1, free.original_choice(even.original_choice(choice))),
            answer.bound + 2 * self._noise,
            np.broadcast_to(answer.errors, len(answer.values))[group] + 2 * self._noise,
            doubt=None if answer.doubt is None else answer.doubt[group],
        )

    def _require_an_answer(self, unsettled: Flags) -> None:
        original, reasons = self.original, self._reasons(unsettled)
        everywhere = ((self._trapped | self._unbounded | unsettled)[self._group] | original.terminal).all()
        needed = (
            np.ones(len(original.states), bool) if everywhere else (original.start > 0) & (not original.default_start)
        )
        for states, reason in reasons:
            if (states & needed).any():
                message = self._sentence(states & needed, reason)
                raise NoFiniteAnswerError(error("no-finite-answer", message, ("discount",)))

    def _sentence(self, states: Flags, reason: str) -> str:
        return (
            f"At discount 1 the total from {listing(self.original.states.take(states))} has no finite value: {reason}"
        )

    def _reasons(self, unsettled: Flags) -> list[tuple[Flags, str]]:
        original, group, reasons = self.original, self._group, []
        names = original.states
        if self._unbounded.any():
            gain = self._loops.gain[self._free.group]
            rate = f", by {gain.max():.6g} a step" if np.isfinite(gain.max()) else ""
            reason = f"the loop through {listing(names.take(gain == gain.max()))} is better each time round{rate}"
            reasons.append((self._unbounded[group], f"{reason}. {WAYS_OUT}, or change the loop's rewards."))
        if unsettled.any():
            looping = (total(self._even.stays, self._even.model.pair_state, len(unsettled)) > 0) & unsettled
            reason = (
                f"the loop through {listing(names.take(looping[group]))} has rewards that average 0, so its total never"
                " settles, and no ending that is on offer is as good"
            )
            reasons.append((unsettled[group], f"{reason}. {WAYS_OUT}, or change the loop's rewards."))
        if (trapped := self._trapped & ~self._unbounded).any():
            closed = ~Graph.of(self._even.model).reaches(self._even.model.terminal) & trapped
            reason = f"{listing(names.take(closed[group]))} can never reach an ending, and the rewards go on"
            reasons.append((trapped[group], f"{reason}. {WAYS_OUT}, or add a way to a `terminal` state."))
        return reasons


def _loops(model: Model) -> Loops:
    """A loop is taken to cancel exactly if rounding leaves the sign of its gain in doubt."""
    size, pays = len(model.states), model.reward > 0
    none = Loops(np.zeros(size), np.zeros(len(pays), bool), np.zeros(size), np.zeros(len(pays)))
    if not pays.any() or not (pays & ~may_leave(model, Graph.of(model).components().label)).any():
        return none
    label, inside = end_components(model, np.ones(len(pays), bool))
    paying, costing = (np.isin(label, label[model.pair_state[inside & flags]]) for flags in (pays, model.reward < 0))
    gain, mixed = np.where(paying & ~costing, np.inf, 0), inside & spread(paying & costing, model.first_pair)
    if not mixed.any():
        return none._replace(gain=gain)
    solver = AverageSolver(model.select(mixed), 1, Tolerance(CANCELLING * magnitude(model.reward)), Record(trace=False))
    best = solver.certify(*improved(solver, solver.fastest().choice))  # sweeps alone leave the values too rough
    assert best.gains is not None
    doubt = np.minimum(best.bound, best.errors) + (0 if model.reward_error is None else model.reward_error[mixed].max())
    block = Block(Rows.of(model), np.zeros(len(pays)), solver.bellman.rounding())
    advantage, slack = advantages(block, best.values, np.full(size, NOISE * magnitude(best.values)))
    slack += 0 if model.reward_error is None else model.reward_error
    even = mixed & spread(np.abs(best.gains) <= doubt, model.first_pair) & (np.abs(advantage) <= slack)
    return Loops(np.where(best.gains > doubt, best.gains, gain), even, best.values, np.abs(advantage) + slack)


def _potential_error(model: Model, label: Ints, inside: Flags, mismatch: Floats) -> float:
    """The mismatch that adds up on the way to each loop's first state."""
    if not inside.any():
        return 0.0
    onward = np.ones(len(label), bool)
    onward[np.unique(label, return_index=True)[1]] = False
    walk = model.with_reward(-mismatch).select(inside & spread(onward, model.first_pair))
    least = solve_componentwise(walk, 1, Tolerance(None), Record(trace=False), Hint(regular=True))
    return magnitude(least.values) + least.bound
