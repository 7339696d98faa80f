"""Every uncertain parameter drawn at once."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import SpecError
from spec_rl.numerics import Floats
from spec_rl.questions.sensitivity.study import NAMED, Point, Study
from spec_rl.sources.parameters import name_of


class Draws(NamedTuple):
    draws: int
    seed: int
    cannot_be_met: int
    """The draws in which no policy keeps the constraints. The figures are of the others."""
    value: dict[str, float]
    measures: dict[str, dict[str, float]]
    policies: dict[str, dict[str, float]]
    """With the `share_best` of each among them."""
    decision_holds: float
    """The share of the draws in which what is best as written still is."""
    perfect_information: float
    perfect_information_error: float
    is_upper_bound: bool
    """With no named policies to choose among, the one that is best as written stands in for the best on average."""


def joint_draws(study: Study, count: int, seed: int) -> Draws:
    compares, sign = len(study.as_written.policies) > 1, -1 if study.base.minimized else 1
    points = _points(study, count, seed, keeping=study.base.optimized and not compares)
    earned = {name: np.array([one.policies[name] for one in points]) for name in study.as_written.policies}
    policies = {name: _range(values) for name, values in earned.items()}
    losses = np.array([one.kept_loss for one in points])
    if compares:
        table = sign * np.array(list(earned.values()))
        losses = np.fmax.reduce(table) - table[np.argmax(np.nan_to_num(table.mean(axis=1), nan=-np.inf))]
        for name in policies:
            tied = (one.best.get(NAMED, []) for one in points)
            policies[name]["share_best"] = float(np.mean([1 / len(best) if name in best else 0 for best in tied]))
    worth = _range(losses * (math.nan if study.constrained else 1))  # a policy need not keep another draw's bounds
    return Draws(
        count,
        seed,
        count - len(points),
        _range(np.array([one.value for one in points])),
        {name: _range(np.array([one.measures[name] for one in points])) for name in study.as_written.measures},
        policies,
        float(np.mean([not study.as_written.differs(one) for one in points])) if study.as_written.best else math.nan,
        worth["mean"],
        worth["error"],
        not compares,
    )


def _points(study: Study, count: int, seed: int, keeping: bool) -> list[Point]:
    """A Latin hypercube: each parameter's draws cover its range evenly. Dropping one would bias the rest."""
    random, points = np.random.default_rng(seed), []
    columns = {
        path: one.quantile((random.permutation(count) + random.uniform(1e-9, 1, count)) / count).tolist()
        for path, one in study.uncertain.items()
    }
    draws = [dict(zip(columns, values)) for values in zip(*columns.values())]
    for values, point in zip(draws, study.run(draws, "draws", keeping)):
        if isinstance(point, Point):
            points.append(point)
        elif point.code != "cannot-be-met" or (values is draws[-1] and not points):
            drawn = ", ".join(f"{name_of(path)} = {value:.6g}" for path, value in values.items())
            advice = "Give [uncertainty] draws that the spec allows, such as `beta` for a chance."
            raise SpecError(replace(point, message=f"{point.message} (in the draw with {drawn}) {advice}"))
    return points


def _range(values: Floats) -> dict[str, float]:
    if not np.isfinite(values).all():
        return dict.fromkeys(("mean", "error", "sd", "low", "high"), math.nan)
    (low, high), sd = np.percentile(values, [2.5, 97.5]).tolist(), values.std(ddof=1) if len(values) > 1 else math.nan
    return {
        "mean": float(values.mean()),
        "error": float(sd / math.sqrt(len(values))),
        "sd": float(sd),
        "low": low,
        "high": high,
    }
