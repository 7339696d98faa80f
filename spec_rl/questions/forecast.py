"""What will happen: how it ends, how long it takes, and where the time goes. Nothing is discounted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error, listing, warning
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.exact.occupancy import fate_of, shares_by_stage
from spec_rl.numerics import MOST_UNKNOWN, Flags, Floats, follow, ratio, spread
from spec_rl.problem import Average, Names
from spec_rl.problem.naming import plain
from spec_rl.questions.answer import Answer
from spec_rl.questions.subject import Subject


class Outlook(NamedTuple):
    arrivals: Floats
    """The chance of ending in each state."""
    never_ends: Floats
    """Or of still going on when the horizon runs out."""
    steps: Floats
    visits: Floats
    shares: Floats
    """A row for each stage, and one after the last; or a single row, for the long run."""


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Answer):
    states: Names
    ends: Flags
    outlook: Outlook
    bounds: tuple[Outlook, Outlook] | None
    """On a log: the low and the high end of each figure's interval."""
    per_step: dict[str, Any] | None
    """The `reward` and the `measures` of a step in the long run, given that it never ends."""

    @property
    def occupancy_is(self) -> Literal["visits", "share", "share by stage"]:
        if len(self.outlook.shares) > 1:
            return "share by stage"
        ends = self.outlook.arrivals.any() and not isinstance(self.setting.optimality, Average)
        return "visits" if ends else "share"

    @property
    def endings(self) -> dict[str, float]:
        return self._named["endings"]  # type: ignore[no-any-return]

    @property
    def never_ends(self) -> float:
        return float(self.outlook.never_ends)

    @property
    def steps(self) -> float:
        return float(self.outlook.steps)

    @property
    def occupancy(self) -> Any:
        """By state; under a horizon, a list of those by stage."""
        return self._named["occupancy"]

    @cached_property
    def _named(self) -> dict[str, Any]:
        return self._by_name(lambda field: getattr(self.outlook, field))

    def fields(self) -> dict[str, Any]:
        intervals = None
        if bounds := self.bounds:
            intervals = self._by_name(lambda field: np.stack([getattr(one, field) for one in bounds], axis=-1))
        return {
            **self._named,
            "occupancy_is": self.occupancy_is,
            "per_step": plain(self.per_step),
            "intervals": intervals,
        }

    def _by_name(self, figures: Callable[[str], Floats]) -> dict[str, Any]:
        def named(table: Floats, which: Flags | slice = slice(None)) -> dict[str, Any]:
            entries = plain(table[which])
            known = entries if table.ndim == 1 else [None if None in ends else ends for ends in entries]
            return dict(zip(self.states.take(which) if isinstance(which, np.ndarray) else self.states, known))

        shares, kind = figures("shares"), self.occupancy_is
        scalars = {field: plain(figures(field)) for field in ("never_ends", "steps")}
        data = {field: None if isinstance(one, list) and None in one else one for field, one in scalars.items()}
        data = {"endings": named(figures("arrivals"), self.ends), **data, "final": None, "long_run": None}
        if kind == "share by stage":
            return data | {"occupancy": list(map(named, shares[:-1])), "final": named(shares[-1])}
        long_run = named(shares[0], ~self.ends) if self.never_ends else None
        return data | {
            "occupancy": named(figures("visits"), ~self.ends) if kind == "visits" else long_run,
            "long_run": long_run,
        }


def forecast(subject: Subject) -> Forecast:
    subject.require_a_policy_at_the_start()
    model, fixed, found, bounds = subject.problem.model, subject.fixed, list[Diagnostic](), None
    outlook = outlook_of(fixed)
    ends = (outlook.arrivals > 0) | _stops(fixed)
    if subject.counted:
        from spec_rl.questions.resampling import forecast_bounds

        outlook, found = _within_the_data(subject, outlook)
        bounds, found = (None, found) if found else forecast_bounds(subject, outlook, outlook_of)
        ends &= ~subject.counted.unknown & (
            (outlook.arrivals > 0) | (np.arange(len(ends)) < len(subject.spec.log.states))
        )
        if len(ends) > len(subject.spec.log.states) and not ends[-1]:  # the counted model's own ending is not needed
            outlook, bounds = _without_last(outlook), bounds and (_without_last(bounds[0]), _without_last(bounds[1]))
            ends = ends[:-1]
    per_step = _per_step(subject, outlook) if outlook.never_ends and subject.spec.horizon is None else None
    states = model.states if len(ends) == len(model.states) else model.states[: len(ends)]
    return Forecast(subject.setting, subject.diagnostics(*found), states, ends, outlook, bounds, per_step)


