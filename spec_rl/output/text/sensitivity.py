"""What `sensitivity` prints."""

import math
from collections.abc import Iterator

from spec_rl.diagnostics import plural
from spec_rl.figures import figure, figures, interval, percent
from spec_rl.output.summaries import Block, Table
from spec_rl.output.text.layout import paragraphs
from spec_rl.questions.sensitivity import Sensitivity
from spec_rl.questions.sensitivity.break_even import BreakEven
from spec_rl.questions.sensitivity.joint import Draws
from spec_rl.questions.sensitivity.study import NAMED
from spec_rl.questions.sensitivity.swings import Swing

PARAMETERS = 30


def render(found: Sensitivity) -> str:
    return paragraphs(*blocks(found, f"{found.setting.title}: as written"))


def blocks(found: Sensitivity, opening: str) -> list[Block]:
    setting, written = found.setting, found.as_written
    word = setting.optimality.lead(setting.minimized).lower()
    best = (
        f". Among the named policies, {' or '.join(written.best[NAMED])} is the best" if NAMED in written.best else ""
    )
    heading = [f"{opening}, the {word}{setting.following} is {figure(written.value)}{best}."]
    decision = "The best named policy" if NAMED in written.best else "The decision at the start" * bool(written.best)
    if found.break_even:
        heading += _turning(found.break_even)
    parts = [heading + list(_widest(found.parameters, decision)), _swings(found.parameters, word)]
    if found.draws:
        parts += [list(_drawn(found.draws, word, decision)), _ranges(found.draws, word)]
    return [*parts, list(_trust(found))]


def _turning(found: BreakEven) -> Iterator[str]:
    for at, state, before, after, _ in found.changes:
        what = "the best named policy" if state is None else f"the best action in {state}"
        yield f"At {found.parameter} = {figure(at)}, {what} changes from {' or '.join(before)} to {' or '.join(after)}."
    if not found.complete:
        yield "There are more changes after those. Narrow the range to see them."


def _widest(swings: list[Swing], decision: str) -> Iterator[str]:
    if widest := next((one for one in swings if one.swing > 0), None):
        yield f"It hangs most on {widest.name}, which alone moves it by {figure(widest.swing, 4)}."
    if deciding := [one.name for one in swings if one.low.changes or one.high.changes]:
        yield f"{decision} changes with {', '.join(deciding[:PARAMETERS])}."
    elif swings and decision:
        yield f"{decision} does not change with any one parameter, within its range."
    ends = [(one.name, end) for one in swings for end in (one.low, one.high)]
    if losses := [(end.point.kept_loss, name, end.at) for name, end in ends if end.point and end.point.kept_loss > 0]:
        loss, name, at = max(losses)
        if loss > 1e-6 * max(one.swing for one in swings if one.swing >= 0):
            where = f"{name} = {figure(at, 4)}"
            yield f"Keeping the whole policy that is best as written loses up to {figure(loss, 3)}, at {where}."


def _swings(swings: list[Swing], word: str) -> Block:
    if not (shown := swings[:PARAMETERS]):
        return []
    values = figures(end.point.value if end.point else math.nan for one in shown for end in (one.low, one.high))
    numbers = [("at low", values[::2]), ("at high", values[1::2]), ("swing", figures((one.swing for one in shown), 4))]
    ranges = [f"{interval((one.low.at, one.high.at))} ({'95%' if one.has_range else '10% each way'})" for one in shown]
    columns = [("parameter", [one.name for one in shown]), ("from low to high", ranges), *numbers]
    if any(changes := list(map(_changes, shown))):
        columns.append(("best instead", changes))
    more = f"... and {len(swings) - len(shown):,} that move the {word} less."
    return Table(columns, dict(numbers), more * (len(swings) > len(shown)))


def _changes(swing: Swing) -> str:
    said = []
    for side, end in (("low", swing.low), ("high", swing.high)):
        for place, best in list(end.changes.items())[:1]:
            more = f" and {len(end.changes) - 1:,} more" * (len(end.changes) > 1)
            said.append(f"at {side}: {best[0]}{place and f' in {place}'}{more}")
    return "; ".join(said)


def _drawn(draws: Draws, word: str, decision: str) -> Iterator[str]:
    value = draws.value
    if draws.cannot_be_met:
        share = percent(draws.cannot_be_met / draws.draws, 3)
        yield f"In {share} of the draws no policy keeps the bounds. They are left out."
    counted, span = plural(draws.draws - draws.cannot_be_met, "joint draw"), interval((value["low"], value["high"]))
    yield f"Over {counted}, the {word} averages {figure(value['mean'], 4)}, and 95% lie from {span}."
    if not math.isnan(draws.decision_holds):
        yield f"{decision} stays the same in {percent(draws.decision_holds, 3)} of them."
    if math.isfinite(draws.perfect_information):
        limit, choice = ("at most ", "") if draws.is_upper_bound else ("", " a named policy")
        yield (
            f"Knowing the parameters before choosing{choice} is worth {limit}{figure(draws.perfect_information, 3)}"
            f" (standard error {figure(draws.perfect_information_error, 2)})."
        )


def _ranges(draws: Draws, word: str) -> Block:
    rows = [
        (word, draws.value),
        *draws.measures.items(),
        *((f"{word} of {name}", one) for name, one in draws.policies.items()),
    ]
    columns = [
        ("", [name for name, _ in rows]),
        ("mean", [figure(one["mean"], 5) for _, one in rows]),
        ("95% of the draws", [interval((one["low"], one["high"])) for _, one in rows]),
    ]
    if len(draws.policies) > 1:
        columns.append(("best in", [percent(one["share_best"], 3) if "share_best" in one else "" for _, one in rows]))
    return Table(columns, ("mean", "best in")) if len(rows) > 1 else []


def _trust(found: Sensitivity) -> Iterator[str]:
    if found.constrained and NAMED in found.as_written.best:
        yield "A named policy can be the best only where it keeps the bounds."
    for one in found.parameters:
        for end in [end for end in (one.low, one.high) if end.fault][:1]:
            yield f"With {one.name} = {figure(end.at)} there is no answer: {end.fault}"
    for reason in dict.fromkeys(found.not_moved.values()):
        names = [name for name, why in found.not_moved.items() if why == reason]
        yield f"Not moved, since {reason}: {', '.join(names[:PARAMETERS])}{'...' * (len(names) > PARAMETERS)}."
    if found.setting.episodes is not None:
        yield "Each figure is an estimate from the log, whose sampling error is not shown here."
    elif found.setting.following:
        yield "Each figure is solved exactly."
    else:
        yield "Each figure is solved exactly, with the policy chosen anew for those parameters."
