"""A table that is yet to be written."""

import keyword
import re
from collections.abc import Iterable, Mapping

from spec_rl.problem import Names
from spec_rl.problem.arrays import Array, Ints
from spec_rl.problem.questions import Measure

Columns = dict[str, Array | tuple[Names, Ints]]
"""Numbers, or names with each row's code."""


def titled(measures: Mapping[str, Measure], taken: Iterable[str]) -> dict[str, list[str]]:
    """A column's title for each part of each measure, which a formula can name and no role will claim."""
    titles: dict[str, list[str]] = {}
    used = set(map(_plain, taken))
    for name, measure in measures.items():
        for side in [""] if len(measure.parts) == 1 else ["_above", "_below"]:
            title = re.sub(r"\W+", "_", name) + side
            while _plain(title) in used or keyword.iskeyword(title) or not title.isidentifier():
                title = "measure_" + re.sub(r"[^A-Za-z0-9_]", "", title)
            used.add(_plain(title))
            titles.setdefault(name, []).append(title)
    return titles


def _plain(title: str) -> str:
    return title.replace("_", "").casefold()
