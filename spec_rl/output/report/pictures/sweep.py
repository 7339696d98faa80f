"""A sweep's figures, along its last key."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from spec_rl.output.report.pictures.lines import Line, lines, varies
from spec_rl.output.report.pictures.picture import FAINT, Picture, layer, number
from spec_rl.output.report.pictures.states import LISTED, dots
from spec_rl.output.wording import headline
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.sweeps import SweepRow

MOST_PICTURES = 4


def sweep(rows: Sequence[SweepRow], first: Solution) -> Iterator[Picture]:
    if not rows[0].point:
        return
    *others, key = rows[0].point
    several, word, groups = len({row.algorithm for row in rows}) > 1, headline(first), dict[str, list[SweepRow]]()
    for row in rows:
        name = ", ".join([row.algorithm] * several + [f"{other} = {row.point[other]}" for other in others])
        groups.setdefault(name, []).append(row)
    if not all(type(row.point[key]) in (int, float) for row in rows):
        yield from _by_name(groups, key, word)
        return
    groups = {name: sorted(its, key=lambda row: row.point[key]) for name, its in groups.items()}

    def line(name: str, its: list[SweepRow], figure: Callable[[SweepRow], float]) -> Line:
        return Line(name, np.array([row.point[key] for row in its]), np.array(list(map(figure, its))))

    def beside(name: str, its: list[SweepRow], entry: tuple[str, str]) -> Line:
        return line(name, its, lambda row: row.beside.get(entry, np.nan))

    drawn = [line(name, its, lambda row: row.figures.mean()) for name, its in groups.items()]
    caption = f"The {word} at each {key}."
    if any(len(row.figures) > 1 for row in rows):
        ends = (np.array([(row.figures.min(), row.figures.max()) for row in its]) for its in groups.values())
        drawn = [one._replace(band=(its[:, 0], its[:, 1])) for one, its in zip(drawn, ends)]
        caption += " A band is the range over the seeds."
    entries = list(dict.fromkeys(entry for row in rows for entry in row.beside))
    if len(groups) == 1 and (policies := [entry for entry in entries if entry[0] == "policy"]):
        reference = first.compared.reference_is if first.compared else ""
        drawn = [
            drawn[0]._replace(name=f"({reference})"),
            *(beside(one[1], next(iter(groups.values())), one) for one in policies),
        ]
    picture = lines("The sweep", caption, drawn, key, word)
    yield _with_changes(picture, rows, key) if len(groups) == 1 else picture
    for entry in [entry for entry in entries if entry[0] != "policy"][:MOST_PICTURES]:
        drawn = [beside(name, its, entry) for name, its in groups.items()]
        if varies(drawn):
            yield lines(f"The sweep: {entry[1]}", f"At each {key}.", drawn, key, entry[1])


def _with_changes(picture: Picture, rows: Sequence[SweepRow], key: str) -> Picture:
    """A threshold lies somewhere between two runs, not at either."""
    spans = [{"x": before.point[key], "x2": row.point[key]} for before, row in pairwise(rows) if row.changed]
    if not (spans and picture.chart):
        return picture
    shade = layer("rect", {"opacity": 0.22}, x=number("x", key, nice=False), x2="x2", color={"value": FAINT})
    picture.chart["layer"].insert(0, shade | {"data": {"values": spans}})
    return picture._replace(caption=f"{picture.caption} Somewhere in each grey stretch, the best decisions change.")


def _by_name(groups: dict[str, list[SweepRow]], key: str, word: str) -> Iterator[Picture]:
    named = [(f"{name}, " * bool(name) + str(row.point[key]), row) for name, its in groups.items() for row in its]
    if len(named) <= LISTED:
        seeds = [row.figures if len(row.figures) > 1 else np.full(1, np.nan) for _, row in named]
        means, ends = (
            np.array([row.figures.mean() for _, row in named]),
            np.array([(one.min(), one.max()) for one in seeds]),
        )
        yield dots(
            "The sweep",
            f"The {word} at each {key}.",
            [name for name, _ in named],
            means,
            ends,
            word,
            "range over the seeds",
        )
