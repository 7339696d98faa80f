"""Columns that play no role, are named as if they did, and would change the answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, error, quoted
from spec_rl.problem.arrays import Array, Flags, Ints, distinct, spread
from spec_rl.sources.logs.ordering import within
from spec_rl.sources.logs.roles import KINDS, SPELLINGS
from spec_rl.sources.logs.steps import StepRows
from spec_rl.sources.tables.header import Layout, Roles, plain
from spec_rl.sources.tables.reader import TableReader
from spec_rl.sources.tables.sheets import Sheet
from spec_rl.spec.sections import LogSection

Matched = list[tuple[Sheet, Roles]]
FOR_CHOOSING = ("action", "propensity")
"""The roles that only an optimiser misses in silence."""


class Column(NamedTuple):
    title: str
    role: str
    cells: Array


class Reading(NamedTuple):
    """The rows as they were read without those columns."""

    rows: StepRows
    first: Ints
    terminated: Flags
    terminal: Flags

    def last(self, episodes: Flags | bool = True) -> Flags:
        """The last row of each of these episodes."""
        flags = np.zeros(len(self.rows.state), bool)
        flags[self.first[1:] - 1] = episodes
        return flags

    @property
    def ended(self) -> Flags:
        """The episodes that ended, by a flag or in a terminal state."""
        rows, last = self.rows, self.first[1:] - 1
        arrives = rows.next_state is not None and np.append(self.terminal, False)[rows.next_state[last]]
        ended: Flags = self.terminated | self.terminal[rows.state[last]] | arrives
        return ended


def candidates(matched: Matched, section: LogSection) -> dict[str, str]:
    """The role that each such column may play, by its plain name."""
    settled = {*matched[0][1], *(role for role, names in section.columns or () if names is False)}
    settled |= {"step"} if section.one_step else set()
    free = [_free_columns(sheet, roles) for sheet, roles in matched]
    return {
        name: role
        for role, names in SPELLINGS.items()
        for name in names
        if role not in settled and all(name in columns for columns in free)
    }


def including(candidates: dict[str, str], matched: Matched, layout: Layout) -> tuple[Matched, Layout]:
    """The candidates are read in the same pass as the other columns, each as a role of its own."""
    kinds = {_own_role(name): KINDS[role] for name, role in candidates.items()}
    extended = [
        (sheet, roles | {_own_role(name): [_free_columns(sheet, roles)[name]] for name in candidates})
        for sheet, roles in matched
    ]
    return extended, replace(layout, kinds={**layout.kinds, **kinds})


def read(table: TableReader, candidates: dict[str, str], rows: StepRows, complaints: list[Diagnostic]) -> list[Column]:
    """Those whose cells suit their role. The table's `complaints` about the others are of no interest."""

    def next_states(role: str) -> Ints:
        names, (codes,) = table.names(role)
        known = rows.states.find_all(names)
        found: Ints = np.append(np.where(known < 0, len(rows.states), known), -1)[codes]
        return found

    def ids(role: str) -> Ints:
        first, code, _ = table.runs(role)
        return spread(code, first)

    readers: dict[str, Callable[[str], Array]] = {
        "episode": ids,
        "step": table.order,
        "action": lambda role: table.names(role)[1][0],
        "next_state": next_states,
        "terminated": table.flags,
        "truncated": table.flags,
        "propensity": table.numbers,
    }
    columns = []
    for name, role in candidates.items():
        complaints.clear()
        cells = readers[role](_own_role(name))
        if not complaints:
            columns.append(Column(table.titles(_own_role(name))[0], role, cells))
    return columns


def refusals(columns: list[Column], reading: Reading, section: LogSection) -> dict[str, Diagnostic]:
    """For each role, an error at the first row that its column would have read otherwise."""
    found: dict[str, Diagnostic] = {}
    in_order = any(
        column.role == "step" and not within(column.cells[1:] <= column.cells[:-1], reading.first).any()
        for column in columns
    )
    for title, role, cells in columns:
        test, effect = EFFECTS[role]
        if (role == "step" and in_order) or not (differing := test(cells, reading)).any():
            continue
        remedy = f"set `columns = {{ {role} = {quoted(title)} }}`"
        if section.one_step and role not in FOR_CHOOSING:
            remedy = f'replace `one_step` with `ending = "truncated"` or `"terminated"`, and {remedy}'
        message = (
            f"The column {quoted(title)} is not read, and as `{role}` it would {effect}. To read it, {remedy}."
            f" If it means something else, set `columns = {{ {role} = false }}`."
        )
        place = reading.rows.place(int(np.argmax(differing)), _own_role(plain(title)))
        found.setdefault(role, error("unread-column", message, place))
    return found


