"""The tables that the text output and the report share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spec_rl.figures import UNKNOWN, figure, figures, interval, supported
from spec_rl.output.wording import confidence, headline, value_word
from spec_rl.pipeline.solution import Solution, labels
from spec_rl.pipeline.sweeps import SweepRow
from spec_rl.problem.arrays import Ints
from spec_rl.problem.findings import Unfinished
from spec_rl.problem.findings.questions import Constrained, Policies
from spec_rl.problem.naming import mixed_actions

SWEEP_ROWS = 200
MATRIX_ACTIONS = 10


class Table(NamedTuple):
    """Columns of text by their headings, and which of them hold numbers."""

    columns: Sequence[tuple[str, Sequence[str]]]
    numeric: Iterable[str] = ()
    note: str = ""
    """What is left out, and how to get it."""


Block = list[str] | Table
"""Lines that belong together, or a table."""


def states_table(result: Solution, most: int) -> Table:
    shown = range(min(len(result.values), most))
    columns = [("state", result.states[:most].text), (value_word(result), figures(result.shown_values[:most]))]
    if result.gains is not None:
        columns.insert(1, ("gain", figures(result.shown(result.gains[:most], slice(most)))))
    if result.intervals is not None:
        columns.append((confidence(result), [interval(result.intervals[state]) for state in shown]))
    if result.baseline is not None and result.gains is None:
        columns.append(("baseline", figures(result.baseline.values[:most])))
    if result.visits is not None and result.grade is None:
        columns.append(("visits", [f"{count:,}" for count in result.visits[:most]]))
    if result.choice is not None and result.choices.has_choices:
        columns.append(("best action" if result.optimized else "action", [_decision(result, state) for state in shown]))
    return Table(columns, (value_word(result), "gain", "baseline", "visits"))


def _decision(result: Solution, state: int) -> str:
    assert result.choice is not None
    if (pair := int(result.choice[state])) < 0:
        return UNKNOWN if np.isnan(result.values[state]) else "(terminal)"
    constrained = result.finding(Constrained)
    if constrained and constrained.policy.probability[pair] < 1:
        return mixed_actions(result.choices, constrained.policy.probability, state)
    counts = result.log.action_counts if result.log else None
    tied = [
        other
        for other in result.choices.pairs_of(state)
        if other != pair and result.best is not None and result.best[other]
    ]
    names = [
        result.choices.action_of(one) + ("" if counts is None else f" (seen {counts[one]:,}x)")
        for one in [pair, *tied[:3]]
    ]
    return " or ".join(names) + (f" or {len(tied) - 3:,} more" if len(tied) > 3 else "")


def q_tables(result: Solution, best_mark: str = "") -> list[Table]:
    """States down and actions across, with a dash where an action is not available."""
    choices, percent = result.choices, result.q_percent
    if result.q is None or len(choices.actions) > MATRIX_ACTIONS:
        return []
    exact = result.gain is not None or result.finding(Unfinished)
    entries = {"Q": result.q if exact else supported(result.q, result.error_bound or 0)}
    marks = np.where(False if result.best is None else result.best, best_mark, "").astype(object)
    acting, tables = np.diff(choices.first_pair) > 0, []
    for title, amounts in (entries if percent is None else entries | {"Q %": percent.round(1)}).items():
        cells = np.full((len(choices.actions), len(choices.states)), "-", object)
        cells[choices.pair_action, choices.pair_state] = marks + np.array(figures(amounts, 5), object)
        columns = [(action, list(one[acting])) for action, one in zip(choices.actions, cells) if (one != "-").any()]
        tables.append(Table([(title, choices.states.take(acting).text), *columns], choices.actions))
    return tables


def comparison_table(results: Sequence[Solution]) -> Table:
    """One row for each algorithm, without the columns that none of them has."""
    rows = [{"algorithm": label, **_marks(result)} for label, result in zip(labels(results), results)]
    headings = [heading for heading in rows[0] if any(row[heading] != "-" for row in rows)]
    columns = [(heading, [row[heading] for row in rows]) for heading in headings]
    return Table(columns, set(headings) - {"algorithm", "interval", "work"})


def _marks(result: Solution) -> dict[str, str]:
    grade, curve = result.grade, result.curve
    bound = "-" if result.error_bound is None else f"< {result.error_bound:.1e}"
    if result.error_bound is not None and result.finding(Unfinished):
        bound = figure(result.error_bound, 3)
    return {
        headline(result): figure(result.shown_headline),
        "interval": interval(result.start_interval),
        "value error": figure(grade.value_error, 3) if grade else bound,
        "policy loss": figure(grade.policy_loss, 3) if grade and result.optimized else "-",
        f"episode's {'cost' if result.minimized else 'reward'} while learning": figure(curve.mean_reward, 4)
        if curve
        else "-",
        "work": result.work or "-",
    }


def curve_tables(named: Sequence[tuple[str, Solution]]) -> Iterator[Table]:
    """For curves that are means over runs: each figure that varies, at episodes 1, 2, 5, 10 and so on."""
    curves = [(name, one.curve.by_episode()) for name, one in named if one.curve and one.curve.runs > 1]
    last = max((int(curve["episode"][-1]) for _, curve in curves), default=0)
    marks = [mark for power in range(13) for digit in (1, 2, 5) if (mark := digit * 10**power) < last] + [last]
    titles = {"reward": "cost" if named[0][1].minimized else "reward", "steps": "steps", "rms_error": "RMS error"}
    for field, title in titles.items():
        rows = np.array(
            [np.append(curve[field], np.nan)[np.searchsorted(curve["episode"], marks)] for _, curve in curves]
        )
        if curves and np.ptp(rows, axis=0 if len(curves) > 1 else 1).any():
            cells = np.reshape(figures(rows.ravel(), 4), rows.shape)
            columns = {f"{mark:,}": column.tolist() for mark, column in zip(marks, cells.T)}
            yield Table([(f"{title} at episode", [name for name, _ in curves]), *columns.items()], columns)


def policies_table(result: Solution, compared: Policies) -> Table:
    """The named policies, below the one that they are compared with."""
    rows, context = [compared.reference, *compared.named.values()], result.context
    word = result.optimality.lead(result.minimized).lower()
    numbers = [(word, figures(row.shown for row in rows)), ("loss", figures((row.loss for row in rows), 4))]
    columns = [("policy", [f"({compared.reference_is})", *compared.named]), *numbers]
    if result.log and not result.grade:
        differences = [row.against_logged.difference_interval if row.against_logged else None for row in rows]
        columns.insert(2, (confidence(result), [interval(row.interval) for row in rows]))
        columns.append(("less the logged", list(map(interval, differences))))
        columns.append(("verdict", [row.verdict(context) or "-" for row in rows]))
    for name in rows[-1].measures.start:
        numbers.append((name, figures(row.measures.shown(name) for row in rows)))
        columns.append(numbers[-1])
        if rows[-1].measures.intervals:
            columns.append((confidence(result), [interval((row.measures.intervals or {}).get(name)) for row in rows]))
    if rows[-1].meets_constraints is not None:
        columns.append(("constraints", ["met" if row.meets_constraints else "broken" for row in rows]))
    return Table(columns, dict(numbers))


def sweep_table(points: Sequence[SweepRow], first: Solution) -> Table:
    rows, note = _telling(points)
    columns = [(key, [str(row.point[key]) for row in rows]) for key in rows[0].point]
    if len({row.algorithm for row in rows}) > 1 or not columns:
        columns.insert(0, ("algorithm", [row.algorithm for row in rows]))
    columns.append((headline(first), figures(row.figures.mean() for row in rows)))
    if any(len(row.figures) > 1 for row in rows):
        spans = [f"{interval((row.figures.min(), row.figures.max()))} ({len(row.figures)})" for row in rows]
        columns.append(("over seeds", spans))
    loss = "baseline's loss" if first.baseline and not first.grade else "policy loss"
    if not all(np.isnan(row.losses).all() for row in rows):
        losses = figures((row.losses.mean() for row in rows), 4)
        columns.append((loss, [text.replace(UNKNOWN, "-") for text in losses]))
    beside = [
        (
            name if kind != "policy" else f"{headline(first)} of {name}",
            figures(row.beside.get((kind, name), np.nan) for row in rows),
        )
        for kind, name in dict.fromkeys(key for row in rows for key in row.beside)
    ]
    columns += beside
    if any(row.changed is not None for row in rows):
        columns.append(("changed since the row above", list(map(_changes, rows))))
    return Table(columns, (headline(first), loss, *dict(beside)), note)


def _telling(rows: Sequence[SweepRow]) -> tuple[Sequence[SweepRow], str]:
    """Of too many rows: the ends, both sides of each change, and evenly spaced others."""
    if len(rows) <= SWEEP_ROWS:
        return rows, ""
    changed = np.flatnonzero([bool(row.changed) for row in rows])
    shown = changed[evenly_spaced(len(changed), SWEEP_ROWS // 2 - 1)]
    kept = np.union1d(evenly_spaced(len(rows), min(SWEEP_ROWS - 2 * len(shown), 50)), [shown - 1, shown])
    which = "every change" if len(shown) == len(changed) else f"{len(shown):,} of the {len(changed):,} changes"
    return [rows[row] for row in kept], f"These are {len(kept):,} of the {len(rows):,} rows, with {which}."


def evenly_spaced(count: int, most: int) -> Ints:
    """Positions from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _changes(row: SweepRow) -> str:
    named = "; ".join(f"{state}: {old} -> {new}" for state, old, new in row.changes)
    return named + (
        f"; {row.changed - len(row.changes):,} more" if row.changed and row.changed > len(row.changes) else ""
    )
