"""A model or a log from named edges or steps. Each is written out as a section, and so meets a spec's checks."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from spec_rl.diagnostics import Diagnostic, InText, Key, Place, SpecError
from spec_rl.pipeline.lint_names import lint_names
from spec_rl.problem import Log, Model
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.scope import Scope
from spec_rl.spec.document import dotted
from spec_rl.spec.sections import LastStep, LogSection, ModelSection
from spec_rl.spec.validation import validated

Name = str | int
Places = dict[Key, Place | None]


class Edge(NamedTuple):
    """One outcome of taking an action in a state. `place` is where it was written."""

    state: Name
    next_state: Name
    action: Name | None = None
    probability: float | str | None = None
    reward: float | str = 0.0
    place: Place | None = None


class LoggedStep(NamedTuple):
    """One step of an episode. A last step with no reward says where the episode stopped."""

    state: Name
    action: Name | None = None
    reward: float | None = None
    propensity: float | None = None
    place: Place | None = None


def model_from_edges(
    edges: Iterable[Edge],
    *,
    states: Iterable[Name] | None = None,
    terminal: Iterable[Name] = (),
    goals: Iterable[Name] = (),
    start: Name | Iterable[Name] | Mapping[Name, float] | None = None,
) -> Model:
    """The model that `[model]` would give with these keys. Raises `SpecError`, with faults at their edges' places."""
    from spec_rl.sources.models.section import build_model

    edges = list(edges)
    rows = [dict(zip(("from", "to", "action", "probability", "reward"), edge)) for edge in edges]
    keys = {"edges": rows, "states": states, "terminal": terminal, "goals": goals, "start": start}
    with _faults_at({("model", "edges", row): edge.place for row, edge in enumerate(edges)}) as faults:
        return build_model(validated(ModelSection, _plain(keys), ("model",)), Scope({}), Path(), Asked(), faults)


def log_from_episodes(
    episodes: Iterable[Iterable[LoggedStep]],
    *,
    terminal: Iterable[Name] | None = None,
    ending: Literal["terminated", "truncated"] | None = None,
    last_step: LastStep | None = None,
) -> Log:
    """The log that `[log]` would give with these keys. Its warnings are in its `diagnostics`."""
    from spec_rl.sources.logs.inline import inline_log

    listed = list(map(list, episodes))
    rows = [[dict(zip(("state", "action", "reward", "propensity"), step)) for step in steps] for steps in listed]
    keys = {"episodes": rows, "terminal": terminal, "ending": ending, "last_step": last_step}
    places: Places = {
        ("log", "episodes", episode, row): step.place
        for episode, steps in enumerate(listed)
        for row, step in enumerate(steps)
    }
    with _faults_at(places) as faults:
        log = inline_log(validated(LogSection, _plain(keys), ("log",)), faults)
    return replace(log, diagnostics=(*(_placed(fault, places) for fault in faults), *lint_names(log, "log")))


@contextmanager
def _faults_at(places: Places) -> Iterator[list[Diagnostic]]:
    faults: list[Diagnostic] = []
    try:
        yield faults
    except SpecError as failure:
        raise SpecError(*(_placed(fault, places) for fault in [*faults, *failure.diagnostics])) from None


def _placed(fault: Diagnostic, places: Places) -> Diagnostic:
    """A row that has no place is named by its index."""
    key = cast(Key, fault.at.key if isinstance(fault.at, InText) else fault.at)
    row = next((key[:length] for length in range(len(key) + 1) if key[:length] in places), None)
    if row is None:
        return fault
    if place := places[row]:
        return replace(fault, at=place)
    return replace(fault, message=f"{fault.message} (at {dotted(row[1:])})", at=row[:1])


def _plain(value: Any) -> Any:
    """NumPy's values and any collection, as a spec would hold them. A set is sorted, so that runs agree."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(part) for key, part in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(map(_plain, sorted(value, key=str) if isinstance(value, Set) else value))
    return value
