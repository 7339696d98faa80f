"""A measure is one more reward under a fixed policy: exact on a model, and estimated on a log."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error, plural, quoted, warning
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.problem import Average, Problem, Result
from spec_rl.problem.arrays import Floats, ratio
from spec_rl.problem.findings import Notes
from spec_rl.problem.findings.questions import Measures
from spec_rl.problem.questions import Measure

Estimator = Callable[[Problem], Result]
"""What one policy earns on a log, whatever its rewards."""


class Measurer:
    def __init__(
        self, problem: Problem, measures: Mapping[str, Measure], whose: str | None = None, bounded: Collection[str] = ()
    ) -> None:
        """`whose` names a policy that is only compared, so that its faults need not stop the others."""
        self.problem, self.measures, self.whose, self.faults = problem, measures, whose, list[Diagnostic]()
        self._bounded = bounded
        self._kinds = {name: _kind(problem, measure) for name, measure in measures.items()}

    def on_model(self, fixed: FixedPolicy) -> Measures:
        found = Measures(kinds=self._kinds)
        for name, (parts, discount) in self.measures.items():
            top, *under = (fixed.totals(part, discount) for part in parts)
            start, bound, by_state = top.start, top.error, top.by_state
            for bottom in under:
                start = self._divided(name, top.start, bottom.start, bottom.error)
                bound = (top.error + abs(start) * bottom.error) / ((abs(bottom.start) - bottom.error) or math.nan)
                by_state = ratio(by_state, bottom.by_state * (np.abs(bottom.by_state) > bottom.error))
            if any(math.isnan(one.start) for one in (top, *under)):
                advice = "has no finite total from the start. Give it a `discount` below 1, or state a `start`."
                self._doubt("no-finite-value", name, advice)
            found.start[name], found.errors[name] = start, bound
            if self.whose is None:
                found.by_state[name] = by_state
        return found

    def on_log(self, estimator: Estimator) -> Measures:
        start, intervals = {}, {}
        for name, (parts, discount) in self.measures.items():
            top, *under = (self._estimate(estimator, part.mean, discount) for part in parts)
            start[name], basis = _headline(top), top
            intervals[name] = top.start_interval
            for bottom in under:
                start[name] = share = self._divided(name, _headline(top), _headline(bottom), 0)
                intervals[name], above, below = None, parts[0].mean, parts[1].mean
                if not math.isnan(share):
                    basis = self._estimate(estimator, above - share * below, discount)
                    intervals[name] = _ratio_interval(
                        share, basis, bottom, bool(((above >= 0) & (above <= below)).all())
                    )
            if intervals[name] is None:
                self._explain(name, basis, math.isnan(start[name]))
        return Measures(start, intervals=intervals, kinds=self._kinds)

    def _estimate(self, estimator: Estimator, amounts: Floats, discount: float | None) -> Result:
        problem = replace(
            self.problem, source=replace(self.problem.log, reward=amounts), objective="maximize", trace=False
        )
        try:
            return estimator(problem if discount is None else replace(problem, discount=discount, criterion="total"))
        except SpecError as failure:
            if failure.diagnostics[0].code != "no-finite-answer":
                raise
            return Result(np.zeros(0), start_value=math.nan).with_note(failure.diagnostics[0].message)

    def _divided(self, name: str, top: float, bottom: float, doubt: float) -> float:
        if not abs(bottom) <= doubt:
            return top / bottom
        advice = "divides by a total of 0, since the second formula of its `ratio` never counts from the start."
        if self.whose is None and name in self._bounded:
            message = f"The best way to keep this bound is one under which {quoted(name)} is 0 / 0."
            advice = "Make the second formula of its `ratio` a measure too, and give that a floor."
            raise SpecError(error("undefined-value", f"{message} {advice}", ("constraints", name)))
        self._doubt("undefined-value", name, advice)
        return math.nan

    def _explain(self, name: str, basis: Result, unknown: bool) -> None:
        reasons = [one.message for one in basis.diagnostics if one.code in ("not-markov", "no-interval")]
        reasons += (basis.finding(Notes) or Notes([])).sentences[:1]
        if unknown:
            self._doubt("unknown-values", name, "is not determined by the episodes: too much was never observed.")
        elif reasons and "never differ" not in reasons[0]:
            self._doubt("no-interval", name, f"has no interval. {reasons[0]}")

    def _doubt(self, code: str, name: str, complaint: str) -> None:
        under = "" if self.whose is None else f"Under {quoted(self.whose)}, "
        self.faults.append(warning(code, f"{under}{quoted(name)} {complaint}", ("measures", name)))


def _headline(result: Result) -> float:
    """A measure with its own discount has a start value under any criterion."""
    figure = result.start_value if result.gain is None else result.gain
    return math.nan if figure is None else figure


def _ratio_interval(share: float, excess: Result, bottom: Result, is_share: bool) -> tuple[float, float] | None:
    """The true ratio is the one at which the total of `a - ratio * b` is 0 (Fieller, 1954)."""
    if excess.start_interval is None:
        return None
    size = _headline(bottom)
    least, most = bottom.start_interval or (size, size)
    if (certainty := 1 - ((most - least) / 2 / size) ** 2) <= 0:
        return None
    ends = share + (np.array(excess.start_interval) - _headline(excess)) / size / math.sqrt(certainty)
    low, high = sorted((ends.clip(0, 1) if is_share else ends).tolist())
    return low, high


def _kind(problem: Problem, measure: Measure) -> str:
    discount = problem.discount if measure.discount is None else measure.discount
    if isinstance(problem.optimality, Average) and measure.discount is None:
        return "a ratio of long-run averages" if len(measure.parts) > 1 else "a step in the long run"
    how = "" if discount == 1 else f" discounted by {discount:.6g}"
    over = "" if problem.horizon is None else f" over {plural(problem.horizon, 'decision')}"
    return f"{'a ratio of totals' if len(measure.parts) > 1 else 'in total'}{over}{how and ','}{how}"
