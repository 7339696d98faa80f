"""A log in table files or a data frame: which rows make an episode, and in what order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, Place, error, listing, quoted, stop_on_errors, warning
from spec_rl.problem import Log
from spec_rl.problem.arrays import Array, Flags, Ints, offsets, owners, sort_order, spread
from spec_rl.sources.faults import report_rows
from spec_rl.sources.steps import StepRows, terminal_states, to_log
from spec_rl.sources.tables.header import Kind, Layout, Roles, plain
from spec_rl.sources.tables.sheets import Sheet
from spec_rl.sources.tables.table import Table
from spec_rl.spec.sections import LogSection

KINDS: dict[str, Kind] = {
    "episode": "id",
    "step": "order",
    "state": "name",
    "action": "name",
    "reward": "number",
    "next_state": "name",
    "terminated": "flag",
    "truncated": "flag",
    "propensity": "number",
}
ROLES_OF_ONE_STEP = ("state", "action", "reward", "propensity")


def layout_of(section: LogSection) -> Layout:
    given = section.columns.model_dump(exclude_none=True) if section.columns else {}
    named = {role: [names] if isinstance(names, str) else names for role, names in given.items()}
    kinds = {role: KINDS[role] for role in ROLES_OF_ONE_STEP} if section.one_step else KINDS
    return Layout(
        kinds, ("state", "reward"), {role: named[role] for role in kinds if role in named}, ("log", "columns")
    )


def table_log(sheets: Sequence[Sheet], section: LogSection, faults: list[Diagnostic]) -> Log:
    layout = layout_of(section)
    matched = [(sheet, layout.match(sheet, faults)) for sheet in sheets]
    _require_roles(matched, section, faults)
    table = Table(matched, layout, faults)
    rows, episode, step, flags = _read(table)
    stop_on_errors(faults)

    if episode is not None and step is None and len(sheets) > 1:
        faults += _shared_ids(table, spread(episode[1], episode[0]))
    order, first = _order(table.rows, episode, step)
    del episode
    if order is not None:
        rows, step = _reordered(rows, order), None if step is None else step[order]
        flags = {role: flag[order] for role, flag in flags.items()}
    terminal = terminal_states(rows.states, section.terminal, faults)
    if section.one_step:
        first, terminated = np.arange(table.rows + 1), np.ones(table.rows, bool)
    else:
        first, terminated = _episodes(rows, first, step, flags, terminal, section, faults)
    del step
    columns = {role: titles[0] if len(titles := table.titles(role)) == 1 else titles for role in table.roles}
    return replace(to_log(rows, first, terminated, terminal, faults), columns=columns)


def _require_roles(matched: list[tuple[Sheet, Roles]], section: LogSection, faults: list[Diagnostic]) -> None:
    sheet, roles = matched[0]
    for other, its_roles in matched[1:]:
        if differing := sorted(roles.keys() ^ its_roles.keys()):
            message = (
                f"Only one of this file and {quoted(sheet.name)} has {listing(differing)}. Give them the same columns."
            )
            faults.append(error("missing-column", message, other.header_place(0)))
    if len(roles.get("next_state", roles.get("state", ()))) != len(roles.get("state", roles.get("next_state", ()))):
        faults.append(error("conflicting-keys", "`next_state` needs as many columns as `state`.", ("log", "columns")))
    if section.one_step:
        named = section.columns.model_fields_set.difference(ROLES_OF_ONE_STEP) if section.columns else ()
        if clashes := [*sorted(named), *(["ending"] if section.ending == "truncated" else [])]:
            message = f"With `one_step` each row is a whole, terminated episode, so {listing(clashes)} cannot apply. Remove one."
            faults.append(error("conflicting-keys", message, ("log", "one_step")))
    else:
        faults += _missing_ends(sheet, roles, section)
    stop_on_errors(faults)


def _missing_ends(sheet: Sheet, roles: Roles, section: LogSection) -> list[Diagnostic]:
    faults = []
    done = next((name for name in sheet.header if plain(name) in ("done", "isdone", "terminal", "isterminal")), None)
    hint = (
        f" If {quoted(done)} marks true endings only, set `columns = {{ terminated = {quoted(done)} }}`."
        if done
        else ""
    )
    if not ("terminated" in roles or section.terminal or section.ending):
        message = (
            'The log does not say how its episodes end. Set `ending = "terminated"` if nothing more is earned after'
            ' the last row, or `ending = "truncated"` if the recording just stopped; or list the `terminal` states.'
        )
        faults.append(error("missing-ending", message + hint, ("log",)))
    elif done and "terminated" not in roles and sheet.header.index(done) not in roles.get("truncated", ()):
        faults.append(warning("unused-option", f"The column {quoted(done)} is not read.{hint}", ("log",)))
    if not ({"episode", "terminated", "truncated", "next_state"} & roles.keys() or section.terminal):
        message = (
            'Nothing tells the episodes apart. Name their column, as in `columns = { episode = "..." }`, or set'
            " `one_step = true` if each row is an episode of its own."
        )
        faults.append(error("missing-column", message + hint, ("log",)))
    return faults


def _read(table: Table) -> tuple[StepRows, tuple[Ints, Ints, int] | None, Array | None, dict[str, Flags]]:
    roles, episode = table.roles, None
    if "episode" in roles:
        episode = table.runs("episode")
        if episode[1].min() < 0:
            table.require("episode", spread(episode[1] < 0, episode[0]))
    states, (state, *next_state) = table.names(*(role for role in ("state", "next_state") if role in roles))
    table.require("state", state < 0)
    rows = StepRows(states, state, table.numbers("reward"), table.place, next_state=next(iter(next_state), None))
    if "action" in roles:
        rows.actions, (rows.action,) = table.names("action")
    if "propensity" in roles:
        rows.propensity = table.numbers("propensity")
    flags: dict[str, Flags] = {role: table.flags(role) for role in ("terminated", "truncated") if role in roles}
    return rows, episode, table.order("step") if "step" in roles else None, flags


def _shared_ids(table: Table, episode: Ints) -> list[Diagnostic]:
    """An id in two files may be one episode going on, or each file may number its own; only a step could tell."""
    file, first_file = owners(table.first_row), np.zeros(int(episode.max()) + 1, np.int32)
    first_file[episode[::-1]] = file[::-1]
    if not (again := file != first_file[episode]).any():
        return []
    message = (
        "This episode's id is in an earlier file too, so the two are joined. If each file numbers its own episodes, add a"
        " column that tells them apart to `episode`; if they do go on, name a `step` column."
    )
    return [warning("broken-episode", message, table.place(int(np.argmax(again)), "episode"))]


def _order(count: int, episode: tuple[Ints, Ints, int] | None, step: Array | None) -> tuple[Ints | None, Ints | None]:
    """The rows by episode and step, or `None` if they are in order; and the episodes' offsets, if a column gives them."""
    if episode is None:
        # Steps that repeat are counted within episodes, which only the file's order can then tell apart.
        unordered = step is not None and (step[1:] < step[:-1]).any() and len(np.unique(step)) == count
        return np.argsort(step) if unordered and step is not None else None, None
    first, code, episodes = episode
    if len(code) == episodes and (step is None or not _within(step[1:] < step[:-1], first).any()):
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


