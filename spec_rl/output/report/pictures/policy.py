"""Pictures of decisions: along one variable, or over several and the stage."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from spec_rl.diagnostics import printable
from spec_rl.output import maps
from spec_rl.output.policies import ANY, BY_CHANCE, NO_ACTION, TERMINAL, UNKNOWN, Axis, Decisions, runs
from spec_rl.output.report.pictures import shades
from spec_rl.output.report.pictures.grid import Map
from spec_rl.output.report.pictures.lines import MOST_POINTS, Line, lines
from spec_rl.output.report.pictures.picture import ACCENT, FAINT, Named, Picture, is_whole, layer, number, records
from spec_rl.output.report.pictures.plane import plane
from spec_rl.output.report.pictures.states import LISTED, Layout
from spec_rl.problem.arrays import Floats, Ints

TITLE = "The policy"
MIXED = "#e377c2"


def policy(decisions: Decisions, start: int = 0) -> Iterator[Picture]:
    """One for each of the decisions that make up an action."""
    result, actions = decisions.result, decisions.choices.actions
    if drawing := maps.drawing_of(result):
        yield Map(drawing, decisions).picture(start)
        return
    layout = Layout.of(result.states, (decisions.policy.stages is not None and result.horizon) or 1, start)
    shaped = layout.dimensions > 1 or (layout.dimensions and layout.axes[0].is_numeric and len(result.states) > 2)
    if not (shaped and decisions.choices.has_choices):
        return
    codes = decisions.at(np.arange(layout.stages) if layout.stages > 1 else 0).ravel()
    codes = np.where(layout.placed < 0, UNKNOWN, codes)
    if (codes == UNKNOWN).all():
        return
    parts = [Axis.of(name, column) for name, column in actions.variables.items()]
    for part in parts or [Axis("action", np.array(actions.text, object), np.arange(len(actions)))]:
        title = f"{TITLE}: {part.name}" if len(parts) > 1 else TITLE
        yield (_over_several if layout.dimensions > 1 else _along_one)(title, decisions, layout, part, codes)


def _amounts(part: Axis, codes: Ints) -> Floats:
    return np.where(codes >= 0, part.values[part.position[np.maximum(codes, 0)]], np.nan)


def _over_several(title: str, decisions: Decisions, layout: Layout, part: Axis, codes: Ints) -> Picture:
    kinds = np.where(codes >= 0, part.position[np.maximum(codes, 0)], -1)
    coloured = (
        shades.of_amounts(_amounts(part, codes), partial(decisions.meant, part.name))
        if part.is_numeric
        else shades.of_kinds(kinds, [name + decisions.meant(part.name, name) for name in part.labels])
    )
    coloured = coloured.marking(codes == BY_CHANCE, MIXED, "by chance").marking(
        codes == TERMINAL, shades.NOTHING, "terminal"
    )
    coloured = coloured.marking(codes == ANY, FAINT, "any action")
    labels, cells = np.array([*part.labels, ""], object), layout.cells
    blank = " A blank cell has no known decision." * bool((codes[layout.placed >= 0] == UNKNOWN).any())

    def tips(shown: Ints) -> list[str]:
        stages, states = np.divmod(shown, len(layout.states))
        return list(map("{}: {}".format, layout.named(shown), map(decisions.words, states, codes[shown], stages)))

    caption = f"Colour is {part.name}, by {cells.down.name} and {cells.across.name}.{blank}{layout.note}"
    return plane(title, caption, cells, coloured, tips, lambda shown: labels[kinds[shown]].tolist())


def _along_one(title: str, decisions: Decisions, layout: Layout, part: Axis, codes: Ints) -> Picture:
    (axis,), codes = layout.axes, codes[layout.axes[0].in_order()]
    kinds = np.where(codes >= 0, part.position[np.maximum(codes, 0)], codes)
    used, counts = np.unique(kinds[kinds != UNKNOWN], return_counts=True)
    if part.is_numeric and len(used) > 8 and part.name not in decisions.meanings:
        gaps = " It is broken where there is no one action." * bool((codes < 0).any())
        best = None if decisions.result.shadow_prices else decisions.result.best
        if best is not None and (tied := np.count_nonzero(best) - np.count_nonzero(codes >= 0)) > 0:
            gaps += f" Where actions tie it shows one, and leaves out {tied:,} in all."
        line = Line("", axis.values, _amounts(part, codes))
        return lines(title, f"The line is {part.name}, by {axis.name}.{gaps}", [line], axis.name, part.name, "step")
    caption = f"A bar covers the values of {axis.name} that take its action."
    if len(used) > LISTED:
        caption += f" Only the {LISTED} commonest of {len(used):,} actions are drawn: look the other states up."
        used = np.sort(used[np.argsort(-counts, kind="stable")[:LISTED]])
    x, prefix, labels = (
        axis.values.astype(float),
        f"{part.name}=" * bool(decisions.choices.actions.variables),
        part.labels,
    )
    half = np.diff(x).min() / 2 if len(x) > 1 else 0.5
    names = [
        prefix + labels[kind] + decisions.meant(part.name, labels[kind]) if kind >= 0 else NO_ACTION[kind]
        for kind in used
    ]
    rows, has_gaps = [], False
    for row, kind in enumerate(used):
        taken = np.flatnonzero(kinds == kind)
        # Runs that are under a pixel apart become one, so that even a lone state stays in sight.
        ends = runs(np.zeros(len(taken), int), (np.diff(taken) > 1) & (np.diff(x[taken]) > np.ptp(x) / MOST_POINTS))
        for low, high, count in zip(taken[ends[:-1]].tolist(), taken[ends[1:] - 1].tolist(), np.diff(ends).tolist()):
            share = f" in {count:,} of the {high - low + 1:,} states" * (count <= high - low)
            tip = printable(f"{axis.name} {axis.span(low, high)}: {names[row]}{share}")
            rows += records(
                row=[row], low=[x[low] - half], high=[x[high] + half], tip=[tip], solid=[0.5 if share else 1]
            )
            has_gaps |= bool(share)
    caption += " A pale bar has other actions in between, too close to draw." * has_gaps
    if has_gaps:
        names = [f"{name}, in {np.count_nonzero(kinds == kind):,} states" for name, kind in zip(names, used)]
    style = {"height": 16, "stroke": ACCENT, "strokeWidth": 0.6}
    opacity = {"field": "solid", "type": "quantitative", "scale": None}
    bars = layer(
        "bar", style, x=number("low", axis.name, is_whole(x), nice=False), x2="high", opacity=opacity, tooltip="tip"
    )
    return Picture(title, caption, Named(names).chart(rows, [bars]))
