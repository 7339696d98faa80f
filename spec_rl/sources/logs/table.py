"""A log in table files or a data frame."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, plural, quoted, stop_on_errors, warning
from spec_rl.numerics.kernels import ahead
from spec_rl.problem import Log
from spec_rl.problem.arrays import Flags, Ints, owners, spread
from spec_rl.sources.logs import unread
from spec_rl.sources.logs.formulas import Formulas
from spec_rl.sources.logs.ordering import reordered, row_order, split_episodes, within
from spec_rl.sources.logs.roles import layout_of, match, require_roles
from spec_rl.sources.logs.shaped import ShapedTable
from spec_rl.sources.logs.steps import StepRows, terminal_states, to_log
from spec_rl.sources.logs.terminal import terminal_by_condition
from spec_rl.sources.tables.guard import unguarded
from spec_rl.sources.tables.reader import TableReader
from spec_rl.sources.tables.sheets import Sheet
from spec_rl.spec.sections import LogSection


def table_log(sheets: Sequence[Sheet], section: LogSection, formulas: Formulas, faults: list[Diagnostic]) -> Log:
    layout, computed = layout_of(section, formulas)
    matched = [(sheet, match(sheet, layout, computed, faults)) for sheet in sheets]
    require_roles(matched, section, faults)
    roles = matched[0][1].keys()
    candidates, complaints = unread.candidates(matched, section), list[Diagnostic]()
    table = ShapedTable(*unread.including(candidates, matched, layout), formulas, computed, complaints)
    columns = {role: titles[0] if len(titles := table.titles(role)) == 1 else titles for role in roles}
    rows, episode = _read(table, roles)
    rows.computed, rows.is_dated = computed, "step" in table.dated
    if table.measured:
        rows.amounts = np.stack([table.values(node, may_be_blank=True) for node in table.measured.values()], axis=1)
    faults += complaints
    stop_on_errors(faults)
    unused = unread.read(table, candidates, rows, complaints)

    if episode is not None and rows.step is None and len(sheets) > 1:
        faults += _shared_ids(table, spread(episode[1], episode[0]))
    if isinstance(section.terminal, str):
        terminal = terminal_by_condition(table, rows, faults)
    else:
        terminal = terminal_states(rows.states, section.terminal, faults)
    faults += _measured_at_the_end(table, rows, terminal)
    order, first = row_order(table.rows, episode, rows.step)
    del episode
    if order is not None:
        rows, unused = reordered(rows, order), [column._replace(cells=column.cells[order]) for column in unused]
    if section.one_step:
        first, terminated = np.arange(table.rows + 1), np.ones(table.rows, bool)
    else:
        first, terminated = split_episodes(rows, first, terminal, section, faults)
        if table.kept is not None and order is None and not {"episode", "next_state"} & roles:
            faults += _joined_by_where(table.kept, rows, first)
        if table.shortened is not None:
            faults += _shortened_by_where(
                table.shortened if order is None else table.shortened[order], first, terminated
            )
    refusals = unread.refusals(unused, unread.Reading(rows, first, terminated, terminal), section)
    faults += [refusal for role, refusal in refusals.items() if role not in unread.FOR_CHOOSING]
    stop_on_errors(faults)
    log = to_log(rows, first, terminated, terminal, section, faults)
    return replace(log, columns=columns, unread=tuple(refusals.values()))


def _read(table: TableReader, roles: Collection[str]) -> tuple[StepRows, tuple[Ints, Ints, int] | None]:
    runs = ahead(lambda _: table.runs("episode") if "episode" in roles else None, table.rows)
    states, (state, *next_state) = table.names(*(role for role in ("state", "next_state") if role in roles))
    if (episode := runs()) and episode[1].min() < 0:
        table.require("episode", spread(episode[1] < 0, episode[0]))
    table.require("state", state < 0)
    rows = StepRows(
        unguarded(states), state, table.numbers("reward"), table.place, next_state=next(iter(next_state), None)
    )
    if "action" in roles:
        actions, (rows.action,) = table.names("action")
        rows.actions = unguarded(actions)
    readers = {"propensity": table.numbers, "terminated": table.flags, "truncated": table.flags, "step": table.order}
    return replace(rows, **{role: read(role) for role, read in readers.items() if role in roles}), episode  # type: ignore[arg-type]


def _measured_at_the_end(table: ShapedTable, rows: StepRows, terminal: Flags) -> Iterator[Diagnostic]:
    if rows.amounts is None or not terminal.any():
        return
    for (key, node), amounts in zip(table.measured.items(), rows.amounts[terminal[rows.state]].T):
        if node.reads and (count := int(np.count_nonzero(np.abs(amounts) > 0))):
            message = (
                f"{quoted(key[1])} is not 0 on {plural(count, 'row')} of a terminal state. No step is taken there, so"
                " they do not count. To count arrivals, test `next_state`; to count amounts, move them a row up."
            )
            yield warning("terminal-reward", message, key)


def _joined_by_where(kept: Ints, rows: StepRows, first: Ints) -> list[Diagnostic]:
    """Where only an episode's last row marks its end, dropping that row would go unnoticed."""
    if not (joined := within(np.diff(kept) > 1, first)).any():
        return []
    message = (
        "`where` drops the row above this one. If an episode ended there, it now runs on into the next."
        " Name an `episode` column."
    )
    return [warning("broken-episode", message, rows.place(int(np.argmax(joined)) + 1, "state"))]


def _shortened_by_where(shortened: Flags, first: Ints, terminated: Flags) -> list[Diagnostic]:
    if not (count := int(np.count_nonzero(shortened[first[1:] - 1] & ~terminated))):
        return []
    message = (
        f"`where` drops the last row of {plural(count, 'episode')}, which then count as cut. That biases the values,"
        ' unless it only sets a last date: then say `ending = "truncated"`. To value one action, give a `policy`.'
    )
    return [warning("broken-episode", message, ("log", "where"))]


def _shared_ids(table: TableReader, episode: Ints) -> list[Diagnostic]:
    """An id in two files may be one episode going on, or each file may number its own; only a step could tell."""
    file, first_file = owners(table.first_row), np.zeros(int(episode.max()) + 1, np.int32)
    first_file[episode[::-1]] = file[::-1]
    if not (again := file != first_file[episode]).any():
        return []
    message = (
        "This episode's id is in an earlier file too, so the two are joined."
        " If each file numbers its own episodes, add a"
        " column that tells them apart to `episode`; if they do go on, name a `step` column."
    )
    return [warning("broken-episode", message, table.place(int(np.argmax(again)), "episode"))]
