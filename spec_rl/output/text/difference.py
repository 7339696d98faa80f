"""What `diff` prints."""

from spec_rl.diagnostics import listing, plural
from spec_rl.figures import figure, figures
from spec_rl.output.summaries import Table
from spec_rl.output.text.layout import aligned, paragraphs
from spec_rl.output.wording import headline
from spec_rl.pipeline.diff import Difference
from spec_rl.problem.findings.questions import Measures

ROWS = 20


def render(difference: Difference) -> str:
    old, new, changes, moved = difference.old, difference.new, difference.changes, difference.moved
    heading = [f"{old.spec} -> {new.spec}"]
    heading += [
        f"States {verb}: {listing(names)}."
        for verb, names in (("added", difference.added), ("removed", difference.removed))
        if names
    ]
    first_only = " at the first stage" if new.stages and difference.later is None else ""
    decisions, values = [f"No decision changed{first_only}."] * (new.choice is not None), ["No value moved."]
    if staged := [*((0, change) for change in changes), *(difference.later or ())]:
        columns = list(zip(("stage", "state", "old", "new"), zip(*((str(at), *one) for at, one in staged[:ROWS]))))
        table = Table(columns if difference.later else columns[1:])
        decisions = [f"{plural(len(staged), 'decision')} changed{first_only}:", *aligned(table), *_more(len(staged))]
    if moved:
        states, before, after = zip(*moved[:ROWS])
        numbers = [
            ("old", figures(before)),
            ("new", figures(after)),
            ("change", figures(b - a for a, b in zip(before, after))),
        ]
        table = Table([("state", states), *numbers], ("old", "new", "change"))
        values = [f"{plural(len(moved), 'value')} moved:", *aligned(table), *_more(len(moved))]
    closing = [f"{headline(new).capitalize()}: {figure(old.shown_headline)} -> {figure(new.shown_headline)}."]
    measures = [one.finding(Measures) or Measures() for one in (old, new)]
    for name in {**measures[0].start, **measures[1].start}:
        closing.append(
            f"{name}: {' -> '.join(figure(one.shown(name)) if name in one.start else '-' for one in measures)}."
        )
    named = [one.compared.named if one.compared else {} for one in (old, new)]
    for name in {**named[0], **named[1]}:
        sides = (figure(one[name].shown) if name in one else "-" for one in named)
        closing.append(f"{headline(new).capitalize()} of {name}: {' -> '.join(sides)}.")
    if difference.breaks:
        broken = " and ".join(f"{name} = {figure(value)}" for name, value in difference.breaks.items())
        closing.append(f"The old policy does not keep the new bounds: it has {broken}.")
    elif difference.kept:
        closing.append(f"In the new problem the old policy {difference.kept.earnings(new.context)}.")
    if difference.kept and old.horizon and new.horizon and old.horizon != new.horizon:
        closing.append("The horizons differ, so it acts as it did with as many decisions left.")
    if difference.filled_in:
        closing.append(
            f"That flatters it: in {plural(difference.filled_in, 'state')} its action is missing or no longer"
            " available, and the new best one stands in."
        )
    return paragraphs(heading, decisions, values, closing)


def _more(count: int) -> list[str]:
    return [f"... and {count - ROWS:,} more, which --format json lists."] if count > ROWS else []
