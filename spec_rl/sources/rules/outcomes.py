"""The outcomes of a batch of pairs, without ever crossing all the draws at once.

Draws are made one at a time. After each, rows keep only the subformulas that something later reads, and rows that
agree on those are merged. The reward is carried as a mean, term by term. Pairs that agree before the first draw
share all of this work.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error, quoted
from spec_rl.problem.arrays import Floats, Ints, batches, distinct, group_rows, offsets, ratio, rows_of, spread, total
from spec_rl.sources.formula.nodes import Columns, Node, evaluate, walk
from spec_rl.sources.rules.distributions import Distributions
from spec_rl.sources.rules.draws import Draw
from spec_rl.sources.rules.program import Program
from spec_rl.sources.rules.variables import alike, coded

BATCH_ROWS = 1 << 18


class Rows(NamedTuple):
    """Partial outcomes, sorted by the group of pairs that they belong to."""

    group: Ints
    probability: Floats
    earned: Floats
    columns: Columns
    witness: Columns
    """When explaining a fault: one way in which the draws so far lead to each row."""

    def take(self, rows: Ints) -> "Rows":
        columns, witness = (
            {node: values[rows] for node, values in part.items()} for part in (self.columns, self.witness)
        )
        return Rows(self.group[rows], self.probability[rows], self.earned[rows], columns, witness)

    def merged(self, *keys: tuple[Ints, int]) -> "Rows":
        keys = ((self.group, int(self.group.max(initial=0)) + 1), *keys)
        same, example = group_rows(*keys, *([(np.isnan(self.earned), 2)] if self.witness else []))
        if len(example) == len(same):
            return self.take(example)
        probability = total(self.probability, same, len(example))
        earned = ratio(total(self.probability * self.earned, same, len(example)), probability, 0)
        return self.take(example)._replace(probability=probability, earned=earned)


class Outcomes(NamedTuple):
    group: Ints
    """Each pair's group."""
    sure: Floats
    """The part of each pair's reward that no draw affects."""
    first: Ints
    """The offsets of each group's rows."""
    successor: Ints
    """Indices in the state space, and -1 for a fault."""
    rows: Rows
    peak: int


