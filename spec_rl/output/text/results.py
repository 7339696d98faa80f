"""What `solve` prints."""

from collections.abc import Sequence

import numpy as np

from spec_rl.figures import figures
from spec_rl.output import maps, summaries, wording
from spec_rl.output.policies import Decisions
from spec_rl.output.summaries import Block, Table
from spec_rl.output.text.layout import aligned, paragraphs
from spec_rl.pipeline.batch import Report, SpecReport
from spec_rl.pipeline.solution import Solution, labels
from spec_rl.pipeline.sweeps import summarise

ALL_STATES = 40
FIRST_STATES = 10
RULES = 20
TRACE_LINES = 200
MAP_CELLS = 60
VALUE_COLUMNS = 24


def render(report: Report) -> str:
    return "\n\n\n".join(_spec(spec) for spec in report.specs if spec.results)


def _spec(spec: SpecReport) -> str:
    results, first = spec.results, spec.results[0]
    names = ", ".join(dict.fromkeys(result.algorithm for result in results))
    heading = [f"{spec.title or spec.file}: {names} on {spec.size}", *wording.log_lines(first)]
    if first.sweep:
        rows = summarise(results)
        table = summaries.sweep_table(rows, first)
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


def _details(result: Solution) -> list[Block]:
    shape = _shaped_policy(result)
    blocks: list[Block] = [
        aligned(summaries.states_table(result, _shown(result))) + _rest(result),
        shape,
        _later(result),
    ]
    if len(result.values) > ALL_STATES or shape or result.q is None or not result.choices.has_choices:
        return blocks
    blocks += summaries.q_tables(result)
    if paths := result.paths:
        blocks.append(["Best paths", *("  " + "   or   ".join(map(" -> ".join, ways)) for ways in paths.values())])
    return blocks


def _later(result: Solution) -> Block:
    """The states whose action changes with the stage."""
    if len(result.values) > ALL_STATES or result.choice is None or not (decisions := Decisions(result)).varies:
        return []
    rows = [(state, text) for state, text in zip(result.states, decisions.by_stage(ALL_STATES, 4)) if "; " in text]
    return Table(list(zip(("state", "action by stage"), zip(*rows)))) if rows else []


def _maps(drawing: tuple[str, ...], result: Solution) -> list[str]:
    height, width = len(drawing), len(drawing[0])
    values = maps.value_map(drawing, result) if height <= MAP_CELLS and width <= VALUE_COLUMNS else []
    fits = max(height, width) <= MAP_CELLS and result.policy is not None
    arrows = maps.arrows(drawing, result) if fits else []
    return [*values, *[""] * bool(values and arrows), *arrows]


def _shaped_policy(result: Solution) -> list[str]:
    if drawing := maps.drawing_of(result):
        return _maps(drawing, result)
    if result.choice is None or not result.choices.has_choices or result.log or not result.states.variables:
        return []
    decisions = Decisions(result)
    if len(decisions.axes) == 2 and (table := decisions.table(30, 25)):
        (down, across), (rows, columns, cells) = result.states.variables, table
        return [
            f"Policy ({','.join(result.choices.actions.variables)}), with {down} down and {across} across",
            *aligned(Table([("", rows), *zip(columns, cells.T)], ["", *columns]), gap=1),
        ]
    lines, whole = decisions.rules(ALL_STATES if len(decisions.axes) == 1 else RULES)
    rest = [] if whole else [f"... and more, which --output saves. In all: {decisions.usage()}."]
    return ["Policy", *(f"  {line}" for line in (*lines, *rest))]


def _side_by_side(named: Sequence[tuple[str, Solution]]) -> list[str]:
    first = named[0][1]
    tables = [(name, summaries.states_table(result, _shown(first)).columns) for name, result in named]
    columns = [tables[0][1][0]]
    for name, (_, (_, values), *others) in tables:
        columns += [(name, values), *(column for column in others if column[0] not in ("visits", "baseline"))]
    return aligned(Table(columns, [name for name, _ in named])) + _rest(first)
