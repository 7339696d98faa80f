"""Testing results against `[expect]`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, error, listing, quoted, suggestion
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Choices
from spec_rl.problem.findings.questions import Measures
from spec_rl.problem.questions import Bound, Questions
from spec_rl.problem.spelling import plain_spelling
from spec_rl.sources.formula.scope import Scope
from spec_rl.spec.document import leaves
from spec_rl.spec.settings import Expect
from spec_rl.spec.sweeps import flattened

NOT_FIGURES = {"algorithm", "sweep", "tolerance", "policy"}
BY_STATE = ("values", "q", "policy")


class Expectation(NamedTuple):
    given: Expect
    figures: dict[Key, float | Bound]

    @classmethod
    def of(cls, given: Expect, key: Key, scope: Scope) -> "Expectation":
        figures = dict(leaves(given.model_dump(exclude=NOT_FIGURES, exclude_none=True), ()))
        for at in [at for at, wanted in figures.items() if isinstance(wanted, str)]:
            from spec_rl.sources.questions.bounds import read_bound

            figures[at] = read_bound(figures[at], (*key, *at), scope)
        return cls(given, figures)

    @property
    def size(self) -> int:
        return len(self.figures) + len(self.given.policy)


def check_results(
    expectations: Sequence[Expectation], results: Sequence[Solution], complete: bool
) -> tuple[int, list[Diagnostic]]:
    """How many figures were tested, and the misses. `complete` says that no run failed."""
    tested, misses = 0, []
    for index, expect in enumerate(expectations):
        key, selected = ("expect", index), [result for result in results if _selects(expect.given, result)]
        if not expect.size:
            message = "This expects nothing. Add `values`, `q`, `policy`, `start_value`, `gain` or `measures`."
            misses.append(error("no-expectations", message, key))
        elif not selected and complete:
            message = "No run has this `algorithm` and `sweep` point, so it tests nothing. Correct it, or remove it."
            misses.append(error("no-expectations", message, key))
        for result in selected:
            tested += expect.size
            misses += _misses(expect, result, key)
    return tested, misses


def unknown_states(expectations: Sequence[Expectation], choices: Choices) -> Iterator[Diagnostic]:
    for index, expect in enumerate(expectations):
        yield from _unknown_states(expect.given, choices, ("expect", index))


def unknown_questions(expect: Expectation, questions: Questions, key: Key) -> Iterator[Diagnostic]:
    """Each figure of a measure, a named policy or a shadow price that the spec does not have."""
    tables: dict[Any, tuple[str, Any]] = {
        "measures": ("measures", questions.measures),
        "policies": ("policies", questions.policies),
        "shadow_prices": ("constraints", questions.constraints),
    }
    for at in expect.figures:
        for place in [place for place in range(0, len(at) - 1, 2) if at[0] in tables and at[place] in tables]:
            (section, known), name = tables[at[place]], str(at[place + 1])
            if name not in known:
                message = f"{quoted(name)} is not in [{section}].{suggestion(name, known) or ' Add it there.'}"
                yield error("unknown-name", message, (*key, *at[: place + 2]))


def _unknown_states(expect: Expect, choices: Choices, key: Key) -> Iterator[Diagnostic]:
    for table in BY_STATE:
        names = list(getattr(expect, table))
        for name, state in zip(names, choices.states.find_all(names)):
            if state < 0:
                hint = suggestion(name, choices.states) or " Correct the name."
                yield error("unknown-state", f"{quoted(name)} is not a state.{hint}", (*key, table, name))


def _selects(expect: Expect, result: Solution) -> bool:
    point = result.sweep or {}
    wanted = {name: value for name, _, value in flattened(expect.sweep or {})}
    return expect.algorithm in (None, result.algorithm) and all(
        name in point and point[name] == wanted[name] for name in wanted
    )


def _misses(expect: Expectation, result: Solution, key: Key) -> Iterator[Diagnostic]:
    choices, given = result.choices, expect.given
    point = ", ".join(f"{name} = {value}" for name, value in (result.sweep or {}).items())
    who = result.algorithm + (f" at {point}" if point else "")
    names = [name for table in BY_STATE for name in getattr(given, table)]
    states = dict(zip(names, choices.states.find_all(names).tolist()))
    yield from _unknown_states(given, choices, key)
    for at, wanted in expect.figures.items():
        if at[0] in BY_STATE and states[str(at[1])] < 0:
            continue
        what, got, doubt = _figure(result, tuple(part for part in at if isinstance(part, str)), states)
        # By default a bound on a rare event keeps its meaning.
        scale = (
            min(abs(wanted.limit), 1) if isinstance(wanted, Bound) and "tolerance" not in given.model_fields_set else 1
        )
        tolerance, got = given.tolerance * scale + doubt, np.nan if got is None else got
        if not (wanted.room(got) >= -tolerance if isinstance(wanted, Bound) else abs(got - wanted) <= tolerance):
            should = wanted if isinstance(wanted, Bound) else f"{wanted:.10g} within {tolerance:.2g}"
            message = f"{what} should be {should}, and {who} gives {'no value' if np.isnan(got) else f'{got:.10g}'}."
            yield error("expectation-missed", message, (*key, *at))
    for name, action in given.policy.items():
        if states[name] >= 0 and plain_spelling(action) not in (actions := _best_actions(result, states[name])):
            given_instead = listing(actions) or "none"
            message = f"The action in {quoted(name)} should be {quoted(action)}, and {who} gives {given_instead}."
            yield error("expectation-missed", message, (*key, "policy", name))


def _figure(result: Solution, at: Key, states: dict[str, int]) -> tuple[str, float | None, float]:
    """Its name in a message, its value, and the error that is admitted for it."""
    named = result.compared.named if result.compared else {}
    match at:
        case ("values", str(state)):
            return f"The value of {quoted(state)}", result.values[states[state]], result.claimed_bound
        case ("q", str(state), str(action)):
            pair = _pairs(result.choices, states[state]).get(plain_spelling(action))
            got = None if result.q is None or pair is None else result.q[pair]
            return f"Q of {quoted(action)} in {quoted(state)}", got, result.claimed_bound
        case ("measures", str(name)):
            return _measure(result.finding(Measures), name, "")
        case ("shadow_prices", str(name)):
            return f"The shadow price of {quoted(name)}", (result.shadow_prices or {}).get(name), 0
        case ("policies", str(policy), "measures", str(name)):
            return _measure(named[policy].measures, name, f" under {quoted(policy)}")
        case ("policies", str(policy), str(field)):
            own = named[policy]
            got = {result.optimality.figure: own.headline, "loss": own.loss}.get(field)
            return f"`{field}` of {quoted(policy)}", got, own.error + result.claimed_bound * (field == "loss")
    return f"`{at[0]}`", getattr(result, str(at[0])), result.claimed_bound


def _measure(measures: Measures | None, name: str, under: str) -> tuple[str, float | None, float]:
    measures = measures or Measures()
    return f"The measure {quoted(name)}{under}", measures.start.get(name), np.nan_to_num(measures.errors.get(name, 0))


def _pairs(choices: Choices, state: int) -> dict[str, int]:
    return {plain_spelling(choices.action_of(pair)): pair for pair in choices.pairs_of(state)}


def _best_actions(result: Solution, state: int) -> list[str]:
    taken, best = -1 if result.choice is None else result.choice[state], result.best
    pairs = _pairs(result.choices, state)
    return [action for action, pair in pairs.items() if pair == taken or (best is not None and best[pair])]