class Elimination:
    """Variable elimination over the draws: what to compute, and to keep, before the first and after each one."""

    def __init__(self, program: Program) -> None:
        self.program = program
        terms, pending = _terms(program.reward), [draw.node.value for draw in program.draws]
        self.terms: list[dict[Node, float]] = []
        self.kept: list[list[Node]] = []
        for done in range(len(pending) + 1):
            unknown = frozenset(pending[done:])
            self.terms.append({term: factor for term, factor in terms.items() if not term.reads & unknown})
            terms = {term: factor for term, factor in terms.items() if term.reads & unknown}
            needed = [*program.next, *terms, *(node for draw in program.draws[done:] for node in draw.inputs)]
            reached = walk(needed, lambda node: bool(node.reads & unknown))  # noqa: B023 - used up in this round
            self.kept.append([node for node in reached if node.reads and not node.reads & unknown])

    def outcomes(self, pairs: Columns, count: int, explain: bool = False) -> Outcomes:
        sure, known = self._advance(0, dict(pairs), count)
        group, example = alike(known.values(), count) if self.program.draws else (np.arange(count),) * 2
        columns = {node: values[example] for node, values in known.items()}
        rows = Rows(np.arange(len(example), dtype=np.int32), np.ones(len(example)), np.zeros(len(example)), columns, {})
        peak = count
        for stage, draw in enumerate(self.program.draws if count else (), 1):
            rows = self._after(draw, stage, rows, explain)
            peak = max(peak, len(rows.group))
        moved = (evaluate(node, rows.columns) if count else sure for node in self.program.next)
        successor = np.broadcast_to(self.program.space.index(moved), len(rows.group))
        return Outcomes(group, sure, offsets(np.bincount(rows.group, minlength=len(example))), successor, rows, peak)

    def _advance(self, stage: int, columns: Columns, count: int) -> tuple[Floats, Columns]:
        """The reward's terms that have become known, and the columns to keep."""
        earned = np.zeros(count)
        with np.errstate(all="ignore"):
            for term, factor in self.terms[stage].items():
                earned += factor * evaluate(term, columns)
        earned[np.isinf(earned)] = np.nan
        return earned, {node: evaluate(node, columns) for node in self.kept[stage]}

    def _after(self, draw: Draw, stage: int, rows: Rows, explain: bool) -> Rows:
        count = len(rows.group)
        inputs = [evaluate(node, dict(rows.columns)) for node in draw.inputs]
        kind, example = alike(inputs, count)
        given = [np.broadcast_to(values, count)[example] for values in inputs]
        laws = Distributions(
            draw.family, given[: len(draw.arguments)], given[-1] if draw.cap else np.full(len(example), np.inf)
        )
        _require(draw, laws.sizes.max(initial=0), limits.DRAW_OUTCOMES, "has {} outcomes")
        _require(draw, laws.sizes[kind].sum(), limits.OUTCOMES, "makes {} combinations in one batch of states")
        parts, held = [], 0
        for low, high in batches(offsets(laws.sizes[kind].astype(np.int64)), BATCH_ROWS):
            sets, own = distinct(kind[low:high], len(example))
            first, value, probability = laws.outcomes(sets)
            picked, spans = rows_of(first, own)
            if draw.values is not None:
                value = np.append(draw.values, np.nan)[np.nan_to_num(value, nan=-1).astype(int)]
            part = rows.take(spread(np.arange(low, high), spans))
            witness = {**part.witness, draw.node: value[picked]} if explain else {}
            earned, columns = self._advance(stage, {**part.columns, draw.node: value[picked]}, len(picked))
            parts.append(
                _merged(
                    Rows(part.group, part.probability * probability[picked], part.earned + earned, columns, witness)
                )
            )
            _require(draw, held := held + len(parts[-1].group), limits.DRAW_ROWS, "leaves over {} combinations to keep")
        return parts[0] if len(parts) == 1 else _merged(_joined(parts))


def _merged(rows: Rows) -> Rows:
    return rows.merged(*map(coded, rows.columns.values()))


def _joined(parts: list[Rows]) -> Rows:
    group, probability, earned, columns, witness = zip(*parts)
    tables = ({node: np.concatenate([one[node] for one in table]) for node in table[0]} for table in (columns, witness))
    return Rows(*map(np.concatenate, (group, probability, earned)), *tables)  # type: ignore[arg-type]


def _require(draw: Draw, amount: float, most: int, fault: str) -> None:
    if amount > most:
        message = (
            f"The draw {quoted(draw.node.value)} {fault.format(f'{amount:,.0f}')}, and the limit is {most:,}."
            " Cap it with `max=`."
        )
        raise SpecError(error("too-large", message, draw.node.at))


def _terms(reward: Node) -> dict[Node, float]:
    """The reward as a sum of multiples of nodes."""

    @cache
    def split(node: Node) -> dict[Node, float]:
        parts: list[tuple[Node, float]] = []
        constants = [np.nan if part.reads else float(evaluate(part, {})) for part in node.arguments]
        match node.operation:
            case "+" | "-" | "negative":
                parts = list(zip(node.arguments, {"+": (1, 1), "-": (1, -1), "negative": (-1,)}[node.operation]))
            case "*" if not np.isnan(constants[0]):
                parts = [(node.arguments[1], constants[0])]
            case "*" | "/" if abs(constants[1]) > 0:
                parts = [(node.arguments[0], constants[1] if node.operation == "*" else 1 / constants[1])]
        terms: dict[Node, float] = {} if parts else {node: 1.0}
        for part, factor in parts:
            for term, multiple in split(part).items():
                terms[term] = terms.get(term, 0.0) + factor * multiple
        return terms

    return split(reward)
