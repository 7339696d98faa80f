"""What might happen: episodes played under a policy, and the spread of their totals."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error
from spec_rl.numerics import Floats
from spec_rl.problem.naming import plain
from spec_rl.questions.answer import Answer
from spec_rl.questions.columns import Columns
from spec_rl.questions.player import Player
from spec_rl.questions.subject import Subject

EPISODES = 10_000
PERCENTILES = (5, 25, 50, 75, 95)
TAIL = 0.05


class Summary(NamedTuple):
    mean: float
    error: float
    """The mean's standard error."""
    sd: float
    percentiles: dict[str, float]
    lowest_5_percent: float
    highest_5_percent: float
    """The means of those episodes."""
    exact: float
    left_out: int = 0
    """From a ratio's spread: the episodes that would divide by 0."""

    @classmethod
    def of(cls, exact: float, above: Floats, below: Floats | None = None) -> "Summary":
        """A ratio's mean is that of its totals. Its spread is over the episodes that have one of their own."""
        size = 1.0 if below is None else below.mean() or math.nan
        mean = above.mean() / size
        excess = above - mean * (1 if below is None else below)
        error = excess.std(ddof=1) / abs(size) / math.sqrt(len(above)) if len(above) > 1 else math.nan
        own = np.sort(above if below is None else above[below != 0] / below[below != 0])
        own = own if len(own) and not math.isnan(mean) else np.full(1, np.nan)
        tail = math.ceil(TAIL * len(own))
        marks = dict(zip(map(str, PERCENTILES), np.percentile(own, PERCENTILES, method="inverted_cdf").tolist()))
        sd = own.std(ddof=1) if len(own) > 1 else math.nan
        tails, left_out = (
            (float(own[:tail].mean()), float(own[-tail:].mean())),
            0 if below is None else int((below == 0).sum()),
        )
        return cls(float(mean), float(error), float(sd), marks, *tails, exact, left_out)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Answer):
    total: Summary
    measures: dict[str, Summary]
    totals: Floats
    """Each episode's."""
    steps: int
    """The most that an episode took, or could."""
    seed: int
    cut: int
    completed: bool
    """Whether the episodes that were cut had the mean of their rest added."""
    played: Columns | None
    """The columns of a log, if they were kept."""

    @property
    def worst_5_percent(self) -> float:
        return self.total.highest_5_percent if self.setting.minimized else self.total.lowest_5_percent

    def fields(self) -> dict[str, Any]:
        total = self.total._asdict() | {"worst_5_percent": self.worst_5_percent}
        figures = {"total": total, "measures": {name: one._asdict() for name, one in self.measures.items()}}
        return {"episodes": len(self.totals), "steps": self.steps, "seed": self.seed, "cut": self.cut, **plain(figures)}


def simulate(subject: Subject, episodes: int | None, steps: int | None, seed: int, keep: bool) -> Simulation:
    if not (
        1 <= (episodes or 1) <= limits.EPISODES and 1 <= (steps or 1) <= limits.EPISODE_STEPS and seed >= 0
    ) or 0 in (episodes, steps):
        message = (
            f"Ask for 1 to {limits.EPISODES:,} episodes of 1 to {limits.EPISODE_STEPS:,} steps, and a seed from 0 up."
        )
        raise SpecError(error("invalid-value", message))
    subject.require_a_policy_at_the_start()
    player = Player(subject, steps)
    count = episodes or min(EPISODES, limits.SIMULATED_STEPS // player.longest) or 1
    totals, kept = player.play(count, seed, keep)
    rows = iter(range(1, len(totals)))
    parts = {name: [next(rows) for _ in one.parts] for name, one in subject.questions.measures.items()}

    def summary(rows: list[int]) -> Summary:
        above, below, *_ = *(player.exact(row) for row in rows), 1.0
        return Summary.of(above / (below or math.nan), *totals[rows])

    return Simulation(
        subject.setting,
        subject.diagnostics(*player.doubts(count)),
        summary([0]),
        {name: summary(rows) for name, rows in parts.items()},
        totals[0],
        player.longest,
        seed,
        player.cut,
        player.completes,
        player.as_columns(kept) if keep else None,
    )
