"""Pictures of the questions' answers."""

import numpy as np

from spec_rl.diagnostics import printable
from spec_rl.figures import figure
from spec_rl.output import wording
from spec_rl.output.report.pictures.picture import COLOURS, Named, Picture, layer, number, own_colour, records
from spec_rl.output.report.pictures.states import Layout, dots, histogram, over_states
from spec_rl.output.text.simulate import total_word
from spec_rl.pipeline.solution import Solution
from spec_rl.problem.findings.questions import Policies
from spec_rl.questions.forecast import Forecast
from spec_rl.questions.sensitivity import Sensitivity
from spec_rl.questions.simulate import Simulation

PARAMETERS = 15


def policies(result: Solution, compared: Policies) -> Picture:
    named = {f"({compared.reference_is})": compared.reference, **compared.named}
    amounts = np.array([one.shown for one in named.values()])
    ends = np.array([one.interval or (np.nan, np.nan) for one in named.values()])
    word = result.optimality.lead(result.minimized).lower()
    caption = f"The {word} of each. {'Less' if result.minimized else 'More'} is better."
    return dots("The policies", caption, list(named), amounts, ends, word, wording.confidence(result))


def forecast(found: Forecast) -> Picture | None:
    outlook, kind = found.outlook, found.occupancy_is
    if kind == "share by stage" and len(found.states.variables) > 1:  # one stage at a time would show next to nothing
        kind = "visits"
    word = {"visits": "mean visits", "share": "long-run share", "share by stage": "chance"}[kind]
    figures = (
        np.where(found.ends | np.isinf(outlook.visits), np.nan, outlook.visits)[None]
        if kind == "visits"
        else outlook.shares
    )
    layout = Layout.of(found.states, len(figures), int(np.argmax(np.nan_to_num(figures[0]))))
    caption = (
        "The chance of each state at each stage, and after the last."
        if len(figures) > 1
        else f"The {word} of each state."
    )
    if layout.dimensions > 1 and not (layout.stages > 1 and len(found.states) <= len(COLOURS)):
        figures, caption = np.where(figures > 0, figures, np.nan), f"{caption} A blank cell is never visited."
    return over_states("Where the time goes", caption, word, layout, figures)


def spread(found: Simulation) -> Picture:
    word = total_word(found)
    return histogram(
        "The spread", f"The {word} of {len(found.totals):,} simulated episodes.", found.totals, word, "episodes"
    )


def tornado(found: Sensitivity) -> Picture | None:
    swings, written = [one for one in found.parameters if one.swing > 0][:PARAMETERS], found.as_written.value
    if not swings:
        return None
    word, rows = found.setting.optimality.lead(found.setting.minimized).lower(), []
    for row, swing in enumerate(swings):
        for end, colour in zip((swing.low, swing.high), COLOURS):
            if end.point:
                tip = printable(f"{swing.name} = {figure(end.at)}: {figure(end.point.value)}")
                rows += records(row=[row], x=[written], x2=[end.point.value], colour=[colour], tip=[tip])
    bars = layer(
        "bar", {"height": 16, "opacity": 0.85}, x=number("x", word), x2="x2", color=own_colour(), tooltip="tip"
    )
    caption = f"The {word} with one parameter moved at a time. The table has the ranges."
    key = list(zip(COLOURS, ("the parameter low", "the parameter high")))
    return Picture("Each parameter alone", caption, Named([one.name for one in swings]).chart(rows, [bars]), key)
