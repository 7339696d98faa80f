"""The outcomes of a batch of pairs, without ever crossing all the draws at once.

Draws are made one at a time. After each, rows keep only the subformulas that something later reads, and rows that
agree on those are merged. The reward is averaged term by term, as each becomes known. Pairs that agree before the
first draw form a group, and share all of this work.
"""

from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error, quoted
from spec_rl.problem.arrays import Floats, Ints, batches, distinct, group_rows, offsets, rows_of, spread, total
from spec_rl.sources.formula.nodes import Columns, Node, evaluate, walk
from spec_rl.sources.rules.distributions import Distributions
from spec_rl.sources.rules.draws import Draw, in_order
from spec_rl.sources.rules.groups import Groups, take
from spec_rl.sources.rules.program import Program
from spec_rl.sources.rules.variables import StateVariable, coded

RAREST = 1e-280
"""A product of deep tails must not become 0."""
BATCH_ROWS = 1 << 18

Purpose = Literal["planning", "sampling", "explaining"]
"""Sampling keeps rows apart that pay differently; explaining, those whose reward has no value."""


class Rows(NamedTuple):
    """Partial outcomes, sorted by the group of pairs that they belong to."""

    group: Ints
    probability: Floats
    earned: Floats | None
    """The reward of the draws so far. Planning needs only its mean."""
    columns: Columns
    witness: Columns
    """When explaining a fault: one way in which the draws so far lead to each row."""

    def take(self, rows: Ints) -> "Rows":
        earned = None if self.earned is None else self.earned[rows]
        return Rows(
            self.group[rows], self.probability[rows], earned, take(self.columns, rows), take(self.witness, rows)
        )

    def merged(self) -> "Rows":
        keys = [*self.columns.values(), *([] if self.earned is None else [self.earned])]
        same, example = group_rows((self.group, int(self.group.max(initial=0)) + 1), *map(coded, keys))
        if len(example) == len(same):
            return self.take(example)
        return self.take(example)._replace(probability=total(self.probability, same, len(example)))


class Mean(NamedTuple):
    """For each group: the mean reward of the draws, the same without signs, and how many terms were added up."""

    value: Floats
    gross: Floats
    terms: Ints

    def add(self, group: Ints, terms: Floats) -> None:
        begin = np.flatnonzero(np.diff(group, prepend=-1))
        with np.errstate(all="ignore"):
            self.value[group[begin]] += np.add.reduceat(terms, begin)
            self.gross[group[begin]] += np.add.reduceat(np.abs(terms), begin)
        self.terms[group[begin]] += np.diff(begin, append=len(group))


class Drawn(NamedTuple):
    first: Ints
    """The offsets of each group's rows."""
    successor: Ints
    """Indices in the state space, and -1 for a fault."""
    rows: Rows
    mean: Mean
    peak: int
    """The most rows that were held at once."""


