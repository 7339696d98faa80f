"""Cut episodes. A cut return is completed with the value of the state where it was cut, which is sound if the
state is Markov; all the values then solve one linear system, and their errors pass through the same system."""

import numpy as np

from spec_rl import Log
from spec_rl.numerics import Chain, Floats, Ints, distinct, offsets, ratio, total, without_unknown
from spec_rl_montecarlo.samples import Samples

GROUPS = 1024
FEWEST_GROUPS = 128
GROUP_CELLS = 600_000


class Completion:
    """How much each state's mean return leans on the value of each other state."""

    def __init__(self, log: Log, batches: list[Samples], visits: Ints) -> None:
        size = len(log.states)
        keys = np.concatenate([(s.state * np.int64(size) + log.last_state[s.episode])[s.rest > 0] for s in batches])
        links, link = distinct(keys, size * size)
        state, cut_at = np.divmod(links, size)
        weight = total(np.concatenate([s.rest[s.rest > 0] for s in batches]), link, len(links)) / visits[state]
        chain = Chain(offsets(np.bincount(state, minlength=size)), cut_at, weight)
        # With no samples, or only cut ones that lean on each other, a state's value is not determined.
        self.unknown = ((visits == 0) & ~log.terminal) | chain.trapped()
        self.chain, self.log, self.batches, self.visits = chain.without(self.unknown), log, batches, visits

    def values(self, means: Floats) -> Floats:
        values, lost = self.chain.totals(np.stack([np.where(self.unknown, 0, means), self.unknown], axis=1)).T
        return without_unknown(values, lost, lost)

    def errors(self, values: Floats, start: Samples, start_value: float) -> tuple[Floats, float]:
        """Standard errors of the values and of the start value.

        Episodes are independent, so they are dealt into groups, and each group's effect on every value is solved for.
        """
        size, episodes = len(values), len(start.seen)
        groups = min(episodes, max(min(GROUPS, GROUP_CELLS // size), FEWEST_GROUPS))
        group = np.random.default_rng(0).permutation(episodes) % groups
        effect = np.zeros(size * groups)
        for samples in self.batches:
            surprise = np.nan_to_num(samples.completed(self.log, values) - values[samples.state])
            np.add.at(effect, samples.state * np.int64(groups) + group[samples.episode], surprise)
        scale = ratio(np.ones(size), np.sqrt(self.visits * np.maximum(self.visits - 1.0, 0)), 0)
        effect = self.chain.totals(effect.reshape(size, groups) * scale[:, None])

        leaning = total(start.rest, np.maximum(self.log.last_state, 0), size)
        own = total(start.completed(self.log, values) - start_value, group, groups)
        on_start = (own + np.einsum("s,sg->g", leaning, effect)) / np.sqrt(episodes * max(episodes - 1, 1))
        return np.sqrt(np.einsum("sg,sg->s", effect, effect)), float(np.sqrt((on_start**2).sum()))
