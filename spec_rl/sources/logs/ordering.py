"""Which rows of a table make an episode, and in what order."""

from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, Place, error, quoted, stop_on_errors, warning
from spec_rl.problem.arrays import Array, Flags, Ints, offsets, present, sort_order, spread
from spec_rl.sources.faults import report_rows
from spec_rl.sources.logs.steps import StepRows
from spec_rl.spec.sections import LogSection


def row_order(
    count: int, episode: tuple[Ints, Ints, int] | None, step: Array | None
) -> tuple[Ints | None, Ints | None]:
    """The rows' order, or `None` if they are in it already; and the episodes' offsets, if a column gives them."""
    if episode is None:
        # Steps that repeat are counted within episodes, which only the file's order can then tell apart.
        unordered = step is not None and (step[1:] < step[:-1]).any() and len(np.unique(step)) == count
        return np.argsort(step) if unordered and step is not None else None, None
    first, code, episodes = episode
    if len(code) == episodes and (step is None or not within(step[1:] < step[:-1], first).any()):
        return None, first
    key = (code if len(code) == count else spread(code, first)).astype(np.int64)
    first = offsets(np.bincount(key))
    if step is not None:
        compact = step.dtype.kind in "iu" and int(step.max()) - int(step.min()) < 2**31
        rank = (
            np.subtract(step, step.min(), dtype=np.int64 if step.itemsize > 4 else np.int32, casting="unsafe")
            if compact
            else np.unique(step, return_inverse=True)[1]
        )
        key *= int(rank.max()) + 1
        key += rank
    return sort_order(key), first


def within(between: Flags, first: Ints) -> Flags:
    """A test of each row against the next, kept only where both are in one episode."""
    between[first[1:-1] - 1] = False
    return between


def reordered(rows: StepRows, order: Ints) -> StepRows:
    arrays = {name: array[order] for name, array in vars(rows).items() if isinstance(array, np.ndarray)}
    place = rows.place
    return replace(rows, **arrays, place=lambda row, role: place(int(order[row]), role))  # type: ignore[arg-type]


def split_episodes(
    rows: StepRows, first: Ints | None, terminal: Flags, section: LogSection, faults: list[Diagnostic]
) -> tuple[Ints, Flags]:
    """The episodes' offsets, and which of them terminated."""
    count, given, step = len(rows.state), first is not None, rows.step
    first = np.array([0, count]) if first is None else first
    closes = _closing_rows(rows, terminal)
    gaps = np.zeros(count - 1, bool)
    if rows.next_state is not None:
        gaps = within((rows.next_state[:-1] != rows.state[1:]) & (rows.next_state[:-1] >= 0) & ~closes, first)
    if given:
        report_rows(faults, within(closes, first), lambda row: _after_the_end(rows, row))
    if gaps.any() and (given or section.ending != "truncated"):
        faults += _broken_episodes(rows, gaps, given)
    if (splits := gaps if given else gaps | closes).any():
        first = np.union1d(first, np.flatnonzero(splits) + 1)
    if step is not None:
        report_rows(
            faults,
            within(step[1:] <= step[:-1], first),
            lambda row: _repeated_step(rows, row, step[row] == step[row + 1]),
        )
    stop_on_errors(faults)

    last = first[1:] - 1
    ended, stopped = (
        np.zeros(len(last), bool) if flag is None else flag[last] for flag in (rows.terminated, rows.truncated)
    )
    stopped |= np.append(gaps, False)[last] & given
    return first, ended | (~stopped & (section.ending == "terminated"))


def _broken_episodes(rows: StepRows, gaps: Flags, given: bool) -> list[Diagnostic]:
    """With no `episode` column, a gap after a state that never acts is just how an episode ends."""
    assert rows.next_state is not None
    if not given and not (gaps := gaps & present(rows.state, len(rows.states))[rows.next_state[:-1]]).any():
        return []
    row = int(np.argmax(gaps))
    promised, found = (quoted(rows.states[int(code)]) for code in (rows.next_state[row], rows.state[row + 1]))
    message = f"`next_state` is {promised} but the next row's state is {found} ({np.count_nonzero(gaps):,} such rows)"
    effect = (
        "the episode is taken as cut. Check the spelling, and for missing rows"
        if given
        else 'a new episode begins. Add an `episode` column or, for loose transitions, set `ending = "truncated"`'
    )
    return [warning("broken-episode", f"{message}, so {effect}.", rows.place(row, "next_state"))]


def _closing_rows(rows: StepRows, terminal: Flags) -> Flags:
    """Whether each row but the last ends an episode. A terminal state's row may follow the one that leads there."""
    flags = [flag for flag in (rows.terminated, rows.truncated) if flag is not None]
    closes: Flags = np.logical_or.reduce(flags)[:-1] if flags else np.zeros(len(rows.state) - 1, bool)
    if terminal.any():
        if rows.next_state is not None:
            closes |= np.append(terminal, False)[rows.next_state[:-1]]
        inside = terminal[rows.state]
        closes = (closes & ~inside[1:]) | inside[:-1]
    return closes


def _after_the_end(rows: StepRows, row: int) -> Diagnostic:
    message = (
        f"This episode already ended on line {_line(rows, row)}. Flag only an episode's last row, remove the rows"
        " after its end, or add a column to `episode` that tells the two apart."
    )
    return error("row-after-end", message, rows.place(row + 1, "episode"))


def _repeated_step(rows: StepRows, row: int, same: bool) -> Diagnostic:
    fault = "claims the same step as" if same else "has an earlier step than"
    message = (
        f"This row {fault} line {_line(rows, row)}, in one episode. Remove a duplicate, or use `episode` and `step`"
        " columns that tell them apart."
    )
    return error("duplicate-step", message, rows.place(row + 1, "step"))


def _line(rows: StepRows, row: int) -> int | None:
    place = rows.place(row, "state")
    return place.line if isinstance(place, Place) else None
