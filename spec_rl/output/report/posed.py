"""The problem as it was posed: its goal, its settings and its source, in the spec's own words."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from spec_rl.diagnostics import SpecError, plural
from spec_rl.figures import figure, percent
from spec_rl.output.policies import Meanings
from spec_rl.output.report.blocks import Block, Folded, Verbatim
from spec_rl.output.summaries import Table
from spec_rl.pipeline.configuring import Assignments
from spec_rl.pipeline.loading import SpecProblem
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Average, Model
from spec_rl.problem.names import label
from spec_rl.problem.naming import plain
from spec_rl.sources.parameters import Parameters
from spec_rl.spec.document import Document
from spec_rl.spec.keys import section_names
from spec_rl.spec.sections import is_frame

ROWS, ENTRIES, MAP_SIDE = 200, 40, 60
QUESTIONS = ("policy", "measures", "policies", "constraints", "sweep")


def file_name(path: str) -> str:
    """Without the sender's folders."""
    return PureWindowsPath(path).name


def command(document: Document, settings: Assignments, name: str, *arguments: str) -> Verbatim:
    sets = [word for key, value in settings for word in ("--set", f"{key}={_typed(value)}")]
    file = re.sub("^-", "./-", file_name(document.file or "spec.toml"))
    return Verbatim([shlex.join(["spec-rl", name, file, *arguments, *sets])])


def posed(problem: SpecProblem, results: Sequence[Solution], size: str, assignments: Assignments) -> Iterator[Block]:
    data, document = problem.document.data, problem.document
    settings = [
        ("Goal", _goal(problem, any(one.optimized for one in results))),
        ("Start", _start(problem)),
        ("Size", size),
    ]
    settings += [("Method", _method(result)) for result in results]
    settings += [("Set for this run", f"{key} = {written(value)}") for key, value in assignments]
    yield _pairs("setting", settings)
    if data.get("parameters"):
        yield _parameters(document)
    for variable, entries in meanings(data).items():
        names = dict.fromkeys(name for entry in entries.values() for name in entry)
        columns = [(name, [entry.get(name, "-") for entry in entries.values()]) for name in names]
        yield Table([(variable, list(entries)), *columns], names)
    section = next(name for name in section_names() if name in data)
    source = dict(data[section])
    if section == "grid":
        yield from _grid(source)
    if results[0].log and not results[0].grade:
        yield list(results[0].log.heading())
    for key in [key for key, value in source.items() if isinstance(value, list) and _are_rows(value)]:
        yield Folded(f"The {plural(len(source[key]), 'row')} of {key}", [_rows(source.pop(key))])
    yield _pairs(section, list(_flat(source)))
    yield _pairs("also asked", list(_flat({key: data[key] for key in QUESTIONS if key in data})))


def meanings(data: Mapping[str, Any]) -> Meanings:
    """Where the rules read `fares[tier]`, each tier stands for a fare."""
    rules, parameters = data.get("rules") or {}, data.get("parameters") or {}
    variables, found = {**rules.get("state", {}), **rules.get("action", {})}, dict[str, dict[str, dict[str, str]]]()
    read = set(re.findall(r"(\w+)\s*\[\s*(\w+)\s*\](?!\s*\[)", repr(rules)))
    for name, variable in product(parameters, variables):
        if (name, variable) in read and isinstance(given := plain(parameters[name]), list | dict):
            entries = given if isinstance(given, dict) else dict(enumerate(given))
            for value, entry in entries.items() if len(entries) <= ENTRIES and "file" not in entries else ():
                found.setdefault(variable, {}).setdefault(str(value), {})[name] = written(entry)
    return found


def written(value: Any) -> str:
    """A value of the spec, to be read."""
    if isinstance(value, Solution):
        return f"the policy from {value.algorithm}"
    if is_frame(value):
        return "a data frame"
    if isinstance(value, Mapping | list | tuple) or np.ndim(value):
        more = [f"... {len(value):,} in all"] * (len(value) > ENTRIES)
        if isinstance(value, Mapping):
            return f"{{ {', '.join([f'{key} = {written(value[key])}' for key in list(value)[:ENTRIES]] + more)} }}"
        return f"[{', '.join([*map(written, value[:ENTRIES]), *more])}]"
    if isinstance(value, str):
        return file_name(value) if re.match(r"~?[/\\].*\.|[A-Za-z]:[/\\]", value) else value
    return str(value).lower() if isinstance(value, bool) else label(plain(value))


