"""One spec's part of the page, in the order that a reader needs it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import has_errors
from spec_rl.figures import figure
from spec_rl.output import summaries
from spec_rl.output.policies import Decisions
from spec_rl.output.report import answer, posed
from spec_rl.output.report.blocks import Block, Folded, Lead, Section, packed
from spec_rl.output.report.lookup import Gatherer
from spec_rl.output.report.pictures import answers
from spec_rl.output.report.pictures.learning import learning_curves
from spec_rl.output.report.pictures.picture import Picture
from spec_rl.output.report.pictures.policy import TITLE
from spec_rl.output.report.pictures.sweep import sweep
from spec_rl.output.report.questions import Questioner
from spec_rl.pipeline.batch import Request, SpecReport
from spec_rl.pipeline.loading import Loaded
from spec_rl.pipeline.solution import Solution, labels
from spec_rl.pipeline.sweeps import summarise
from spec_rl.problem import Log, Policy
from spec_rl.questions.subject import Subject

DIAGNOSTICS = 50
STATES_BYTES = 3_450_000
"""For the states' pictures and their lookup. With the scripts and the rest, a page stays under 5 MB."""
DETAILED_STATES = 100_000
"""Of all the algorithms together. Past that, only the foremost is shown state by state."""


class Chapter(NamedTuple):
    title: str
    description: str | None
    summary: str
    """For a table of contents."""
    opening: list[Block]
    sections: list[Section]


def chapter(spec: SpecReport, request: Request, draws: int | None) -> Chapter:
    title = spec.title or Path(posed.file_name(spec.file)).stem or "The spec"
    results = [result for result in spec.results if result.sweep == spec.point]
    if not spec.results:
        return Chapter(
            title, spec.description, "Failed", [Lead("This spec failed, so it has no answer."), *_doubts(spec)], []
        )
    failed = [Lead("Part of this spec failed, and is missing from the page.")] * has_errors(spec.diagnostics)
    if spec.loaded is None or not results:
        return Chapter(title, spec.description, "Partly failed", [*failed, *_doubts(spec)], list(_sweep(spec)))
    writer = Writer(spec, spec.loaded, results, request)
    lead = writer.lead.result
    summary = f"{lead.optimality.lead(lead.minimized)} {figure(lead.shown_headline)}" + ". Partly failed" * bool(failed)
    sections = list(writer.sections(draws))  # first, since the opening quotes them
    return Chapter(title, spec.description, summary, [*failed, *writer.opening()], sections)


class Shown(NamedTuple):
    """A result, with what the page makes of it."""

    result: Solution
    name: str
    subject: Subject
    decisions: Decisions


