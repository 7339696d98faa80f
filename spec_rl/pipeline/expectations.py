"""Testing results against `[expect]`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, error, listing, quoted, suggestion
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Choices
from spec_rl.problem.spelling import plain_spelling
from spec_rl.spec.settings import Expect
from spec_rl.spec.sweeps import flattened


def figures_in(expect: Expect) -> int:
    tables = len(expect.values) + len(expect.policy) + sum(map(len, expect.q.values()))
    return tables + (expect.start_value is not None) + (expect.gain is not None)


def check_results(
    expectations: Sequence[Expect], results: Sequence[Solution], complete: bool
) -> tuple[int, list[Diagnostic]]:
    """How many figures were tested, and the misses. `complete` says that no run failed."""
    tested, misses = 0, []
    for index, expect in enumerate(expectations):
        key, selected = ("expect", index), [result for result in results if _selects(expect, result)]
        if not figures_in(expect):
            misses.append(
                error(
                    "no-expectations",
                    "This expects nothing. Add `values`, `q`, `policy`, `start_value` or `gain`.",
                    key,
                )
            )
        elif not selected and complete:
            message = "No run has this `algorithm` and `sweep` point, so it tests nothing. Correct it, or remove it."
            misses.append(error("no-expectations", message, key))
        for result in selected:
            tested += figures_in(expect)
            misses += _misses(expect, result, key)
    return tested, misses


def unknown_names(expectations: Sequence[Expect], choices: Choices) -> Iterator[Diagnostic]:
    """The faults of expectations that can be found without solving."""
    for index, expect in enumerate(expectations):
        for table in ("values", "q", "policy"):
            names = list(getattr(expect, table))
            for name, state in zip(names, choices.states.find_all(names)):
                if state < 0:
                    yield _unknown_state(name, choices, ("expect", index, table, name))


def _selects(expect: Expect, result: Solution) -> bool:
    point = result.sweep or {}
    wanted = {name: value for name, _, value in flattened(expect.sweep or {})}
    return expect.algorithm in (None, result.algorithm) and all(
        name in point and point[name] == wanted[name] for name in wanted
    )


def _misses(expect: Expect, result: Solution, key: Key) -> Iterator[Diagnostic]:
    choices, tolerance = result.choices, expect.tolerance + result.claimed_bound
    point = ", ".join(f"{name} = {value}" for name, value in (result.sweep or {}).items())
    who = result.algorithm + (f" at {point}" if point else "")

    def compare(what: str, wanted: float, got: Any, *at: str) -> Iterator[Diagnostic]:
        if got is None or not abs(got - wanted) <= tolerance:
            found = "no value" if got is None or np.isnan(got) else f"{got:.10g}"
            message = f"{what} should be {wanted:.10g} within {tolerance:.2g}, and {who} gives {found}."
            yield error("expectation-missed", message, (*key, *at))

    for figure in ("start_value", "gain"):
        if getattr(expect, figure) is not None:
            yield from compare(f"`{figure}`", getattr(expect, figure), getattr(result, figure), figure)
    names = list({**expect.values, **expect.q, **expect.policy})
    best = result.best if expect.policy else None
    for name, state in zip(names, choices.states.find_all(names).tolist()):
        if state < 0:
            yield _unknown_state(
                name, choices, (*key, next(t for t in ("values", "q", "policy") if name in getattr(expect, t)), name)
            )
            continue
        pairs = {plain_spelling(choices.action_of(pair)): pair for pair in choices.pairs_of(state)}
        if name in expect.values:
            yield from compare(
                f"The value of {quoted(name)}", expect.values[name], result.values[state], "values", name
            )
        for action, wanted in expect.q.get(name, {}).items():
            pair = pairs.get(plain_spelling(action))
            got = None if result.q is None or pair is None else result.q[pair]
            yield from compare(f"Q of {quoted(action)} in {quoted(name)}", wanted, got, "q", name, action)
        if name in expect.policy:
            taken = -1 if result.choice is None else result.choice[state]
            actions = [action for action, pair in pairs.items() if pair == taken or (best is not None and best[pair])]
            if plain_spelling(expect.policy[name]) not in actions:
                message = (
                    f"The action in {quoted(name)} should be {quoted(expect.policy[name])}, and {who} gives"
                    f" {listing(actions) or 'none'}."
                )
                yield error("expectation-missed", message, (*key, "policy", name))


def _unknown_state(name: str, choices: Choices, key: Key) -> Diagnostic:
    return error(
        "unknown-state",
        f"{quoted(name)} is not a state.{suggestion(name, choices.states) or ' Correct the name.'}",
        key,
    )
