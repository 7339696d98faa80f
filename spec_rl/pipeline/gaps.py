"""Taking out of a result whatever rests on a state where the model is not defined."""

from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import listing
from spec_rl.problem import Model, Problem, Result, Stages
from spec_rl.problem.arrays import spread
from spec_rl.problem.findings import Baseline


def without_gaps(problem: Problem, result: Result) -> Result:
    """An algorithm sees a gap as a state that earns nothing, and the start is too far from one for that to matter."""
    model, horizon = problem.source, problem.horizon
    if not isinstance(model, Model) or model.gaps is None or horizon is None or result.stages is None:
        return result
    unknown, (values, choice) = model.gaps.unknown(horizon), result.stages
    first = unknown[0]
    if baseline := result.finding(Baseline):
        result = result.with_findings(replace(baseline, values=np.where(first, np.nan, baseline.values)))
    if result.trace:
        # A trace counts its stages from the last decision.
        states = model.states.find_all(str(line.facts.get("state")) for line in result.trace)
        lines = [
            line
            for line, state in zip(result.trace, states)
            if state < 0 or not unknown[-line.facts.get("stage", horizon) % horizon, state]
        ]
        result = replace(result, trace=lines)
    return replace(
        result,
        values=np.where(first, np.nan, result.values),
        q=None if result.q is None else np.where(spread(first, model.first_pair), np.nan, result.q),
        choice=None if result.choice is None else np.where(first, -1, result.choice),
        intervals=None if result.intervals is None else np.where(first[:, None], np.nan, result.intervals),
        stages=Stages(np.where(unknown, np.nan, values), None if choice is None else np.where(unknown, -1, choice)),
    ).with_note(
        f"The rules do not cover a decision in {listing(model.states.take(model.gaps.distance == 0))}, and none is made"
        " there from the start. Values that would need one are left unknown."
    )
