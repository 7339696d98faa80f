"""What `solve` prints."""

from collections.abc import Sequence

import numpy as np

from spec_rl.figures import figures, supported
from spec_rl.output import policies, summaries, wording
from spec_rl.output.summaries import Table
from spec_rl.output.text.layout import aligned, paragraphs
from spec_rl.pipeline.batch import Report, SpecReport
from spec_rl.pipeline.solution import Solution, labels
from spec_rl.pipeline.sweeps import summarise
from spec_rl.problem.arrays import Floats
from spec_rl.problem.findings import Unfinished
from spec_rl.problem.names import label

ALL_STATES = 40
FIRST_STATES = 10
MATRIX_ACTIONS = 10
TRACE_LINES = 200
MAP_CELLS = 60
VALUE_COLUMNS = 24
SWEEP_ROWS = 200


def render(report: Report) -> str:
    return "\n\n\n".join(_spec(spec) for spec in report.specs if spec.results)


def _spec(spec: SpecReport) -> str:
    results, first = spec.results, spec.results[0]
    names = ", ".join(dict.fromkeys(result.algorithm for result in results))
    heading = [f"{spec.title or spec.file}: {names} on {spec.size}", *wording.log_lines(first)]
    if first.sweep:
        rows = summarise(results)
        table = aligned(summaries.sweep_table(rows[:SWEEP_ROWS], first))
        traces = [_trace(result, f"Trace of {result.algorithm} at {result.sweep}") for result in results]
        notes = [f"{len(results):,} runs. Save every state of each with --output FILE."]
        if any(kind == "curve" for row in rows for kind, _ in row.beside):
            notes.append("The mean total and RMS error are over all of a learner's `runs`. All else is its first's.")
        return paragraphs(heading, *traces, table, notes)
    if len(results) == 1:
        return paragraphs(
            heading,
            _trace(first, "Trace"),
            *_details(first),
            _policies(first),
            *_curves([(first.algorithm, first)]),
            wording.findings(first),
        )
    named = list(zip(labels(results), results))
    shapes = [[f"{name}:", *shape] for name, result in named if (shape := _shaped_policy(result))]
    notes = [f"{name}: {line}" for name, result in named for line in wording.findings(result)[1:]]
    traces = [_trace(result, f"Trace of {name}") for name, result in named]
    tables = [*_curves(named), aligned(summaries.comparison_table(results)), _policies(first)]
    return paragraphs(heading, *traces, *(shapes or [_side_by_side(named)]), *tables, notes)


def _curves(named: Sequence[tuple[str, Solution]]) -> list[list[str]]:
    return list(map(aligned, summaries.curve_tables(named)))


def _policies(result: Solution) -> list[str]:
    return aligned(summaries.policies_table(result, result.compared)) if result.compared else []


def _trace(result: Solution, title: str) -> list[str]:
    if not result.trace:
        return []
    more = [f"... --format json has the first {len(result.trace):,} lines."] if len(result.trace) > TRACE_LINES else []
    return [title, *(f"  {line}" for line in result.trace[:TRACE_LINES]), *more]


def _shown(result: Solution) -> int:
    return len(result.values) if len(result.values) <= ALL_STATES else FIRST_STATES


def _rest(result: Solution) -> list[str]:
    hidden, known = len(result.values) - _shown(result), result.shown_values[~np.isnan(result.values)]
    if not hidden:
        return []
    span = (
        f" Over all of them, values run from {' to '.join(figures([known.min(), known.max()]))}." if len(known) else ""
    )
    return [f"... and {hidden:,} more states.{span} Save them all with --output FILE."]


def _details(result: Solution) -> list[list[str]]:
    shape = _shaped_policy(result)
    blocks = [aligned(summaries.states_table(result, _shown(result))) + _rest(result), shape]
    if len(result.values) > ALL_STATES or shape or result.q is None or not result.choices.has_choices:
        return blocks
    if len(result.choices.actions) <= MATRIX_ACTIONS:
        q = (
            result.q
            if result.gain is not None
            else supported(result.q, 0 if result.finding(Unfinished) else result.error_bound or 0)
        )
        blocks.append(_matrix(result, "Q", q))
        if (percent := result.q_percent) is not None:
            blocks.append(_matrix(result, "Q %", percent.round(1)))
    if paths := result.paths:
        blocks.append(["Best paths", *("  " + "   or   ".join(map(" -> ".join, ways)) for ways in paths.values())])
    return blocks


def _matrix(result: Solution, title: str, entries: Floats) -> list[str]:
    """States down and actions across, with a dash where an action is not available."""
    choices = result.choices
    cells = np.full((len(choices.actions), len(choices.states)), "-", object)
    cells[choices.pair_action, choices.pair_state] = figures(entries, 5)
    acting = np.diff(choices.first_pair) > 0
    columns = [
        (action, list(column[acting])) for action, column in zip(choices.actions, cells) if (column != "-").any()
    ]
    return aligned(Table([(title, choices.states.take(acting).text), *columns], choices.actions))


def _maps(drawing: tuple[str, ...], result: Solution) -> list[str]:
    height, width = len(drawing), len(drawing[0])
    values = policies.value_map(drawing, result) if height <= MAP_CELLS and width <= VALUE_COLUMNS else []
    fits = max(height, width) <= MAP_CELLS and result.policy is not None
    arrows = policies.arrows(drawing, result) if fits else []
    return [*values, *[""] * bool(values and arrows), *arrows]


def _shaped_policy(result: Solution) -> list[str]:
    policy, variables = result.policy, result.states.variables
    if drawing := policies.drawing_of(result):
        return _maps(drawing, result)
    if policy is None or not result.choices.has_choices or result.log:
        return []
    if len(variables) == 1:
        lines = policies.ranges(result)
        more = [f"  ... and {len(lines) - ALL_STATES:,} more ranges"] if len(lines) > ALL_STATES else []
        return ["Policy", *(f"  {line}" for line in lines[:ALL_STATES]), *more]
    if len(variables) != 2:
        return []
    rows, columns, states = policies.plane(result, 30, 25)
    cells = [
        [
            "" if state < 0 else "." if policy[state] < 0 else policies.short_action(result, policy[state])
            for state in column
        ]
        for column in states.T
    ]
    headings, (down, across) = list(map(label, columns.tolist())), variables
    table = Table([("", list(map(label, rows.tolist()))), *zip(headings, cells)], ["", *headings])
    thinned = ", thinned to fit" if (states >= 0).sum() < len(policy) else ""
    return [
        f"Policy ({','.join(result.choices.actions.variables)}), with {down} down and {across} across{thinned}",
        *aligned(table, gap=1),
    ]


def _side_by_side(named: Sequence[tuple[str, Solution]]) -> list[str]:
    first = named[0][1]
    tables = [(name, summaries.states_table(result, _shown(first)).columns) for name, result in named]
    columns = [tables[0][1][0]]
    for name, (_, (_, values), *others) in tables:
        columns += [(name, values), *(column for column in others if column[0] not in ("visits", "baseline"))]
    return aligned(Table(columns, [name for name, _ in named])) + _rest(first)