def outlook_of(fixed: FixedPolicy) -> Outlook:
    if fixed.problem.horizon is not None:
        return _within_the_horizon(fixed)
    followed, goals = follow(*fixed.narrowed), _stops(fixed) & fixed.problem.model.goals
    followed = followed.select(spread(~goals, followed.first_pair)) if goals.any() else followed
    visits, share = fate_of(followed)
    ends = followed.terminal
    arrivals, visits = np.where(ends, visits, 0), np.where(ends, 0, visits)
    return Outlook(arrivals, np.minimum(share.sum(), 1), visits.sum(), visits, share[None])


def _within_the_horizon(fixed: FixedPolicy) -> Outlook:
    model, shares = fixed.problem.model, shares_by_stage(fixed)
    ended = np.broadcast_to(fixed.narrowed[0].terminal if not model.staged else model.terminal, shares.shape).copy()
    if staged := model.staged:
        ended[:-1] = staged.by_stage(staged.model.terminal, True)
    else:
        ended[-1] = _stops(fixed)
    arrived = np.cumsum(shares * ended, axis=0)
    shares *= ~ended
    visits = shares[:-1].sum(axis=0)
    return Outlook(arrived[-1], np.minimum(shares[-1].sum(), 1), visits.sum(), visits, shares + arrived)


def _stops(fixed: FixedPolicy) -> Flags:
    """A goal ends an episode, unless it is the long run or a number of decisions that is asked about."""
    problem, model = fixed.problem, fixed.problem.model
    stops = model.terminal if model.gaps is None else model.terminal & (model.gaps.distance != 0)
    return stops if problem.horizon or isinstance(problem.optimality, Average) else stops | model.goals


def _within_the_data(subject: Subject, outlook: Outlook) -> tuple[Outlook, list[Diagnostic]]:
    """What passes through a state or an action with no data is not known, and is no ending."""
    counted, policy = subject.counted, subject.policy
    assert counted is not None and policy is not None
    untried = counted.tried(policy)[1]
    doubtful = untried > 0
    exposure = np.minimum((outlook.arrivals + outlook.visits)[doubtful] * untried[doubtful], 1)
    if not exposure.any():
        return outlook, []
    where = listing(counted.model.states.take(np.flatnonzero(doubtful)[exposure > 0]))
    lacking = f"{min(exposure.sum(), 1):.2%} of the episodes come to a decision that the log never shows, in {where}."
    if exposure.sum() > MOST_UNKNOWN:
        raise SpecError(error("unknown-values", f"{lacking} Record more, or merge rare states.", ("log",)))
    arrivals = outlook.arrivals * (untried < 1)
    doubt = warning(
        "unknown-values", f"{lacking} The figures leave out what follows, so they have no interval.", ("log",)
    )
    return outlook._replace(arrivals=arrivals), [doubt]


def _without_last(outlook: Outlook) -> Outlook:
    return outlook._replace(arrivals=outlook.arrivals[:-1], visits=outlook.visits[:-1], shares=outlook.shares[:, :-1])


def _per_step(subject: Subject, outlook: Outlook) -> dict[str, Any]:
    fixed, (model, policy) = subject.fixed, subject.fixed.narrowed
    weight = outlook.shares[0, model.pair_state] * policy.probability / outlook.never_ends

    def mean(*amounts: Floats) -> float:
        above, below, *_ = *(np.einsum("i,i", weight, one[fixed.pairs]) for one in amounts), np.ones(())
        return float(ratio(above, below))

    measures = {name: mean(*(part.mean for part in one.parts)) for name, one in subject.questions.measures.items()}
    return {"reward": mean(subject.problem.model.reward), "measures": measures}