class Writer:
    def __init__(self, spec: SpecReport, loaded: Loaded, results: list[Solution], request: Request) -> None:
        self.spec, self.request, self.problem, self.algorithm = spec, request, loaded.problem, loaded.algorithms[0]
        problem, start = self.problem, self.problem.source.start
        settings = [*request.assignments, *(spec.point or {}).items()]
        self.command = partial(posed.command, problem.document, settings)
        self.start, self.is_stated = int(np.argmax(start)), bool(start.max() > 1 - 1e-9)
        is_logged = isinstance(problem.source, Log) and problem.choices.has_choices
        self.logged = Policy.in_proportion(problem.choices, problem.log.pair_counts) if is_logged else None
        meanings = posed.meanings(problem.document.data)
        self.shown = []
        for name, result in zip(labels(results), results):
            result = replace(result, choices=problem.choices)
            policy = result.as_policy(result.choices) or problem.policy or self.logged
            self.shown.append(
                Shown(result, name, Subject.of(problem, self.algorithm, result), Decisions(result, policy, meanings))
            )
        self.lead = self.shown[results.index(answer.foremost(results))]
        self.pictures = answer.pictures(self.lead.decisions, self.start)
        self.questioner = Questioner(self.lead.subject, self.command, spec.diagnostics)
        self.named = [(one.name, one.result) for one in self.shown]

    def opening(self) -> Iterator[Block]:
        lead = self.lead
        if self.spec.point:
            point = ", ".join(f"{key} = {posed.written(value)}" for key, value in self.spec.point.items())
            yield [f"This is the run with {point}. The sweep, below, has all {len(self.spec.results):,}."]
        if len(self.shown) > 1:
            yield [f"This is from {lead.name}. It is one of {len(self.shown)} methods, which are compared below."]
        sentences = answer.verdict(lead.result), answer.recommendation(lead.decisions, self.start, self.is_stated)
        yield from map(Lead, filter(None, sentences))
        yield from answer.trust(lead.result)
        yield self.questioner.doubts
        yield from _doubts(self.spec)
        if answer.is_small(lead.result):
            yield answer.states_table(lead.decisions, self.logged)
        elif lead.result.choices.has_choices and not lead.decisions.axes:  # so no picture shows it
            yield [f"The policy{' at first' * lead.decisions.varies} takes {lead.decisions.usage(4)}."]

    def sections(self, draws: int | None) -> Iterator[Section]:
        lead, results = self.lead, [one.result for one in self.shown]
        opening = max(sum(one.title.startswith(TITLE) for one in self.pictures), 1)
        yield Section("", self.pictures[:opening])
        yield Section(
            "The problem", list(posed.posed(self.problem, results, self.spec.size or "", self.request.assignments))
        )
        yield from _sweep(self.spec)
        if compared := lead.result.compared:
            table = summaries.policies_table(lead.result, compared)
            yield Section("Policies compared", [table, answers.policies(lead.result, compared)])
        curves: list[Block] = [*learning_curves(self.named), *summaries.curve_tables(self.named)]
        if len(results) > 1:
            yield Section("Methods compared", [summaries.comparison_table(results), *curves, *self._others()])
        elif curves:
            yield Section("Learning", curves)
        yield Section(
            "State by state",
            [*self._lookup(lead, self.pictures), *self.pictures[opening:], *answer.tables(lead.decisions, self.logged)],
        )
        whole = Subject(self.problem, self.algorithm)
        yield from self.questioner.sections(whole, draws, self.request.jobs, self.request.cluster)

    @property
    def _all_fit(self) -> bool:
        return len(self.shown) * len(self.lead.result.values) <= DETAILED_STATES

    def _others(self) -> Iterator[Block]:
        for one in [one for one in self.shown if one is not self.lead]:
            blocks = list(answer.trust(one.result))
            if not self._all_fit:
                blocks += [
                    ["Its states do not fit on the page. To save them:"],
                    self.command("solve", "--output", "states.csv"),
                ]
            else:
                pictures = answer.pictures(one.decisions, self.start)
                few = [answer.states_table(one.decisions, self.logged)] if answer.is_small(one.result) else []
                blocks += [*few, *pictures, *self._lookup(one, pictures), *answer.tables(one.decisions, self.logged)]
            yield Folded(f"The answer from {one.name}", blocks)

    def _lookup(self, one: Shown, pictures: list[Picture]) -> Iterator[Block]:
        room = STATES_BYTES // (len(self.shown) if self._all_fit else 1)
        gatherer = Gatherer(one.decisions, one.subject, room - sum(len(packed(its.chart)) for its in pictures))
        yield (lookup := gatherer.lookup(self.start))
        if one.subject.is_log and one.result.choices.has_choices:
            yield [
                "The actions' figures are counted, with no interval: one that was seldom seen may only have been lucky."
            ]
        if gatherer.missing:
            yield [f"The page leaves out {'; '.join(gatherer.missing)}. For one state in full, and for all states:"]
            yield self.command("explain", lookup.example, *["--stage", "0"] * bool(lookup.horizon))
            yield self.command("solve", "--output", "states.csv")


def _sweep(spec: SpecReport) -> Iterator[Section]:
    if (first := spec.results[0]).sweep:
        rows = summarise(spec.results)
        yield Section("The sweep", [*sweep(rows, first), summaries.sweep_table(rows, first)])


def _doubts(spec: SpecReport) -> Iterator[Block]:
    """Errors first, and without the sender's folders."""
    folder, distinct = Path(spec.file).parent, {one.message: one for one in spec.diagnostics}.values()
    for one in sorted(distinct, key=lambda one: one.severity)[:DIAGNOSTICS]:
        message = one.message
        for prefix in filter(lambda prefix: len(prefix) > 2, (f"{folder.resolve()}{os.sep}", f"{folder}{os.sep}")):
            message = message.replace(prefix, "")
        yield replace(one, message=message, at=one.place._replace(file=one.file and posed.file_name(one.file)))
    if len(distinct) > DIAGNOSTICS:
        yield [f"There are {len(distinct) - DIAGNOSTICS:,} more, which `spec-rl solve` prints."]
