"""Which tables and pictures a spec's results call for, and the page that holds them."""

from importlib.resources import files
from typing import NamedTuple

import jinja2
import matplotlib

from spec_rl.diagnostics import printable
from spec_rl.output import summaries, wording
from spec_rl.output.report import charts, policy
from spec_rl.output.report.canvas import STYLE, Picture
from spec_rl.output.report.graph import state_graph
from spec_rl.output.summaries import Table
from spec_rl.pipeline.batch import Report, SpecReport
from spec_rl.pipeline.solution import Solution, labels
from spec_rl.pipeline.sweeps import summarise

TABLE_ROWS = 200


class Section(NamedTuple):
    heading: str
    lines: list[str]
    pictures: list[Picture]
    table: Table | None = None
    folded: str | None = None
    """If given, the table is hidden behind this text."""


def render(report: Report) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["printable"] = printable
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    with matplotlib.rc_context(STYLE):
        return template.render(specs=[(spec, _sections(spec)) for spec in report.specs], zip=zip)


def _sections(spec: SpecReport) -> list[Section]:
    results = spec.results
    if not results:
        return []
    first = results[0]
    if first.sweep:
        rows = summarise(results)
        lines = [
            f"{len(results):,} runs"
            + (f", of which the table has the first {TABLE_ROWS} points." if len(rows) > TABLE_ROWS else ".")
        ]
        overview = Section(
            "Sweep",
            lines,
            list(filter(None, [charts.sweep(rows, first)])),
            summaries.sweep_table(rows[:TABLE_ROWS], first),
        )
        point = ", ".join(f"{key} = {value}" for key, value in first.sweep.items())
        named = [
            (f"{name} at {point}", result)
            for name, result in zip(labels(results), results)
            if result.sweep == first.sweep
        ]
        return [overview, *(_section(name, result, charts.learning_curves([(name, result)])) for name, result in named)]
    named = list(zip(labels(results), results))
    policies = [Section("Policies", [], [], summaries.policies_table(first, first.compared))] if first.compared else []
    if len(results) == 1:
        return [_section(*named[0], charts.learning_curves(named)), *policies]
    comparison = Section("Comparison", [], charts.learning_curves(named), summaries.comparison_table(results))
    return [comparison, *policies, *(_section(name, result, []) for name, result in named)]


def _section(name: str, result: Solution, curves: list[Picture]) -> Section:
    graph = state_graph(result)
    values = None if graph and result.intervals is None else charts.values(result)
    pictures = [graph, policy.grid(result), policy.over_variables(result), policy.q_matrix(result), values, *curves]
    states = len(result.values)
    folded = f"All {states:,} states" if states <= TABLE_ROWS else f"The first {TABLE_ROWS} of {states:,} states"
    lines = [*wording.findings(result), *wording.log_lines(result)]
    return Section(name, lines, list(filter(None, pictures)), summaries.states_table(result, TABLE_ROWS), folded)