def _within(between: Flags, first: Ints) -> Flags:
    """A test of each row against the next, kept only where both are in one episode."""
    between[first[1:-1] - 1] = False
    return between


def _reordered(rows: StepRows, order: Ints) -> StepRows:
    arrays = {name: array[order] for name, array in vars(rows).items() if isinstance(array, np.ndarray)}
    place = rows.place
    return replace(rows, **arrays, place=lambda row, role: place(int(order[row]), role))  # type: ignore[arg-type]


def _episodes(
    rows: StepRows,
    first: Ints | None,
    step: Array | None,
    flags: dict[str, Flags],
    terminal: Flags,
    section: LogSection,
    faults: list[Diagnostic],
) -> tuple[Ints, Flags]:
    """The episodes' offsets, and which of them terminated."""
    count, given = len(rows.state), first is not None
    first = np.array([0, count]) if first is None else first
    closes = _closing_rows(rows, flags, terminal)
    gaps = np.zeros(count - 1, bool)
    if rows.next_state is not None:
        gaps = _within((rows.next_state[:-1] != rows.state[1:]) & (rows.next_state[:-1] >= 0) & ~closes, first)
    if given:
        report_rows(faults, _within(closes, first), lambda row: _after_the_end(rows, row))
    if rows.next_state is not None and gaps.any():
        row = int(np.argmax(gaps))
        promised, found = (quoted(rows.states[int(code)]) for code in (rows.next_state[row], rows.state[row + 1]))
        message = (
            f"`next_state` is {promised} but the next row's state is {found} ({np.count_nonzero(gaps):,} such rows), so"
        )
        effect = (
            "the episode is taken as cut. Check the spelling, and for missing rows"
            if given
            else "a new episode begins. Add an `episode` column"
        )
        faults.append(warning("broken-episode", f"{message} {effect}.", rows.place(row, "next_state")))
    if (splits := gaps if given else gaps | closes).any():
        first = np.union1d(first, np.flatnonzero(splits) + 1)
    if step is not None:
        report_rows(
            faults,
            _within(step[1:] <= step[:-1], first),
            lambda row: _repeated_step(rows, row, step[row] == step[row + 1]),
        )
    stop_on_errors(faults)

    last = first[1:] - 1
    ended, stopped = (
        flags[role][last] if role in flags else np.zeros(len(last), bool) for role in ("terminated", "truncated")
    )
    stopped |= np.append(gaps, False)[last] & given
    return first, ended | (~stopped & (section.ending == "terminated"))


def _closing_rows(rows: StepRows, flags: dict[str, Flags], terminal: Flags) -> Flags:
    """Whether each row but the last ends an episode. The row of a terminal state may follow the one that leads there."""
    closes: Flags = np.logical_or.reduce(list(flags.values()))[:-1] if flags else np.zeros(len(rows.state) - 1, bool)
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
