"""Cut episodes whose last row is a whole step, with nothing on where it led. Such a step is called open.

If an ending on that step would have been recorded, the step survived and counts against the chance of ending.
If not, its row only says where the episode was cut. Mistaking one for the other biases every value.
"""

from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error, plural, warning
from spec_rl.problem import Log, Names
from spec_rl.problem.arrays import Array, Flags, Floats, Ints, offsets, ratio, sort_order
from spec_rl.spec.sections import LastStep

NOT_RECORDED = "(not recorded)"
"""The state after a step that survived, where no like step shows what comes next."""
MANY = 5
ENOUGH_TO_BIAS = 10
MOST_BIAS = 0.75
"""In standard errors. With this much, a 95% interval still holds about nine times in ten."""


def settled(log: Log, is_open: Flags, clock: Array | None, stated: LastStep | None, flagged: bool) -> Log:
    """The log with each open step either completed or dropped.

    `clock` is the `step` of each episode's last step, and `flagged` says that a `terminated` flag covers it.
    """
    if not is_open.any():
        return log
    if stated == "unknown" or (stated is None and (log.cut.all() or _only_placeholders(log, is_open))):
        return _shortened(log, is_open)
    dropped, doubtful = np.zeros_like(is_open), is_open.copy()
    for at_limit in _limits(log, clock) if stated is None else ():
        if not (at_limit & doubtful).any():
            continue
        ended, expected = np.count_nonzero(at_limit & ~log.cut), _expected_endings(log, at_limit)
        if ended <= expected - (3 if ended else 2) * np.sqrt(expected) and expected > 0:
            # The recording stopped too soon to catch the endings. Keeping the few that it did would overcount them.
            dropped |= at_limit & (is_open | ~log.cut)
        if ended or dropped[at_limit].any():
            doubtful &= ~at_limit
    if stated is None and not flagged:
        _require_no_bias(log, doubtful)
        dropped |= doubtful
    return _completed(_shortened(log, dropped), is_open & ~dropped)


def endings_at_a_limit(log: Log, clock: Array | None) -> list[Diagnostic]:
    """A warning if the episodes that are said to have terminated pile up where the recording stopped."""
    unnamed = log.last_state < 0
    for times, limit in ((np.diff(log.first_step), "have the longest length"), (clock, "end on the latest `step`")):
        if times is None or len(log.state) <= len(unnamed):
            continue
        latest = times == times.max()
        just_short = 0 if latest.all() else (unnamed & (times == times[~latest].max())).sum()
        if (piled := (unnamed & latest).sum()) >= MANY and piled > 2 * just_short + 3 * just_short**0.5:
            message = (
                f"{piled:,} terminated episodes {limit}. They are taken to have really ended there, as the spec"
                " says. If the recording just stopped, mark them as truncated."
            )
            return [warning("time-limit", message, ("log",))]
    return []


def _limits(log: Log, clock: Array | None) -> list[Flags]:
    """The episodes that were still stepping on the last date, and those that reached the longest length."""
    lengths = np.diff(log.first_step)
    return [(times == times[lengths > 0].max()) & (lengths > 0) for times in (clock, lengths) if times is not None]


def _last_pairs(log: Log, episodes: Flags) -> Ints:
    """How many of these episodes' last steps each pair took."""
    last = log.first_step[1:][episodes & (np.diff(log.first_step) > 0)] - 1
    return np.bincount(log.pair[last], minlength=len(log.choices.pair_action))


def _expected_endings(log: Log, at_limit: Flags) -> float:
    """How many of the last steps at a limit should have ended, going by the same pairs' other steps."""
    there = _last_pairs(log, at_limit)
    chance = ratio(_last_pairs(log, ~log.cut & ~at_limit), log.pair_counts - there, 0)
    return float((there * chance).sum())


def _only_placeholders(log: Log, is_open: Flags) -> bool:
    """Whether the open steps all pay 0 although their pairs mostly pay: they are closing rows, with 0 for a blank."""
    last = log.first_step[1:][is_open] - 1
    if log.reward[last].any():
        return False
    paying: Floats = np.bincount(log.pair, log.reward != 0) / log.pair_counts
    return bool(paying[log.pair[last]].sum() >= MANY)


def _require_no_bias(log: Log, doubtful: Flags) -> None:
    """Refuse if the two readings give chances of ending that differ, for one pair or over all of them."""
    steps, ended, cut = log.pair_counts, _last_pairs(log, ~log.cut), _last_pairs(log, doubtful)
    chance = ended / steps
    bias, variance, cut = (np.append(each, each.sum()) for each in (cut * chance, ended * (1 - chance), cut))
    if ((cut >= ENOUGH_TO_BIAS) & (bias > MOST_BIAS * np.sqrt(variance))).any():
        message = (
            f"{plural(int(cut[-1]), 'cut episode')} stop on a row that has a reward, and the log does not show whether"
            ' that step could have ended them. The values depend on it. Set `last_step = "survived"` if an ending on'
            ' that step would have been recorded, or `last_step = "unknown"` if it was too early to tell.'
        )
        raise SpecError(error("missing-ending", message, ("log",)))


def _shortened(log: Log, episodes: Flags) -> Log:
    """The log with these episodes cut just before their last step."""
    if not episodes.any():
        return log
    dropped, kept, last_state = log.first_step[1:][episodes] - 1, np.ones(len(log.state), bool), log.last_state.copy()
    kept[dropped], last_state[episodes] = False, log.state[dropped]
    first_step = offsets(np.diff(log.first_step) - episodes)
    return replace(log, **log.steps(kept), first_step=first_step, last_state=last_state)


def _completed(log: Log, survived: Flags) -> Log:
    """Lead each step that survived to where the same pair led when it went on."""
    if not survived.any():
        return log
    log = replace(log, imputed=survived)
    pair, donors = log.pair[log.first_step[1:] - 1], log.donors()
    donated = np.bincount(log.pair[donors], minlength=len(log.choices.pair_action))
    lost, ends = survived & (donated[pair] == 0), _last_pairs(log, ~log.cut)[pair] > 0

    # Spreading the episodes evenly over the donors, in the order of their successors, keeps each successor's share.
    filled = np.flatnonzero(survived & ~lost)
    filled = filled[sort_order(pair[filled])]
    own, wanting = pair[filled], np.bincount(pair[filled], minlength=len(donated))
    rank = (np.arange(len(filled)) - offsets(wanting)[own] + 0.5) / wanting[own]
    outcomes = np.sort(log.pair[donors] * np.int64(len(log.states)) + log.next_state[donors])
    last_state = log.last_state.copy()
    last_state[filled] = outcomes[offsets(donated)[own] + (rank * donated[own]).astype(int)] % len(log.states)

    states, terminal = log.states, log.terminal
    if (lost & ends).any():  # dropping these steps would make their pairs seem always to end
        last_state[lost & ends], states, terminal = len(states), _with_one_more(states), np.append(terminal, False)
    log = replace(log, states=states, terminal=terminal, last_state=last_state, imputed=survived & ~lost)
    return _shortened(log, lost & ~ends)


def _with_one_more(states: Names) -> Names:
    columns = {name: np.append(column.astype(str), NOT_RECORDED) for name, column in states.variables.items()}
    return Names(columns or [*states, NOT_RECORDED])
