"""Cut episodes whose last row is a whole step, with nothing on where it led. Such a step is called open.

If an ending on that step would have been recorded, the step survived and counts against the chance of ending.
If not, its row only says where the episode was cut. Mistaking one for the other biases every value.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error, plural, warning
from spec_rl.problem import Log, Names
from spec_rl.problem.arrays import Array, Flags, Floats, Ints, offsets, positions, ratio, sort_order
from spec_rl.spec.sections import LastStep

NOT_RECORDED = "(not recorded)"
"""The state after a step that survived, where no like step shows what comes next."""
MANY = 5
ENOUGH_TO_BIAS = 10
MOST_BIAS = 0.75
"""In standard errors. With this much, a 95% interval still holds about nine times in ten."""


def settled(log: Log, is_open: Flags, dates: Array | None, stated: LastStep | None, flagged: bool) -> Log:
    """The log with each open step either completed or dropped.

    `dates` is the `step` column, and `flagged` says that a `terminated` flag covers the open steps.
    """
    if not is_open.any():
        return log
    last = log.first_step[1:] - 1
    dropped, doubtful = np.zeros(len(log.state), bool), is_open.copy()
    if stated == "unknown" or (stated is None and (log.cut.all() or _only_placeholders(log, is_open))):
        dropped[last[is_open]] = True
        return replace(without(log, dropped), last_step="unknown")
    if stated is None:
        ends = np.zeros(len(log.state), bool)
        ends[last[~log.cut & (np.diff(log.first_step) > 0)]] = True
        for late, shortfall in _final_stretches(log, ends, dates):
            if not (late[last] & doubtful).any():
                continue
            ended, expected = np.count_nonzero(ends & late), _expected_endings(log, ends, late)
            if too_early := expected > 0 and ended <= expected - max(shortfall, 3 * bool(ended)) * np.sqrt(expected):
                dropped |= late  # with the few endings that were caught, which would be overcounted
            if ended or too_early:
                doubtful &= ~late[last]
        if not flagged:
            _require_no_bias(log, doubtful)
            dropped[last[doubtful]] = True
    survived = is_open & ~dropped[last]
    return replace(_completed(without(log, dropped), survived), last_step="survived" if survived.any() else "unknown")


def endings_at_a_limit(log: Log, dates: Array | None) -> list[Diagnostic]:
    """A warning if the episodes that are said to have terminated pile up where the recording stopped."""
    if len(log.state) <= len(log.last_state):
        return []
    unnamed, clock = log.last_state < 0, None if dates is None else dates[log.first_step[1:] - 1]
    for times, limit in ((np.diff(log.first_step), "have the longest length"), (clock, "end on the latest `step`")):
        if times is None:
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


def _final_stretches(log: Log, ends: Flags, dates: Array | None) -> Iterator[tuple[Flags, float]]:
    """Sets of steps so near the end of the recording that their endings may be missing, with the standard errors by
    which those must fall short."""
    time = positions(log.first_step)
    if dates is not None:
        followed = np.append(time[1:] > 0, False)
        if followed.any():  # the last period, even if each episode has its own day or second in it
            yield dates > dates[followed].max(), 2
        if ends.any():  # chosen for having no endings, so it takes more to be sure
            yield dates > dates[ends].max(), 3
    yield time == time.max(), 2


def _last_pairs(log: Log, episodes: Flags) -> Ints:
    """How many of these episodes' last steps each pair took."""
    last = log.first_step[1:][episodes & (np.diff(log.first_step) > 0)] - 1
    return np.bincount(log.pair[last], minlength=len(log.choices.pair_action))


def _expected_endings(log: Log, ends: Flags, late: Flags) -> float:
    """How many of the late steps should have ended, going by the same pairs' other steps."""
    there, ended = (np.bincount(log.pair[steps], minlength=len(log.pair_counts)) for steps in (late, ends & ~late))
    return float((there * ratio(ended, log.pair_counts - there, 0)).sum())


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


def without(log: Log, steps: Flags) -> Log:
    """The log without these steps, which are the last ones of their episodes. Each is cut where they began."""
    if not steps.any():
        return log
    first_step = offsets(~steps)[log.first_step]
    shortened, last_state = np.diff(first_step) < np.diff(log.first_step), log.last_state.copy()
    last_state[shortened] = log.state[(log.first_step[:-1] + np.diff(first_step))[shortened]]
    return replace(log, **log.steps(~steps), first_step=first_step, last_state=last_state)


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
    dropped = np.zeros(len(log.state), bool)
    dropped[log.first_step[1:][lost & ~ends] - 1] = True
    return without(log, dropped)


def _with_one_more(states: Names) -> Names:
    columns = {name: np.append(column.astype(str), NOT_RECORDED) for name, column in states.variables.items()}
    return Names(columns or [*states, NOT_RECORDED])
