"""A result as a tidy table: a row for each state, and for each stage under a horizon."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from spec_rl.problem import Choices, Names, Result, Stages
from spec_rl.problem.arrays import Array, Floats, Ints
from spec_rl.problem.findings import Baseline, LogSummary
from spec_rl.problem.findings.questions import Constrained, Measures
from spec_rl.sources.policies.columns import free_title


class Named(NamedTuple):
    """A column of names, and one for each of their variables."""

    text: pl.Series
    variables: dict[str, pl.Series]


def aligned(tables: list[Iterator[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Every batch of every table, with the columns of them all."""
    firsts = list(map(next, tables))
    empty = pl.concat([first.clear() for first in firsts], how="diagonal_relaxed")
    for first, rest in zip(firsts, tables):
        for frame in chain([first], rest):
            yield pl.concat([empty, frame], how="diagonal_relaxed")


def frames_of(
    result: Result, choices: Choices, constants: Mapping[str, Any], sweep: Mapping[str, Any]
) -> Iterator[pl.DataFrame]:
    """A batch of stages at a time, since a table is many times the size of the values in it."""
    stages = result.stages or Stages(result.values[None], None if result.choice is None else result.choice[None])
    states, actions = named(choices.states), named(choices.actions)
    first = 0
    for batch in stages.batches():
        columns = _columns(result, choices, states, actions, batch, first)
        first += len(batch.values)
        yield labelled(columns, constants, sweep)


def labelled(columns: Mapping[str, Any], constants: Mapping[str, Any], sweep: Mapping[str, Any]) -> pl.DataFrame:
    """A table that starts with the columns which say what was run."""
    leading = dict(constants)
    for key, value in sweep.items():
        leading[free_title(key, "sweep", columns)] = (
            json.dumps(value, default=str) if isinstance(value, list | dict) else value
        )
    table = pl.DataFrame(columns).fill_nan(None)
    return table.select(*(pl.lit(value).alias(name) for name, value in leading.items()), pl.all())


def _columns(
    result: Result, choices: Choices, states: Named, actions: Named, stages: Stages, first: int
) -> dict[str, Any]:
    cell, taken, probability = _decisions(result, choices, stages, first)
    stage, state = np.divmod(cell, len(result.values))
    columns: dict[str, Any] = {"stage": first + stage} if result.stages else {}
    _add_names(columns, "state", states, pl.Series(state))
    columns["value"] = stages.values.ravel()[cell] + 0.0
    if taken is not None:
        pair = pl.Series(taken).replace(-1, None)
        _add_names(columns, "action", actions, pl.Series(choices.pair_action).gather(pair))
        if probability is not None:
            columns["probability"] = probability
        if (log := result.finding(LogSummary)) and log.action_counts is not None:
            columns["count"] = pl.Series(log.action_counts).gather(pair)
    if result.gains is not None:
        columns["gain"] = result.gains[state] + 0.0
    if result.intervals is not None:  # under a horizon, they are the first decision's
        columns["low"], columns["high"] = np.where(first + stage == 0, result.intervals[state].T, np.nan)
    if result.visits is not None:
        columns["visits"] = result.visits[state]
    if (baseline := result.finding(Baseline)) and not result.stages:
        columns["baseline"] = baseline.values[state]
    measures = result.finding(Measures) or Measures()
    for name, start in measures.start.items():
        if (table := measures.by_state.get(name)) is not None:
            columns[free_title(name, "measure", columns)] = (
                table[np.minimum(first + stage, len(table) - 1), state] + 0.0
            )
        figures = {f"start_{name}": start}
        if measures.intervals:
            figures |= zip((f"start_{name}_low", f"start_{name}_high"), measures.intervals[name] or (np.nan, np.nan))
        columns |= {free_title(title, "measure", columns): np.full(len(cell), one) for title, one in figures.items()}
    return columns


def _decisions(result: Result, choices: Choices, stages: Stages, first: int) -> tuple[Ints, Ints | None, Floats | None]:
    """Each row's cell of the batch, its pair and its probability. A state that randomises has a row for each action."""
    cell, constrained = np.arange(stages.values.size), result.finding(Constrained)
    if stages.choice is None or constrained is None:
        return cell, None if stages.choice is None else stages.choice.ravel(), None
    mixed = constrained.policy.randomised(choices)
    stage, pair, share = mixed.take((mixed.stage >= first) & (mixed.stage < first + len(stages.values)))
    split = (stage - first) * len(result.values) + choices.pair_state[pair]
    cell = np.delete(cell, split)
    taken = stages.choice.ravel()[cell]
    rows = np.append(cell, split), np.append(taken, pair), np.append(np.where(taken < 0, np.nan, 1), share)
    order = np.argsort(rows[0], kind="stable")
    return rows[0][order], rows[1][order], rows[2][order]


def _add_names(columns: dict[str, Any], role: str, names: Named, rows: pl.Series) -> None:
    columns[role] = names.text.gather(rows)
    for variable, values in names.variables.items():
        columns[free_title(variable, role, columns)] = values.gather(rows)


def named(names: Names) -> Named:
    variables = {variable: _series(column).scatter(names.blanks, None) for variable, column in names.variables.items()}
    return Named(_text(names).scatter(names.blanks, names.blank), variables)


def _series(column: Array) -> pl.Series:
    return pl.Series(column.tolist(), dtype=pl.String) if column.dtype.kind in "OU" else pl.Series(np.asarray(column))


def _text(names: Names) -> pl.Series:
    """Numbers become text inside Polars, which is far quicker than a million Python strings."""
    columns = names.variables or {"": names.labels}
    if any(column.dtype.kind != "i" for column in columns.values()):
        return pl.Series(names.text, dtype=pl.String)
    parts = [
        pl.lit(f"{name}=" if name else "") + pl.lit(_series(column)).cast(pl.String) for name, column in columns.items()
    ]
    return pl.select(pl.concat_str(parts, separator=",")).to_series()