def _own_role(name: str) -> str:
    return f"unread {name}"


def _free_columns(sheet: Sheet, roles: Roles) -> dict[str, int]:
    taken = {at for positions in roles.values() for at in positions}
    return {plain(title): at for at, title in enumerate(sheet.header) if at not in taken}


def _other_episodes(ids: Ints, reading: Reading) -> Flags:
    """The rows at which the id changes within an episode, or runs on from one that was never said to be over."""
    changes, rows = ids[1:] != ids[:-1], reading.rows
    if rows.terminated is None and rows.next_state is None and len(reading.first) > len(ids):
        _, code = distinct(ids + 1, int(ids.max()) + 2)
        return (np.bincount(code)[code] > 1) & (ids >= 0)
    return np.append(False, within(changes, reading.first))


def _out_of_order(step: Array, reading: Reading) -> Flags:
    return np.append(False, within(step[1:] < step[:-1], reading.first))


def _other_successors(next_state: Ints, reading: Reading) -> Flags:
    rows, last = reading.rows, reading.last()
    if rows.states.variables:
        return np.zeros(1, bool)
    if len(reading.first) > len(last):  # every row is an episode of its own
        lost = (next_state < len(rows.states)) | ~reading.last(reading.ended)
    else:
        lost = np.where(last, ~reading.last(reading.ended), next_state != np.roll(rows.state, -1))
    return lost & (next_state >= 0) & ~np.isnan(rows.reward) & ~reading.terminal[rows.state]


def _other_endings(done: Flags, reading: Reading) -> Flags:
    """A `done` flag may also be set where a cut is flagged, and on either side of the step into a terminal state."""
    rows = reading.rows
    closes = reading.terminal[rows.state] | (np.isnan(rows.reward) & reading.last())
    done = (done & ~np.roll(closes, -1)) | (closes & (done | np.roll(done, 1)))
    ended = reading.last(reading.ended)
    return np.where(done, ~ended & (rows.truncated is None or ~rows.truncated), ended & ~reading.terminal[rows.state])


def _other_cuts(truncated: Flags, reading: Reading) -> Flags:
    rows = reading.rows
    really_ended = reading.terminal[rows.state] if rows.terminated is None else rows.terminated
    goes_on = ~reading.last() & ~np.roll(np.isnan(rows.reward) | reading.terminal[rows.state], -1)
    return truncated & ~really_ended & (goes_on | reading.last(reading.terminated))


def _varies(cells: Array, within_groups: Ints) -> Flags:
    """The cells that differ from the first of their group."""
    known = np.flatnonzero(cells >= 0)[::-1]
    first = np.zeros(int(within_groups.max()) + 1, cells.dtype)
    first[within_groups[known]] = cells[known]
    differing: Flags = (cells >= 0) & (cells != first[within_groups])
    return differing


def _uneven_chances(propensity: Array, reading: Reading) -> Flags:
    rows = reading.rows
    if rows.actions is None or rows.action is None:
        return np.zeros(1, bool)
    width = len(rows.actions) + 1
    return _varies(propensity, distinct(rows.state * np.int64(width) + rows.action + 1, len(rows.states) * width)[1])


EFFECTS: dict[str, tuple[Callable[[Array, Reading], Flags], str]] = {
    "episode": (_other_episodes, "put this row in another episode"),
    "step": (_out_of_order, "put this row before the one above it"),
    "action": (lambda action, reading: _varies(action, reading.rows.state), "give this state a choice"),
    "next_state": (_other_successors, "change where this step leads"),
    "terminated": (_other_endings, "change whether this step ends its episode"),
    "truncated": (_other_cuts, "cut the episode here"),
    "propensity": (_uneven_chances, "change how much this step counts"),
}
