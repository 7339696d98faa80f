"""From an agent's Q-values to an answer."""

from collections.abc import Iterator

import numpy as np

from spec_rl.diagnostics import Diagnostic, listing, warning
from spec_rl.numerics import Counted, end_components, greedy, toward_the_end
from spec_rl.problem import Model, Policy, Result
from spec_rl.problem.arrays import Flags, Floats, Ints, magnitude, per_run

NOISY_TIES = (1e-9, 1e-6, 1e-3, 1e-2, 5e-2)
"""How far below the best, as shares of the largest value, a learner may look for a way out of a free loop."""


def learned(
    model: Model, discount: float, q: Floats, visits: Ints | None, evaluates: bool, work: str, remedy: str
) -> Result:
    """On a model."""
    q = np.asarray(q, float)
    values = per_run(np.maximum, q, model.first_pair)
    floors = (values - share * magnitude(values) for share in NOISY_TIES if discount == 1)
    return Result(
        values,
        q=None if evaluates else q,
        choice=None if evaluates else toward_the_end(model, q, greedy(model, q), floors),
        visits=None if visits is None else per_run(np.add, np.asarray(visits, np.int64), model.first_pair),
        work=work,
        diagnostics=list(_doubts(model, discount, visits, remedy)),
    )


def learned_from_log(counted: Counted, kept: Flags, discount: float, q: Floats, on_policy: bool) -> Result:
    """`q` is for the `kept` pairs. What was never observed must stay unknown."""
    log, model = counted.transitions.log, counted.model.select(kept)
    chosen = np.append(np.flatnonzero(kept), -1)[toward_the_end(model, q, greedy(model, q))]
    policy, every_q = (
        counted.logged_policy() if on_policy else Policy.choosing(counted.model, chosen),
        np.full(len(kept), np.nan),
    )
    every_q[kept] = q
    _, known = counted.identified(policy, discount, per_run(np.maximum, q, model.first_pair), every_q)
    assert known is not None
    return Result(
        np.where(log.terminal, 0.0, per_run(np.fmax, known, log.choices.first_pair, np.nan)),
        q=known,
        choice=np.where(np.isnan(np.append(known, 0)[chosen[:-1]]), greedy(log.choices, known), chosen[:-1]),
    )


def _doubts(model: Model, discount: float, visits: Ints | None, remedy: str) -> Iterator[Diagnostic]:
    tried = np.ones(len(model.reward), bool) if visits is None else visits > 0
    if not tried.all():
        where = listing(model.states.take(np.unique(model.pair_state[~tried])))
        message = (
            f"{(~tried).sum():,} of {len(tried):,} entries were never tried and keep their first value, in {where}."
        )
        yield warning("untried-entries", f"{message} {remedy} to learn them.", ("algorithm",))
    if model.reward.any() and not model.reward[tried].any():
        message = "No reward was ever seen, so nothing was learned. Explore more."
        yield warning("no-reward-seen", message, ("algorithm",))
    if discount == 1 and model.has_choices and end_components(model, model.reward == 0)[1].any():
        message = "At discount 1 a free loop never forgets an overestimate. Lower the discount, or use `optimal`."
        yield warning("free-loop", message, ("discount",))
