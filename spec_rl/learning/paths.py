"""From the state paths of a `replay` to a log."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, listing, quoted, stop_on_errors, suggestion
from spec_rl.problem import Log, Model
from spec_rl.problem.arrays import offsets


def as_log(model: Model, paths: list[list[str]], seed: int, narrowed: bool) -> Log:
    """Each move takes the one action that leads there, and earns its reward, which rules may leave to a draw.

    A model that is `narrowed` has only the edges that a policy takes.
    """
    faults: list[Diagnostic] = []
    steps, random = [], np.random.default_rng(seed)
    for number, path in enumerate(paths):
        for place, move in enumerate(pairwise(path)):
            try:
                steps.append(_step(model, move, ("algorithm", "replay", number, place + 1), random, narrowed))
            except SpecError as failure:
                faults += failure.diagnostics
                break
    stop_on_errors(faults)
    pair, reward = map(np.array, zip(*steps))
    return Log(
        states=model.states,
        actions=model.actions,
        state=model.pair_state[pair],
        action=model.pair_action[pair],
        reward=reward,
        first_step=offsets(np.array([len(path) - 1 for path in paths])),
        last_state=model.states.find_all(path[-1] for path in paths),
        terminal=model.terminal,
    )


def _step(
    model: Model, move: tuple[str, str], key: Key, random: np.random.Generator, narrowed: bool
) -> tuple[int, float]:
    state, successor = model.states.find_all(move)
    if min(state, successor) < 0:
        name = move[0] if state < 0 else move[1]
        raise SpecError(error("unknown-state", f"{quoted(name)} is not a state.{suggestion(name, model.states)}", key))
    outcomes, sure, extra = model.payouts
    ways: dict[tuple[int, float], float] = defaultdict(float)
    for pair in model.pairs_of(state):
        row = pair if outcomes.row is None else outcomes.row[pair]
        begin, end = outcomes.first[row : row + 2]
        for outcome in begin + np.flatnonzero(outcomes.successor[begin:end] == successor):
            ways[pair, float(sure[pair] + extra[outcome])] += outcomes.probability[outcome]
    between = f"from {quoted(move[0])} to {quoted(move[1])}"
    if not ways:
        edge, remedy = ("edge that the policy takes", "the policy") if narrowed else ("edge", "add the edge")
        raise SpecError(error("invalid-replay", f"No {edge} leads {between}. Correct the path, or {remedy}.", key))
    if len({pair for pair, _ in ways} if model.lazy_payouts else ways) > 1:
        actions = listing(sorted({model.action_of(pair) for pair, _ in ways}))
        message = f"Several edges lead {between} (by {actions}). Write the episodes, with their actions, as a [log]."
        raise SpecError(error("invalid-replay", message, key))
    chances = np.array(list(ways.values()))
    return list(ways)[random.choice(len(ways), p=chances / chances.sum())]
