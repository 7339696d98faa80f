"""Figures and sentences that the text output and the report share."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import plural
from spec_rl.problem import Baseline, Result
from spec_rl.problem.arrays import magnitude
from spec_rl.run.sweeps import SweepRow, labels

UNKNOWN = "unknown"
DIGITS = 6


class Table(NamedTuple):
    """Columns of text by their headings, and which of them hold numbers."""

    columns: Sequence[tuple[str, Sequence[str]]]
    numeric: Iterable[str] = ()


def figure(value: float | None, digits: int = DIGITS) -> str:
    return figures([math.nan if value is None else value], digits)[0]


def figures(values: Iterable[float], digits: int = DIGITS) -> list[str]:
    """With the same number of decimals, and no more than the values need."""
    numbers = np.array(list(values), float)
    known = numbers[np.isfinite(numbers)]
    largest = magnitude(known)
    style = f".{digits}g"
    if not largest or 1e-4 <= largest < 1e12:
        most = max(digits - 1 - math.floor(math.log10(largest or 1)), 0)
        style = f"z.{next(places for places in range(most + 1) if (known.round(places) == known.round(most)).all())}f"
    return [
        UNKNOWN if math.isnan(value) else "unbounded" if math.isinf(value) else format(value, style)
        for value in numbers.tolist()
    ]


def interval(ends: Sequence[float] | None) -> str:
    return "-" if ends is None or math.isnan(ends[0]) else " to ".join(figures(ends, 4))


def confidence(result: Result) -> str:
    return f"{100 * result.options.get('confidence', 0.95):g}% interval"


def value_word(result: Result) -> str:
    return "relative value" if result.gain is not None else "cost" if result.minimized else "value"


def states_table(result: Result, most: int) -> Table:
    shown = range(min(len(result.values), most))
    columns = [("state", result.states[:most].text), (value_word(result), figures(result.values[:most]))]
    if result.intervals is not None:
        columns.append((confidence(result), [interval(result.intervals[state]) for state in shown]))
    if result.baseline is not None:
        columns.append(("baseline", figures(result.baseline.values[:most])))
    if result.visits is not None and result.grade is None:
        columns.append(("visits", [f"{count:,}" for count in result.visits[:most]]))
    if result.choice is not None and result.choices.has_choices:
        columns.append(("best action" if result.optimized else "action", [_decision(result, state) for state in shown]))
    return Table(columns, (value_word(result), "baseline", "visits"))


def _decision(result: Result, state: int) -> str:
    assert result.choice is not None
    if (pair := int(result.choice[state])) < 0:
        return UNKNOWN if np.isnan(result.values[state]) else "(terminal)"
    tied = [
        other
        for other in result.choices.pairs_of(state)
        if other != pair and result.best is not None and result.best[other]
    ]
    names = [
        result.choices.action_of(one) + ("" if result.counts is None else f" (seen {result.counts[one]:,}x)")
        for one in [pair, *tied[:3]]
    ]
    return " or ".join(names) + (f" or {len(tied) - 3:,} more" if len(tied) > 3 else "")


def findings(result: Result) -> list[str]:
    """The headline figures, and last of all how far to trust them."""
    if result.gain is not None:
        lines = [f"Long-run {'cost' if result.minimized else 'reward'} per step: {figure(result.gain)}."]
    else:
        within = interval(result.start_interval)
        lines = [
            f"Start {value_word(result)}: {figure(result.start_value)}"
            + (f" ({confidence(result)} {within})." if within != "-" else ".")
        ]
    if result.stages:
        lines.append(f"Values and actions are those of the first of {plural(len(result.stages.values), 'decision')}.")
    if result.baseline:
        lines.append(f"The spec's policy {earnings(result.baseline, result)}.")
    if evidence := result.off_policy:
        within = interval(evidence.difference_interval)
        lines += [
            f"The logged policy's is {figure(evidence.logged_value)}, so the difference is"
            f" {figure(evidence.difference, 4)}"
            + (f" ({confidence(result)} {within})." if within != "-" else ", with no interval."),
            f"Effective sample size {evidence.effective_sample_size:,.0f};"
            f" {evidence.untried_share:.1%} of the policy was never"
            f" tried; the counted model says {figure(evidence.model_estimate)}.",
        ]
    return [*lines, trust(result)]


def earnings(policy: Baseline, best: Result) -> str:
    if math.isinf(policy.loss):
        return "may never end, so it has no finite value"
    earned, optimum = (policy.start_value, best.start_value) if policy.gain is None else (policy.gain, best.gain)
    share = f" ({policy.loss / abs(optimum):.1%})" if optimum and policy.loss > 0 else ""
    where = "from the start" if policy.gain is None else "a step"
    return (
        f"{'costs' if best.minimized else 'earns'} {figure(earned)} {where}, and so loses"
        f" {figure(policy.loss, 4)}{share}"
    )


def trust(result: Result) -> str:
    if result.grade:
        error, loss, _ = result.grade
        losing = (
            ""
            if math.isnan(loss)
            else ", and the policy may never end"
            if math.isinf(loss)
            else f", and the policy loses {figure(loss, 3)}"
        )
        off = f"values are off by up to {figure(error, 3)}" if error else "the values are right"
        return f"Sampled{f' ({result.work})' if result.work else ''}. Against the exact answer, {off}{losing}."
    if result.error_bound is not None:
        return (
            f"Proven: {'every value' if result.gain is None else 'that average'} is within"
            f" {max(result.error_bound, 1e-300):.1e} of the truth."
        )
    if result.log is None:
        return "No error bound is known for this answer."
    episodes = plural(result.log["episodes"], "episode")
    if result.intervals is None:
        return (
            f"Counted from {episodes}, with no error bound:"
            " it is only as good as the counts, and takes the state to be Markov."
        )
    return f"Estimated from {episodes}" + (
        "; cut ones are completed by taking the state to be Markov."
        if result.log["truncated"]
        else "; the intervals show the sampling error."
    )


def log_lines(result: Result) -> list[str]:
    if not (log := result.log) or result.grade:
        return []
    lines = [
        f"Log: {plural(log['steps'], 'step')};"
        f" {log['terminated']:,} terminated and {plural(log['truncated'], 'cut episode')}."
    ]
    if log["columns"]:
        named = {role: names if isinstance(names, str) else " + ".join(names) for role, names in log["columns"].items()}
        lines.append(
            f"Columns: {', '.join(role if role == name else f'{role} = {name}' for role, name in named.items())}."
        )
    return lines


def comparison_table(results: Sequence[Result]) -> Table:
    """One row for each algorithm, without the columns that none of them has."""
    rows = [
        {
            "algorithm": label,
            **(
                {f"start {value_word(one)}": figure(one.start_value)}
                if one.gain is None
                else {"gain": figure(one.gain)}
            ),
            "interval": interval(one.start_interval),
            "value error": figure(one.grade.value_error, 3)
            if one.grade
            else "-"
            if one.error_bound is None
            else f"< {one.error_bound:.0e}",
            "policy loss": figure(one.grade.policy_loss, 3) if one.grade and one.optimized else "-",
            "episode's reward while learning": figure(one.curve.mean_reward, 4) if one.curve else "-",
            "work": one.work or "-",
        }
        for label, one in zip(labels(results), results)
    ]
    columns = [
        (heading, [row[heading] for row in rows]) for heading in rows[0] if any(row[heading] != "-" for row in rows)
    ]
    return Table(columns, [heading for heading in rows[0] if heading not in ("algorithm", "interval", "work")])


def sweep_table(rows: Sequence[SweepRow], first: Result) -> Table:
    heading = "gain" if first.gain is not None else f"start {value_word(first)}"
    columns = (
        [("algorithm", [row.algorithm for row in rows])]
        if len({row.algorithm for row in rows}) > 1 or not rows[0].point
        else []
    )
    columns += [(key, [str(row.point[key]) for row in rows]) for key in rows[0].point]
    columns.append((heading, figures(row.figures.mean() for row in rows)))
    if any(len(row.figures) > 1 for row in rows):
        columns.append(
            ("over seeds", [f"{interval((row.figures.min(), row.figures.max()))} ({len(row.figures)})" for row in rows])
        )
    if not all(np.isnan(row.losses).all() for row in rows):
        columns.append(
            ("policy loss" if first.grade else "baseline's loss", figures((row.losses.mean() for row in rows), 4))
        )
    if any(row.changed is not None for row in rows):
        columns.append(("decisions that change", list(map(_changes, rows))))
    return Table(columns, [heading, "policy loss", "baseline's loss"])


def _changes(row: SweepRow) -> str:
    named = "; ".join(f"{state}: {old} -> {new}" for state, old, new in row.changes)
    return named + (
        f"; {row.changed - len(row.changes):,} more" if row.changed and row.changed > len(row.changes) else ""
    )