class Elimination:
    """Variable elimination over the draws: what to compute, and to keep, before the first and after each one."""

    def __init__(self, program: Program, purpose: Purpose = "planning") -> None:
        self.program, self.purpose = program, purpose
        terms, pending = _terms(program.reward), [draw.node.value for draw in program.draws]
        self.terms: list[dict[Node, float]] = []
        self.kept: list[list[Node]] = []
        for done in range(len(pending) + 1):
            unknown = frozenset(pending[done:])
            self.terms.append({term: factor for term, factor in terms.items() if not term.reads & unknown})
            terms = {term: factor for term, factor in terms.items() if term.reads & unknown}
            self.kept.append(_known_parts([*program.next, *program.observed, *terms], program.draws[done:]))
        self.drawn_terms = {term: factor for terms in self.terms[1:] for term, factor in terms.items()}
        moving = in_order({draw.node.value: draw for draw in program.draws}, program.next, [], set())
        self.row_keys = self.kept[0] if purpose == "sampling" else _known_parts(program.next, list(moving))
        """Pairs that agree on these have the same row of outcomes."""

    def before_draws(self, pairs: Columns, count: int) -> tuple[Floats, Groups]:
        """The part of each pair's reward that no draw affects, and the pairs' groups."""
        sure, known = self._advance(0, dict(pairs), count)
        return sure, (Groups.of if self.program.draws else Groups.apart)(known, count)

    def draw(self, known: Columns, count: int) -> Drawn:
        """The outcomes of `count` groups."""
        earned = None if self.purpose == "planning" else np.zeros(count)
        rows = Rows(np.arange(count, dtype=np.int32), np.ones(count), earned, dict(known), {})
        mean, peak = Mean(np.zeros(count), np.zeros(count), np.zeros(count, np.int32)), count
        for stage, draw in enumerate(self.program.draws if count else (), 1):
            rows = self._after(draw, stage, rows, mean)
            peak = max(peak, len(rows.group))
        variables = self.program.space.variables
        moved = (evaluate(node, rows.columns) if count else np.zeros(0) for node in self.program.next)
        positions: Iterable[Ints]
        if count and self.program.next and any(variable.points for variable in variables):
            rows, most = _on_points(rows, variables, moved, self.program.observed)
            positions = (rows.columns[variable.node].astype(np.int64) for variable in variables)
            peak = max(peak, most)
        else:
            positions = (variable.position(value) for variable, value in zip(variables, moved))
        successor = np.broadcast_to(self.program.space.index(positions), len(rows.group))
        return Drawn(offsets(np.bincount(rows.group, minlength=count)), successor, rows, mean, peak)

    def _advance(self, stage: int, columns: Columns, count: int) -> tuple[Floats, Columns]:
        """The reward's terms that have become known, and the columns to keep."""
        earned = np.zeros(count)
        with np.errstate(all="ignore"):
            for term, factor in self.terms[stage].items():
                earned += factor * evaluate(term, columns)
        earned[np.isinf(earned)] = np.nan
        return earned, {node: evaluate(node, columns) for node in self.kept[stage]}

    def _after(self, draw: Draw, stage: int, rows: Rows, mean: Mean) -> Rows:
        kinds = Groups.of({node: rows.columns[node] for node in draw.keys}, len(rows.group))
        kind, given = kinds.group, [np.broadcast_to(evaluate(node, kinds.columns), kinds.size) for node in draw.inputs]
        laws = Distributions(
            draw.family, given[: len(draw.arguments)], given[-1] if draw.cap else np.full(kinds.size, np.inf), draw.tail
        )
        _require(draw, laws.sizes.max(initial=0), limits.DRAW_OUTCOMES, "has {} outcomes")
        _require(draw, laws.sizes[kind].sum(), limits.OUTCOMES, "makes {} combinations in one batch of states")
        parts, held, explaining = [], 0, self.purpose == "explaining"
        for low, high in batches(offsets(laws.sizes[kind].astype(np.int64)), BATCH_ROWS):
            sets, own = distinct(kind[low:high], kinds.size)
            first, value, probability = laws.outcomes(sets)
            picked, spans = rows_of(first, own)
            if draw.values is not None:
                value = np.append(draw.values, np.nan)[np.nan_to_num(value, nan=-1).astype(int)]
            part = rows.take(spread(np.arange(low, high), spans))
            witness = {**part.witness, draw.node: value[picked]} if explaining else {}
            earned, columns = self._advance(stage, {**part.columns, draw.node: value[picked]}, len(picked))
            probability = np.maximum(part.probability * probability[picked], RAREST)
            if self.terms[stage]:
                mean.add(part.group, probability * earned)
            so_far = None if part.earned is None else part.earned + (0 * earned if explaining else earned)
            parts.append(Rows(part.group, probability, so_far, columns, witness).merged())
            _require(draw, held := held + len(parts[-1].group), limits.DRAW_ROWS, "leaves over {} combinations to keep")
        return parts[0] if len(parts) == 1 else _joined(parts).merged()


def _on_points(
    rows: Rows, variables: list[StateVariable], moved: Iterable[Floats], observed: list[Node]
) -> tuple[Rows, int]:
    """Rows of each variable's next position, with real values split between two; and the most rows held at once."""
    columns: Columns = {
        variable.node: np.broadcast_to(value if variable.points else variable.position(value) + 0.0, len(rows.group))
        for variable, value in zip(variables, moved)
    }
    columns |= {node: rows.columns[node] for node in observed if node.reads}
    rows, peak = rows._replace(columns=columns), 0
    for variable in variables:
        if variable.points:
            below, upper = variable.points.locate(rows.columns[variable.node])
            between = np.flatnonzero(upper)
            if (peak := max(peak, len(below) + len(between))) > limits.DRAW_ROWS:
                message = (
                    f"Splitting {quoted(variable.node.value)} between its points makes over {limits.DRAW_ROWS:,}"
                    " outcomes at once. Use fewer real variables, actions or outcomes of draws."
                )
                raise SpecError(error("too-large", message, variable.node.at))
            rows = rows.take(np.append(np.arange(len(below)), between))
            rows.columns[variable.node] = np.append(below, below[between] + 1.0)
            share = np.append(1 - upper, upper[between])
            rows = rows._replace(probability=np.maximum(rows.probability * share, RAREST)).merged()
    return rows, peak


def _known_parts(formulas: Iterable[Node], draws: list[Draw]) -> list[Node]:
    """The largest parts of the formulas, and of the draws' arguments, that are known before these draws are made."""
    unknown = {draw.node.value for draw in draws}
    needed = [*formulas, *(node for draw in draws for node in draw.keys)]
    reached = walk(needed, lambda node: bool(node.reads & unknown))
    return [node for node in reached if node.reads and not node.reads & unknown]


def _joined(parts: list[Rows]) -> Rows:
    group, probability, earned, columns, witness = zip(*parts)
    tables = ({node: np.concatenate([one[node] for one in table]) for node in table[0]} for table in (columns, witness))
    so_far = None if earned[0] is None else np.concatenate(earned)
    return Rows(np.concatenate(group), np.concatenate(probability), so_far, *tables)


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
