"""Edges from the entries of a `matrix` of probabilities, or of a `reward_table`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, Where, error, listing, quoted, stop_on_errors
from spec_rl.problem import Names
from spec_rl.problem.arrays import Flags, Floats
from spec_rl.problem.names import sole_action
from spec_rl.problem.probabilities import SUM_TOLERANCE
from spec_rl.sources.faults import report_rows
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.models.edges import Edges
from spec_rl.sources.models.square import Square, read_square
from spec_rl.sources.moves import Moves, on_moves
from spec_rl.spec.sections import ModelSection

ROUNDING = 0.02
"""How far from its total a printed row may be, when all that is asked is what kind of matrix it belongs to."""


def from_transitions(section: ModelSection, scope: Scope, folder: Path, faults: list[Diagnostic]) -> Edges:
    """A row of zeros says that the action is not available in that state."""
    assert section.matrix is not None
    key: Key = ("model", "matrix")
    if isinstance(section.matrix, dict):
        actions, given = Names(list(section.matrix)), {(*key, name): one for name, one in section.matrix.items()}
    else:
        actions, given = sole_action(), {key: section.matrix}
    squares = {at: read_square(one, at, section, scope, folder, faults) for at, one in given.items()}
    _require_same_states(squares, faults)
    _require_rows(squares, section, faults)
    for square in squares.values():
        if mistake := _other_kind(square):
            faults.append(error("probability-sum", mistake, square.place(0, 0)))
    stop_on_errors(faults)
    entries = [(square, np.nan_to_num(square.values) != 0) for square in squares.values()]
    edges = _edges(entries, actions)
    # A matrix has to write an ending as a state that leads to itself. That is no move, so it earns nothing.
    stays = (edges.source == edges.target) & np.isin(edges.source, edges.states.find_all(section.terminal))
    edges = edges.take(np.flatnonzero(~stays))
    moves = Moves(edges.states, edges.actions, edges.source, edges.action, edges.target, {})
    (reward,) = on_moves({("model", "reward"): section.reward or 0.0}, moves, scope.parameters, faults)
    return replace(edges, reward=reward)


def from_reward_table(section: ModelSection, scope: Scope, folder: Path, faults: list[Diagnostic]) -> Edges:
    """Each entry is a certain move, named after its destination."""
    assert section.reward_table is not None
    key = ("model", "reward_table")
    square = read_square(section.reward_table, key, section, scope, folder, faults)
    missing = blank = np.isnan(square.values)
    if section.no_edge is not None:
        missing = square.values == scope.number(section.no_edge, ("model", "no_edge"), faults)
        message = "This cell is empty. Write its reward, or the number that `no_edge` gives."
        width = blank.shape[1]
        report_rows(faults, blank.ravel(), lambda at: error("blank-cell", message, square.place(*divmod(at, width))))
    elif not blank.any():
        message = (
            "A `reward_table` needs `no_edge`, the number that marks a missing edge. Add it, as in `no_edge = -1`."
        )
        faults.append(error("missing-key", message, key))
    stop_on_errors(faults)
    edges = _edges([(square, ~missing)], Names([]))
    count = len(edges.source)
    return replace(
        edges, action=np.full(count, -1), probability=np.ones(count), has_probability=False, reward=edges.probability
    )


def _edges(entries: list[tuple[Square, Flags]], actions: Names) -> Edges:
    """An edge for each flagged entry, which is its probability. Each matrix is one action's."""
    squares = [square for square, _ in entries]
    states = Names.in_order(name for square in squares for name in (*square.rows, *square.columns))
    parts = []
    for action, (square, flagged) in enumerate(entries):
        rows, columns = np.nonzero(flagged)
        ends = states.find_all(square.rows)[rows], states.find_all(square.columns)[columns]
        parts.append((np.full(len(rows), action), rows, columns, *ends, square.values[flagged]))
    owner, row, column, source, target, entry = map(np.concatenate, zip(*parts))

    def place(edge: int, _: str) -> Where:
        return squares[int(owner[edge])].place(int(row[edge]), int(column[edge]))

    return Edges(states, actions, source, owner, target, entry, True, np.zeros(len(entry)), place)


def _require_same_states(squares: dict[Key, Square], faults: list[Diagnostic]) -> None:
    """Matrices without labels can be matched only by position."""
    (first_key, first), *others = squares.items()
    for key, square in others:
        if square.numbered != first.numbered:
            message = f"Only one of this matrix and that of {quoted(first_key[-1])} has labels. List the `states`."
            faults.append(error("invalid-matrix", message, key))
        elif square.numbered and len(square.rows) != len(first.rows):
            message = (
                f"This matrix has {len(square.rows)} states, and that of {quoted(first_key[-1])} has"
                f" {len(first.rows)}. Where an action is not available, write a row of zeros."
            )
            faults.append(error("invalid-matrix", message, key))


def _require_rows(squares: dict[Key, Square], section: ModelSection, faults: list[Diagnostic]) -> None:
    """A row that is forgotten, or misspelt, would quietly take an action away."""
    acting = Names.in_order(name for square in squares.values() for name in square.rows)
    for key, square in squares.items():
        lacking = np.ones(len(acting) + 1, bool)
        lacking[acting.find_all([*square.rows, *section.terminal])] = False
        if lacking[:-1].any() and not any(one.numbered for one in squares.values()):
            message = (
                f"This matrix has no row for {listing(acting.take(lacking[:-1]))}, which another has. Check the labels"
                " or, where an action is not available, write a row of zeros."
            )
            faults.append(error("invalid-matrix", message, key))


def _other_kind(square: Square) -> str | None:
    """What a matrix holds, if not each row's probabilities. One message then replaces one for every row."""
    values = np.nan_to_num(square.values)
    with np.errstate(all="ignore"):
        rows, columns = values.sum(axis=1)[values.any(axis=1)], values.sum(axis=0)[values.any(axis=0)]
    if np.allclose(rows, 1, 0, ROUNDING) and not _only_columns_are_exact(rows, columns):
        return None
    if totals := [names[-1] for names in (square.rows, square.columns) if names[-1].casefold() in ("total", "sum")]:
        return f"{quoted(totals[0])} would be read as a state. Remove the totals."
    if np.allclose(columns, 1, 0, ROUNDING):
        return "The columns sum to 1, and the rows do not. Transpose the matrix: row = from, column = to."
    if np.allclose(rows, 100, ROUNDING):
        return "The rows sum to 100, so these are percentages. Write them as shares, such as 0.25, or in a file as 25%."
    if np.allclose(rows, 0, 0, ROUNDING) and (values < 0).any():
        return "The rows sum to 0, so these are rates. Give the probabilities of one step, which sum to 1."
    if (values == values.round()).all() and (values >= 0).all() and np.median(rows) > 1:
        return "These look like counts, since each row should sum to 1. Divide each row by its total."
    return None


def _only_columns_are_exact(rows: Floats, columns: Floats) -> bool:
    return np.allclose(columns, 1, 0, SUM_TOLERANCE) and not np.allclose(rows, 1, 0, SUM_TOLERANCE)
