"""The sections that answer the questions after the value, each within a budget of work."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError
from spec_rl.figures import interval
from spec_rl.output.report.blocks import Block, Folded, Section, Verbatim
from spec_rl.output.report.pictures import answers as pictures
from spec_rl.output.text import explain as explain_text
from spec_rl.output.text import forecast as forecast_text
from spec_rl.output.text import sensitivity as sensitivity_text
from spec_rl.output.text import simulate as simulate_text
from spec_rl.questions.answer import Answer
from spec_rl.questions.explain import Explanation
from spec_rl.questions.forecast import Forecast, forecast
from spec_rl.questions.player import default_steps
from spec_rl.questions.sensitivity import DRAWS, Sensitivity, sensitivity
from spec_rl.questions.sensitivity.study import Study
from spec_rl.questions.simulate import EPISODES, Simulation, simulate
from spec_rl.questions.subject import Subject

FORECAST_SIZE, FORECAST_STEPS = 20_000_000, 1_000_000
SIMULATED_SIZE, SIMULATED_STEPS = 5_000_000, 10_000_000
STUDIED_SIZE = 20_000_000
"""A size is the outcomes to go through, over all stages and all solves; or a log's steps."""
FEWEST_DRAWS = 100


def blocks_of(answer: Answer) -> list[Block]:
    if isinstance(answer, Forecast):
        *tables, trust = forecast_text.details(answer)
        picture, headline = pictures.forecast(answer), list(forecast_text.headline(answer))
        return [headline, picture, *([Folded("The figures", tables)] if picture else tables), trust]
    if isinstance(answer, Simulation):
        trust, table = list(simulate_text.trust(answer)), simulate_text.table(answer)
        return [simulate_text.headline(answer), pictures.spread(answer), table, trust]
    if isinstance(answer, Explanation):
        return list(explain_text.blocks(answer))
    if not isinstance(answer, Sensitivity):
        return []
    opening, *rest = sensitivity_text.blocks(answer, "As written")
    return [opening, pictures.tornado(answer), *rest]


class Questioner:
    def __init__(self, subject: Subject, command: Callable[..., Verbatim], known: list[Diagnostic]) -> None:
        """`known` are the warnings that the page has already."""
        self.subject, self.command, self.known = subject, command, {one.message for one in known}
        self.doubts = list[str]()
        """What the uncertain parameters do to the headline figure."""
        spec, self.steps = subject.spec, math.inf
        self.size = len(spec.log.state) if subject.is_log else len(spec.model.unrolled.outcomes.successor)
        self.size *= 1 if subject.is_log or spec.model.staged else spec.horizon or 1

    def sections(self, whole: Subject, draws: int | None, jobs: int | None, cluster: str | None) -> Iterator[Section]:
        """`whole` has the named policies too."""
        following = self.subject.setting.following
        yield Section(f"What will happen{following}", self._asked("forecast", self._forecast))
        if blocks := self._asked("simulate", self._simulation):
            yield Section(f"What might happen{following}", blocks)
        if whole.spec.document.data.get("uncertainty"):
            yield Section(
                "What it hangs on", self._asked("sensitivity", lambda: self._study(whole, draws, jobs, cluster))
            )

    def _asked(self, name: str, ask: Callable[[], tuple[Answer | None, list[str]]]) -> list[Block]:
        """`ask` gives no answer if that is too much work, and the options that it used."""
        subject, follows = self.subject, name != "sensitivity"
        is_default = subject.name == ("logged" if subject.is_log else "best")
        own = ["--policy", subject.name] * (follows and not is_default)
        try:
            answer, options = ask()
        except SpecError as failure:
            return [[f"There is no answer to this. {failure.diagnostics[0].message}"]]
        command = self.command(name, *own, *options)
        if answer is None:
            return [["This is left out, since the problem is too large for it to be quick. To get it:"], command]
        if isinstance(answer, Simulation) and not np.ptp(answer.totals) > 1e-9 * np.abs(answer.totals).max():
            return []
        doubts = [one for one in answer.diagnostics if not any(known.startswith(one.message) for known in self.known)]
        return [*blocks_of(answer), *doubts, None if follows and subject.follows_a_learner else command]

    def _forecast(self) -> tuple[Answer | None, list[str]]:
        fits = self.size <= (FORECAST_STEPS if self.subject.is_log else FORECAST_SIZE)
        found = forecast(self.subject) if fits else None
        self.steps = found.steps if found else math.inf
        return found, []

    def _simulation(self) -> tuple[Answer | None, list[str]]:
        if self.size > SIMULATED_SIZE:
            return None, []
        episodes = int(np.clip(SIMULATED_STEPS // max(min(default_steps(self.subject), self.steps), 1), 100, EPISODES))
        return simulate(self.subject, episodes, None, 0, keep=False), ["--episodes", str(episodes)] * (
            episodes < EPISODES
        )

    def _study(
        self, whole: Subject, draws: int | None, jobs: int | None, cluster: str | None
    ) -> tuple[Answer | None, list[str]]:
        solves = STUDIED_SIZE // (self.size * (10 if self.subject.is_log else 1))
        if not draws and solves < 2 * len(whole.spec.document.data["parameters"]):
            return None, []
        fitting = min(solves // FEWEST_DRAWS * FEWEST_DRAWS, DRAWS)
        count = fitting if draws is None else draws
        found = sensitivity(Study(whole, jobs, cluster, optimizing=False), count, 0, None)
        if found.draws and (span := interval((found.draws.value["low"], found.draws.value["high"]))) != "-":
            self.doubts = [
                f"That is for the parameters as written. Over their uncertainty, 95% of the answers lie from {span}."
            ]
        return found, ["--draws", str(count)] * (0 < count != DRAWS)
