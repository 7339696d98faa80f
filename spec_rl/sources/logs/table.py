"""A log in table files or a data frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, stop_on_errors, warning
from spec_rl.problem import Log
from spec_rl.problem.arrays import Array, Flags, Ints, owners, spread
from spec_rl.sources.logs.ordering import reordered, row_order, split_episodes
from spec_rl.sources.logs.roles import layout_of, require_roles
from spec_rl.sources.logs.steps import StepRows, terminal_states, to_log
from spec_rl.sources.tables.sheets import Sheet
from spec_rl.sources.tables.table import Table
from spec_rl.spec.sections import LogSection


def table_log(sheets: Sequence[Sheet], section: LogSection, faults: list[Diagnostic]) -> Log:
    layout = layout_of(section)
    matched = [(sheet, layout.match(sheet, faults)) for sheet in sheets]
    require_roles(matched, section, faults)
    table = Table(matched, layout, faults)
    rows, episode, step, flags = _read(table)
    stop_on_errors(faults)

    if episode is not None and step is None and len(sheets) > 1:
        faults += _shared_ids(table, spread(episode[1], episode[0]))
    order, first = row_order(table.rows, episode, step)
    del episode
    if order is not None:
        rows, step = reordered(rows, order), None if step is None else step[order]
        flags = {role: flag[order] for role, flag in flags.items()}
    terminal = terminal_states(rows.states, section.terminal, faults)
    if section.one_step:
        first, terminated = np.arange(table.rows + 1), np.ones(table.rows, bool)
    else:
        first, terminated = split_episodes(rows, first, step, flags, terminal, section, faults)
    del step
    columns = {role: titles[0] if len(titles := table.titles(role)) == 1 else titles for role in table.roles}
    return replace(to_log(rows, first, terminated, terminal, faults), columns=columns)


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
        "This episode's id is in an earlier file too, so the two are joined."
        " If each file numbers its own episodes, add a"
        " column that tells them apart to `episode`; if they do go on, name a `step` column."
    )
    return [warning("broken-episode", message, table.place(int(np.argmax(again)), "episode"))]
