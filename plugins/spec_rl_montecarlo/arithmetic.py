"""The trace: each return as a sum, then each value as their mean."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from spec_rl import Problem, TraceLine
from spec_rl.numerics import Floats

TERMS_SHOWN = 12


def trace_lines(
    problem: Problem, every_visit: bool, values: Floats, after: Callable[[int, int], float]
) -> Iterator[TraceLine]:
    log, discount, cut = problem.log, problem.discount, problem.log.cut
    returns: dict[int, list[float]] = {}
    for episode, (first, last) in enumerate(pairwise(log.first_step)):
        weights, visited = discount ** np.arange(last - first + 1), set()
        for time, state in enumerate(log.state[first:last].tolist()):
            if every_visit or state not in visited:
                visited.add(state)
                terms = log.reward[first + time : last][: problem.horizon]
                if cut[episode] and len(terms) != problem.horizon:  # the value of the state where it was cut
                    terms = np.append(terms, after(episode, len(terms)))
                returned = float((terms * weights[: len(terms)]).sum())
                returns.setdefault(state, []).append(returned)
                yield TraceLine(
                    "episode {episode}, step {step}: G({state}) = "
                    + _sum("rewards", len(terms), discount)
                    + " = {return}",
                    {"episode": episode + 1, "step": time + 1, "state": log.states[state], "discount": discount},
                    {"rewards": terms[:TERMS_SHOWN].tolist(), "return": returned},
                )
    for state, found in sorted(returns.items()):
        yield TraceLine(
            "V({state}) = (" + _sum("returns", len(found), 1) + ") / {count} = {value}",
            {"state": log.states[state], "count": len(found)},
            {"returns": found[:TERMS_SHOWN], "value": float(values[state])},
        )


def _sum(field: str, count: int, discount: float) -> str:
    """A template for the discounted sum of a list."""
    terms = [f"{{{field}[0]}}"]
    for time in range(1, min(count, TERMS_SHOWN)):
        factor = "" if discount == 1 else "{discount} * " if time == 1 else f"{{discount}}^{time} * "
        terms.append(f"{factor}{{{field}[{time}]:term}}")
    return " + ".join(terms + (["..."] if count > TERMS_SHOWN else []))
