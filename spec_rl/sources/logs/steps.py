"""From rows in the order of their episodes to a log: which rows are steps, and how each episode ended."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, Where, error, quoted, stop_on_errors, suggestion, warning
from spec_rl.problem import Log, Names
from spec_rl.problem.arrays import Array, Flags, Floats, Ints, offsets, present
from spec_rl.problem.names import sole_action
from spec_rl.sources.faults import report_rows
from spec_rl.sources.logs import cuts, lapses
from spec_rl.sources.logs.history import with_history
from spec_rl.spec.sections import LogSection


@dataclass
class StepRows:
    """Blanks are -1 or NaN. A column that the log does not have is `None`."""

    states: Names
    state: Ints
    reward: Floats
    place: Callable[[int, str], Where]
    actions: Names | None = None
    action: Ints | None = None
    propensity: Floats | None = None
    next_state: Ints | None = None
    step: Array | None = None
    terminated: Flags | None = None
    truncated: Flags | None = None
    amounts: Floats | None = None
    computed: Collection[str] = ()
    """The roles that formulas play."""
    is_dated: bool = False
    """Whether `step` is a time, and so a clock that all episodes share."""


def terminal_states(states: Names, listed: list[str] | None, faults: list[Diagnostic]) -> Flags:
    found, terminal = states.find_all(listed or ()), np.zeros(len(states), bool)
    terminal[found[found >= 0]] = True
    for index in np.flatnonzero(found < 0).tolist():
        name = (listed or [])[index]
        message = (
            f"{quoted(name)} never occurs in the log.{suggestion(name, states) or ' Correct the name, or remove it.'}"
        )
        faults.append((warning if terminal.any() else error)("unknown-state", message, ("log", "terminal", index)))
    return terminal


def to_log(
    rows: StepRows, first: Ints, terminated: Flags, terminal: Flags, section: LogSection, faults: list[Diagnostic]
) -> Log:
    """`first` marks the episodes, and `terminated` says which of them ended, where no terminal state does."""
    last, size = first[1:] - 1, len(rows.states)
    final = rows.state[last]
    after = np.full(len(last), -1) if rows.next_state is None else rows.next_state[last]
    terminated, recent = _with_lapses(rows, first, terminated, terminal, section, faults)
    # A closing row is not a step: it only says where the episode stopped.
    closing = terminal[final] | np.isnan(rows.reward[last])
    is_open = ~closing & ~terminated & (after < 0)
    if rows.action is not None:
        closing |= is_open & (rows.action[last] < 0)
    if rows.propensity is not None:
        closing |= is_open & ~(rows.propensity[last] > 0)
    is_open &= ~closing
    step = np.ones(len(rows.state), bool)
    step[last[closing]] = False
    steps = step if closing.any() else slice(None)
    state = rows.state[steps]
    acting = present(state, size)

    # A state that has steps elsewhere cannot be an ending, so there a blank reward is a gap in the data.
    unpaid = np.isnan(rows.reward) & step
    unpaid[last[closing & ~terminal[final] & np.where(terminated, acting[final], after >= 0)]] = True
    _require_cells(rows, step, unpaid, last[terminal[final]], faults)
    terminal = terminal.copy()
    terminal[final[closing & terminated]] = True
    last_state = np.where(closing | is_open, final, np.where(terminated & ~(terminal[after] & (after >= 0)), -1, after))

    occurs = acting.copy()
    occurs[last_state[last_state >= 0]] = True
    position = np.append(np.cumsum(occurs, dtype=np.int32) - 1, -1)
    log = Log(
        states=rows.states.take(occurs),
        state=state if occurs.all() else position[state],
        reward=rows.reward[steps],
        first_step=offsets(np.diff(first) - closing),
        last_state=position[last_state],
        terminal=terminal[occurs],
        actions=rows.actions or sole_action(),
        action=None if rows.action is None else rows.action[steps],
        propensity=None if rows.propensity is None else rows.propensity[steps],
        amounts=None if rows.amounts is None else rows.amounts[steps],
    )
    log = with_history(log, section.history, is_open)
    dates = None if rows.step is None else rows.step[steps]
    faults += cuts.endings_at_a_limit(log, dates)
    if recent is not None and dates is not None:  # only some of their endings would show
        log, is_open, dates = cuts.without(log, recent[steps]), is_open & ~recent[last], dates[~recent[steps]]
    log = cuts.settled(log, is_open, dates, section.last_step, flagged=rows.terminated is not None)
    if not len(log.state):
        message = "No episode has a step: each holds only the state where it stopped."
        raise SpecError(error("empty-table", message, ("log",)))
    return log


def _with_lapses(
    rows: StepRows, first: Ints, terminated: Flags, terminal: Flags, section: LogSection, faults: list[Diagnostic]
) -> tuple[Flags, Flags | None]:
    """Which episodes terminated and, if silence ends them, the rows that are too recent to tell."""
    if section.ending == "lapsed" and not rows.is_dated:
        raise SpecError(
            error("conflicting-keys", '`ending = "lapsed"` needs a `step` column of times.', ("log", "ending"))
        )
    if not rows.is_dated or rows.step is None or section.ending not in (None, "lapsed"):
        return terminated, None
    last, ends = first[1:] - 1, np.append(terminal, False)
    unended = ~(terminated | ends[rows.state[last]] | ends[-1 if rows.next_state is None else rows.next_state[last]])
    unended &= True if rows.truncated is None else ~rows.truncated[last]
    recent = lapses.too_recent(rows.step, first)
    if section.ending == "lapsed":
        faults += lapses.loss(recent)
        return terminated | (unended & ~recent[last]), recent
    faults += lapses.refusal(unended & ~recent[last], unended, first)
    return terminated, None


def _require_cells(rows: StepRows, step: Flags, unpaid: Flags, ends: Ints, faults: list[Diagnostic]) -> None:
    def blank(role: str) -> Callable[[int], Diagnostic]:
        message = f"This step has no {role}. Fill it in or, if this state ends the episode, list it in `terminal`."
        if role in rows.computed:
            message = (
                f"This cell is blank, so the step has no {role}. Fill it in, test for it as in `0 if x == '' else x`"
                " or, if this state ends the episode, list it in `terminal`."
            )
        return lambda row: error("blank-cell", message, rows.place(row, role))

    def paid_at_end(index: int) -> Diagnostic:
        row = int(ends[index])
        message = (
            f"{quoted(rows.states[rows.state[row]])} is terminal, so nothing is earned there. A reward follows the"
            " state that it stands beside: move this one a row up."
        )
        return error("terminal-reward", message, rows.place(row, "reward"))

    def impossible(row: int) -> Diagnostic:
        message = "A propensity is the probability with which the logged action was chosen: above 0, and at most 1."
        return error("invalid-probability", message, rows.place(row, "propensity"))

    report_rows(faults, unpaid, blank("reward"))
    report_rows(faults, np.abs(rows.reward[ends]) > 0, paid_at_end)
    if rows.amounts is not None:
        message = "This cell is blank, and a measure needs it. Fill it in, or test for it as in `0 if x == '' else x`."
        lacking = step & np.isnan(rows.amounts).any(axis=1)
        report_rows(faults, lacking, lambda row: error("blank-cell", message, rows.place(row, "amounts")))
    if rows.action is not None:
        report_rows(faults, step & (rows.action < 0), blank("action"))
    if rows.propensity is not None:
        report_rows(faults, step & np.isnan(rows.propensity), blank("propensity"))
        report_rows(faults, step & ((rows.propensity <= 0) | (rows.propensity > 1 + 1e-9)), impossible)
    stop_on_errors(faults)
