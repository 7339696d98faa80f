"""The sentences that the text output and the report share."""

import math

import numpy as np

from spec_rl.diagnostics import plural
from spec_rl.figures import DIGITS, figure, figures, supported
from spec_rl.pipeline.solution import Solution
from spec_rl.problem.arrays import magnitude
from spec_rl.problem.findings import Unfinished


def confidence(result: Solution) -> str:
    return result.context.interval_word


def value_word(result: Solution) -> str:
    return result.optimality.value_word(result.minimized)


def headline(result: Solution) -> str:
    """The name of the one figure that sums a result up."""
    return result.optimality.headline_word(result.minimized)


def findings(result: Solution) -> list[str]:
    """The headline figure, what else was found, and last of all how far to trust it."""
    context, held_out = result.context, result.off_policy and result.off_policy.basis == "held-out"
    lines = [
        f"{result.optimality.lead(result.minimized)}: {figure(result.shown_headline)}"
        + context.within(result.start_interval)
        + (", the mean over all states that act" if result.default_start else "")
        + (", on episodes that did not choose the policy." if held_out else ".")
    ]
    if result.gains is not None:
        ends = supported(np.array([result.gains.min(), result.gains.max()]), result.error_bound or 0)
        lines.append(f"That average depends on the state: it runs from {' to '.join(figures(ends))}.")
        lines += ["An action that would worsen it is never best, whatever its Q."] * (
            result.optimized and result.choices.has_choices
        )
    if result.horizon:
        lines.append(f"Values and actions are those of the first of {plural(result.horizon, 'decision')}.")
    lines += [line for finding in result.findings for line in finding.summary(context)]
    on_points = ["That is for the model on its points. To see how much they matter, solve it with more."]
    return lines if result.grade else [*lines, _trust(result), *on_points * result.discretised]


def log_lines(result: Solution) -> list[str]:
    return list(result.log.heading()) if result.log and not result.grade else []


def _trust(result: Solution) -> str:
    if result.finding(Unfinished):
        bound, subject = result.error_bound, "values are" if result.gain is None else "the gain is"
        off = (
            "Not every value is finite, so there is no telling how far off it is"
            if bound is None
            else f"Against the exact answer, {subject} off by up to {figure(bound, 3)}"
        )
        return f"Unfinished: stopped after {result.work}. {off}."
    if result.error_bound is not None:
        if result.has_a_binding_bound:
            return f"Proven: no policy that keeps the bounds does better by more than {result.error_bound:.1e}."
        bounded = "every known value" if np.isnan(result.values).any() else result.optimality.bounded
        return f"Proven: {bounded} is within {max(_shown_bound(result, result.error_bound), 1e-300):.1e} of the truth."
    if result.log is None:
        return "No error bound is known for this answer."
    episodes = plural(result.log.episodes, "episode")
    if result.intervals is not None or result.off_policy is not None:
        return f"Estimated from {episodes}{'; the intervals show the sampling error' if result.start_interval else ''}."
    flattery = ", and flatters the policy that they chose" if result.optimized and result.choices.has_choices else ""
    return f"Counted from {episodes}, with no error bound: it is only as good as the counts{flattery}."


def _shown_bound(result: Solution, bound: float) -> float:
    """Leaving out the digits in doubt moves a figure, which counts where it can be seen."""
    figures = np.append(result.values, result.headline)
    if not bound > 10.0**-DIGITS * magnitude(figures):
        return bound
    moved = bound + magnitude(figures - np.append(result.shown_values, result.shown_headline))
    step: float = 10 ** (math.floor(math.log10(moved)) - 1)
    return math.ceil(moved / step - 1e-9) * step  # up, to two digits