def _typed(value: Any) -> str:
    """As `--set` takes it."""
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_typed(str(key))} = {_typed(entry)}' for key, entry in value.items())}}}"
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_typed, value))}]"
    return json.dumps(written(value) if isinstance(value, str) else plain(value), ensure_ascii=False, default=written)


def _goal(problem: SpecProblem, is_optimized: bool) -> str:
    aim, amount = ("The least", "cost") if problem.objective == "minimize" else ("The most", "reward")
    aim = aim if is_optimized and problem.choices.has_choices else "To know the"
    if isinstance(problem.optimality, Average):
        return f"{aim} {amount} per step, in the long run."
    span = f" over a horizon of {plural(problem.horizon, 'decision')}" if problem.horizon else ""
    discount = "no discount" if problem.discount == 1 else f"a discount of {problem.discount:.10g} a step"
    return f"{aim} total {amount}{span}, with {discount}."


def _start(problem: SpecProblem) -> str:
    if not isinstance(model := problem.source, Model):
        return "Where the log's episodes began."
    if model.default_start:
        return "None is stated, so every state that acts counts alike."
    starts = np.flatnonzero(model.start)
    if len(starts) > 8:
        return f"Any of {len(starts):,} states."
    return "; ".join(
        model.states[state] + f" ({percent(model.start[state], 3)})" * (len(starts) > 1) for state in starts.tolist()
    )


def _method(result: Solution) -> str:
    idle = ("cautious",) if result.grade or not result.log else ("starts",)
    applying = {name: value for name, value in result.options.items() if name not in idle}
    options = [f"{name} = {written(value)}" for name, value in applying.items() if value is not None]
    return f"{result.algorithm}{' with ' * bool(options)}{', '.join(options)}"


def _parameters(document: Document) -> Table:
    given, parameters, values = document.data["parameters"], Parameters.of(document.data, document.folder), []
    for name, value in given.items():
        values.append(written(value))
        if isinstance(value, str):
            with suppress(SpecError):
                values[-1] += f" = {figure(parameters.number(value, ('parameters', name)))}"
    columns = [("parameter", list(given)), ("value", values)]
    if doubts := document.data.get("uncertainty"):
        columns.append(("uncertainty", [written(doubts.get(name, "")) for name in given]))
    return Table(columns)


def _grid(source: dict[str, Any]) -> Iterator[Block]:
    """Takes the map and its letters out of `source`."""
    rows, cells = [row.strip() for row in source.pop("map").strip().splitlines()], source.pop("cells", {})
    if max(len(rows), len(rows[0])) <= MAP_SIDE:
        yield Verbatim(rows)
    key = {".": "floor", "#": "a wall", "S": "the start"}
    for letter, cell in cells.items():
        when = "on leaving it" if cell.get("on") == "leave" else "on arrival"
        parts = [key[letter]] if letter in key else []
        parts += [f"a reward of {written(cell['reward'])} {when}"] if "reward" in cell else []
        parts += [f"moves on to {cell['send_to']}"] if cell.get("send_to") else []
        key[letter] = "; ".join(parts + ["the episode ends"] * bool(cell.get("terminal"))) or "floor"
    drawn = set("".join(rows))
    yield _pairs("on the map", [entry for entry in key.items() if entry[0] in drawn])


def _are_rows(entries: list[Any]) -> bool:
    return len(entries) > 1 and all(isinstance(entry, dict | list) for entry in entries)


def _rows(entries: list[Any]) -> Table:
    rows = [entry if isinstance(entry, dict) else dict(enumerate(entry[:ENTRIES])) for entry in entries[:ROWS]]
    headings = dict.fromkeys(key for row in rows for key in row)
    return Table([(str(key), [written(row.get(key, "")) for row in rows]) for key in headings], (), _more(len(entries)))


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, Mapping) and not prefix:
            yield from _flat(value, f"{key}.")
        elif value is not None:
            yield f"{prefix}{key}", written(value)


def _pairs(heading: str, pairs: list[tuple[str, str]]) -> Table | None:
    keys, values = ([pair[side] for pair in pairs[:ROWS]] for side in (0, 1))
    return Table([(heading, keys), ("", values)], (), _more(len(pairs))) if pairs else None


def _more(count: int) -> str:
    return f"These are the first {ROWS} of {count:,}: the spec has the others." * (count > ROWS)
