"""Episodes written inline."""

import re
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import (
    Diagnostic,
    InText,
    Key,
    SpecError,
    Where,
    error,
    quoted,
    stop_on_errors,
    suggestion,
    warning,
)
from spec_rl.problem import Log, Names
from spec_rl.problem.arrays import offsets
from spec_rl.sources.logs.steps import StepRows, terminal_states, to_log
from spec_rl.spec.sections import LogSection, Step

STEP = re.compile(
    r"""\s*+(?P<name>'[^']+'|"[^"]+"|[^-+−\u2013→'"][^-+−\u2013→]*+)\s*+
    (?:(?P<sign>[-+−\u2013])\s*+(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?))?
    \s*+(?:(?:->|→|−>|\u2013>)(?!\s*+$)|$)""",
    re.VERBOSE,
)


class Written(NamedTuple):
    state: str
    action: str | None
    propensity: float | None
    reward: float | None
    at: Where


def inline_log(section: LogSection, faults: list[Diagnostic]) -> Log:
    if isinstance(listed := section.terminal, str):
        message = f"A condition goes with a `file`. List the states, as in `terminal = [{quoted(listed)}]`."
        raise SpecError(error("conflicting-keys", message, ("log", "terminal")))
    episodes = []
    for number, episode in enumerate(section.episodes or []):
        try:
            episodes.append(_steps(episode, ("log", "episodes", number)))
        except SpecError as failure:
            faults += failure.diagnostics
    stop_on_errors(faults)
    acting = [step.state for steps in episodes for step in steps if step.reward is not None]
    known = Names.unique([*acting, *(listed or ())])
    terminated = np.array([_close(steps, known, section, faults) for steps in episodes])
    stop_on_errors(faults)

    written = [step for steps in episodes for step in steps]
    states = Names.in_order(step.state for step in written)
    actions = Names.in_order(step.action for step in written if step.action is not None)
    propensity = np.array([step.propensity for step in written], float)

    def place(row: int, role: str) -> Where:
        at = written[row].at
        return at if isinstance(at, InText) else (*at, role)

    rows = StepRows(
        states,
        states.find_all(step.state for step in written),
        np.array([step.reward for step in written], float),
        place,
    )
    if actions:
        rows.actions, rows.action = actions, actions.find_all(step.action or "" for step in written)
    if not np.isnan(propensity).all():
        rows.propensity = propensity
    terminal = terminal_states(states, listed, faults)
    return to_log(rows, offsets(np.array(list(map(len, episodes)))), terminated, terminal, section, faults)


def _close(steps: list[Written], known: Names, section: LogSection, faults: list[Diagnostic]) -> bool:
    """Whether the episode terminated. A closing word that is not a state, such as `end`, is taken off."""
    closer = steps[-1]
    if closer.reward is not None:
        return section.ending != "truncated"
    if closer.state in known:
        return False
    steps.pop()
    if not steps:
        message = f"This episode has no step. A step is a state and its reward, as in {quoted(closer.state + '+1')}."
        faults.append(error("invalid-episode", message, closer.at))
    elif closer.state.casefold() in map(str.casefold, known):
        message = f"{quoted(closer.state)} has no steps, so it ends the episode.{suggestion(closer.state, known)}"
        faults.append(warning("unknown-state", message, closer.at))
    return True


def _steps(episode: str | list[Step], key: Key) -> list[Written]:
    if not isinstance(episode, str):
        return [
            Written(step.state, step.action, step.propensity, step.reward, (*key, index))
            for index, step in enumerate(episode)
        ]
    steps: list[Written] = []
    position = 0
    while position < len(episode) or not steps:
        found = STEP.match(episode, position)
        reward = float(found["number"]) * (1 if found["sign"] == "+" else -1) if found and found["number"] else None
        if not found or (reward is not None and not np.isfinite(reward)):
            rest = episode[position:].lstrip()
            message = (
                f"Cannot read a step from {quoted(rest[:30])}. Write a state and its signed reward, as in"
                " \"A+3 -> B-4 -> end\", and put a name that holds a sign in quotes: 'tier-1'+3."
            )
            raise SpecError(error("invalid-episode", message, InText(key, len(episode) - len(rest))))
        name = found["name"]
        name = name[1:-1] if name[0] in "'\"" else name.strip()
        steps.append(Written(name, None, None, reward, InText(key, found.start("name"))))
        position = found.end()
    return steps
