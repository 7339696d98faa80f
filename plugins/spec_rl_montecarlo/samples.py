"""The returns that a log holds."""

from typing import NamedTuple

import numpy as np

from spec_rl import Log
from spec_rl.numerics import Batch, Flags, Floats, Ints, map_batches, owners, seen_returns, spread


class Samples(NamedTuple):
    """A return for each visit that counts."""

    state: Ints
    seen: Floats
    """The discounted rewards to the end of the recording."""
    episode: Ints
    rest: Floats
    """The weight of what came after the recording: 0 unless the episode was cut."""

    def completed(self, after: Floats) -> Floats:
        """Each return, with the value `after` each episode's recording for what is missing."""
        if not len(self.rest):
            return self.seen
        whole: Floats = self.seen + self.rest * after[self.episode]
        return whole


def collect(log: Log, discount: float, every_visit: bool) -> list[Samples]:
    """The samples, in batches. With no episode cut, `episode` and `rest` are left empty to save memory."""
    cut = log.cut
    any_cut = cut.any()

    def sample(batch: Batch) -> Samples:
        state, seen = log.state[batch.steps], batch.accumulate(log.reward[batch.steps], discount)
        step, episode = (slice(None), owners(batch.first)) if every_visit else batch.first_visits(state)
        if not any_cut:
            return Samples(state[step], seen[step], np.empty(0, int), np.empty(0))
        rest = _rest(batch, cut, discount)[step]
        return Samples(state[step], seen[step], episode + batch.episodes.start, rest)

    return map_batches(log, sample, len(log.states))


def from_start(log: Log, discount: float) -> Samples:
    """One return for each episode, from its first state."""
    seen = seen_returns(log, discount)
    rest = log.cut * discount ** np.diff(log.first_step) if log.cut.any() else np.empty(0)
    return Samples(log.first_state, seen, np.arange(len(seen)), rest)


def _rest(batch: Batch, cut: Flags, discount: float) -> Floats:
    steps_left = spread(np.diff(batch.first), batch.first) - batch.time()
    weight: Floats = batch.powers(discount)[steps_left] * spread(cut[batch.episodes], batch.first)
    return weight
