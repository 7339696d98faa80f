"""What `forecast` prints."""

from collections.abc import Callable, Iterator

import numpy as np

from spec_rl.diagnostics import plural
from spec_rl.figures import figure, interval, percent
from spec_rl.output.summaries import Block, Table, evenly_spaced
from spec_rl.output.text.layout import paragraphs
from spec_rl.problem.arrays import Floats, Ints
from spec_rl.questions.forecast import Forecast, Outlook

STATES = 15
STAGES = 12
STATES_ACROSS = 6
LEFT_OUT = 0.1


def render(forecast: Forecast) -> str:
    title = f"{forecast.setting.title}: what will happen{forecast.setting.following}"
    return paragraphs([title, *headline(forecast)], *details(forecast))


def details(forecast: Forecast) -> list[Block]:
    by_stage, endless, blocks = forecast.occupancy_is == "share by stage", forecast.never_ends > 0, []
    blocks.append(_ranked(forecast, "ending", "chance", lambda one: one.arrivals))
    if by_stage:
        blocks.append(_stages(forecast))
    if forecast.occupancy_is != "share":
        blocks.append(
            _ranked(forecast, "state", "mean visits", lambda one: np.where(np.isinf(one.visits), 0, one.visits))
        )
    if endless and not by_stage:
        blocks.append(_ranked(forecast, "state", "long-run share", lambda one: one.shares[0]))
    return [*blocks, [_trust(forecast)]]


def headline(forecast: Forecast) -> Iterator[str]:
    outlook, bounds, by_stage = forecast.outlook, forecast.bounds, forecast.occupancy_is == "share by stage"
    within = (
        ""
        if bounds is None or np.isnan(bounds[0].steps)
        else f" (95% interval {interval([float(one.steps) for one in bounds])})"
    )
    if outlook.arrivals.any():
        likeliest = int(np.argmax(outlook.arrivals))
        yield f"It ends in {forecast.states[likeliest]} with a chance of {percent(outlook.arrivals[likeliest])}."
    if by_stage and outlook.arrivals.any():
        yield f"With a chance of {percent(forecast.never_ends)} it is still going after the last decision."
    elif forecast.never_ends and not by_stage:
        yield (
            f"With a chance of {percent(forecast.never_ends)} it never ends."
            if outlook.arrivals.any()
            else "It never ends."
        )
    if np.isfinite(forecast.steps):
        yield f"It takes {figure(forecast.steps)} step{'s' * (figure(forecast.steps) != '1')} on average{within}."
    if per_step := forecast.per_step:
        verb = "costs" if forecast.setting.minimized else "earns"
        yield f"In the long run a step{' then' * bool(outlook.arrivals.any())} {verb} {figure(per_step['reward'])}."
        yield from (f"{name}: {figure(value)} in the long run." for name, value in per_step["measures"].items())


def _ranked(forecast: Forecast, noun: str, title: str, of: Callable[[Outlook], Floats]) -> Block:
    amounts, is_chance = of(forecast.outlook), title != "mean visits"
    if not (count := int(np.count_nonzero(amounts))):
        return []
    shown = _largest(amounts, min(count, STATES))
    written = list(map(percent, amounts[shown])) if is_chance else [figure(one) for one in amounts[shown]]
    columns = [(noun, forecast.states.take(shown).text), (title, written)]
    if forecast.bounds:
        ends = zip(*(of(one)[shown] for one in forecast.bounds))
        columns.append(
            (
                "95% interval",
                [" to ".join(percent(end, 3) for end in one) if is_chance else interval(one) for one in ends],
            )
        )
    rest = (percent if is_chance else figure)(np.delete(amounts, shown).sum())
    more = f"... and {count - len(shown):,} more, with {rest} in all. --format json has each."
    return Table(columns, [title], more * (count > len(shown)))


def _stages(forecast: Forecast) -> Table:
    shares = forecast.outlook.shares
    stages = evenly_spaced(len(shares), STAGES if len(shares) > 2 * STAGES else len(shares))
    states = np.sort(_largest(shares.sum(axis=0), min(STATES_ACROSS, int(shares.any(axis=0).sum()))))
    rest = np.delete(shares[stages], states, axis=1).sum(axis=1)
    columns = [
        (name, [percent(one, 3) for one in shares[stages, state]])
        for name, state in zip(forecast.states.take(states), states)
    ]
    numeric = [name for name, _ in columns]
    if rest.max() > LEFT_OUT:  # no few states tell the story
        columns, numeric = [("most likely", [_likeliest(forecast, shares[stage]) for stage in stages])], []
    elif rest.any():
        columns, numeric = [*columns, ("all others", [percent(one, 3) for one in rest])], [*numeric, "all others"]
    labels = [str(stage) if stage < len(shares) - 1 else "after" for stage in stages]
    more = f"These are {len(stages)} of the stages. --format json has every stage and state."
    return Table([("stage", labels), *columns], numeric, more * (len(stages) < len(shares)))


def _likeliest(forecast: Forecast, shares: Floats) -> str:
    top = _largest(shares, min(4, int(np.count_nonzero(shares))))
    return "; ".join(f"{name} {percent(share, 3)}" for name, share in zip(forecast.states.take(top), shares[top]))


def _largest(amounts: Floats, count: int) -> Ints:
    top = np.argpartition(-amounts, count - 1)[:count]
    return top[np.lexsort((top, -amounts[top]))]


def _trust(forecast: Forecast) -> str:
    if (episodes := forecast.setting.episodes) is None:
        return "Worked out from the model, with no sampling and no discount."
    shown = "; the intervals show the sampling error" if forecast.bounds else ""
    return f"Counted from {plural(episodes, 'episode')}, with no discount{shown}."
