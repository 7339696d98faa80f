"""What `simulate` prints."""

import math
from collections.abc import Iterator

from spec_rl.diagnostics import plural
from spec_rl.figures import figure, figures
from spec_rl.output.summaries import Table
from spec_rl.output.text.layout import paragraphs
from spec_rl.problem import Average
from spec_rl.questions.simulate import Simulation, Summary


def render(simulation: Simulation, saved_as: str | None = None) -> str:
    setting = simulation.setting
    title = f"{setting.title}: {plural(len(simulation.totals), 'episode')}{setting.following}"
    saved = [f"Wrote {saved_as}. Read it back as a [log], with the same discount, horizon or criterion."]
    return paragraphs([title, *headline(simulation)], table(simulation), [*trust(simulation), *saved * bool(saved_as)])


def total_word(simulation: Simulation) -> str:
    word = "cost" if simulation.setting.minimized else "reward"
    return f"{word} per step" if isinstance(simulation.setting.optimality, Average) else f"total {word}"


def headline(simulation: Simulation) -> list[str]:
    total = simulation.total
    mean, low, high, worst = figures(
        [total.mean, total.percentiles["5"], total.percentiles["95"], simulation.worst_5_percent], 4
    )
    return [
        f"The {total_word(simulation)} averages {mean}, and nine episodes in ten lie between {low} and {high}.",
        f"In the worst 5% it averages {worst}.",
    ]


def table(simulation: Simulation) -> Table:
    summaries = [(total_word(simulation), simulation.total), *simulation.measures.items()]
    rows = [(title, _cells(one)) for title, one in summaries]
    titles = [title for title in rows[0][1] if title != "exact mean" or not math.isnan(simulation.total.exact)]
    return Table(
        [("", titles), *((heading, [cells[title] for title in titles]) for heading, cells in rows)], dict(rows)
    )


def _cells(summary: Summary) -> dict[str, str]:
    marks = {"median" if mark == "50" else f"{mark}th percentile": value for mark, value in summary.percentiles.items()}
    tails = {"mean of the lowest 5%": summary.lowest_5_percent}, {"mean of the highest 5%": summary.highest_5_percent}
    rows = {
        "mean": summary.mean,
        "exact mean": summary.exact,
        "standard deviation": summary.sd,
        **tails[0],
        **marks,
        **tails[1],
    }
    return dict(zip(rows, figures(rows.values(), 4)))


def trust(simulation: Simulation) -> Iterator[str]:
    setting, steps = simulation.setting, plural(simulation.steps, "step")
    if isinstance(setting.optimality, Average):
        exact = "" if math.isnan(simulation.total.exact) else " The exact mean is the long run's."
        yield f"Each episode's figure is the average of its first {steps}.{exact}"
    elif simulation.cut and simulation.completed:
        yield f"After {steps}, {simulation.cut:,} were cut, and the mean of their rest was added."
    elif simulation.cut:
        yield f"These are the totals of the first {steps}, after which {simulation.cut:,} were still going."
    for name, one in simulation.measures.items():
        if one.left_out:
            yield f"The spread of {name} leaves out the {plural(one.left_out, 'episode')} in which it divides by 0."
    if setting.optimality.discount < 1:
        yield f"The total is discounted by {setting.optimality.discount:.6g} a step."
    yield f"Sampled with seed {simulation.seed}: the mean's standard error is {figure(simulation.total.error, 2)}."
    if setting.episodes is not None:
        yield (
            f"The steps are drawn from the log's {plural(setting.episodes, 'episode')}, as if the state were Markov."
            " The log's own luck is not in these figures."
        )
