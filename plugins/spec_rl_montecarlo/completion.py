"""Cut episodes. A cut return is completed with the value of the state where it was cut, which is sound if the
state is Markov; all the values then solve one linear system, and their errors pass through the same system."""

import numpy as np

from spec_rl import Log
from spec_rl.numerics import Chain, Floats, Ints, LinearSystem, distinct, offsets, owners, ratio, total, without_unknown
from spec_rl_montecarlo.samples import Samples

GROUPS = 1024
FEWEST_GROUPS = 128
GROUP_CELLS = 600_000


def donations(log: Log) -> tuple[Ints, Samples, Ints]:
    """The unknown that completes each episode; the samples of those that are not states; and where each of them led."""
    cut_at, states, none = np.maximum(log.last_state, 0), len(log.states), np.empty(0, int)
    if not len(imputed := log.imputed_steps()):
        return cut_at, Samples(none, np.empty(0), none, np.empty(0)), none
    pairs, own = distinct(log.pair[imputed], len(log.pair_counts))
    cut_at[log.imputed] = states + own
    donors = log.donors()
    node = np.searchsorted(pairs, np.arange(len(log.pair_counts)))[log.pair[donors]]
    donated = Samples(states + node, np.zeros(len(donors)), owners(log.first_step)[donors], np.ones(len(donors)))
    return cut_at, donated, log.next_state[donors]


def grouped(episodes: int, groups: int) -> Ints:
    return np.random.default_rng(0).permutation(episodes) % groups


def error_and_skew(*effects: Floats) -> tuple[Floats, Floats]:
    """From tables with a row for each figure, and each group's effect on it in the columns."""
    error = np.sqrt(np.concatenate([np.einsum("sg,sg->s", part, part) for part in effects]))
    return error, ratio(np.concatenate([np.einsum("sg,sg,sg->s", part, part, part) for part in effects]), error**3, 0)


class Completion:
    """How much each mean return leans on the others.

    The unknowns are the states' values and, for each pair with imputed steps, the mean value of where its donors led.
    """

    def __init__(self, log: Log, batches: list[Samples], visits: Ints) -> None:
        self.log, states = log, len(log.states)
        self.cut_at, donated, led_to = donations(log)
        visits = np.append(visits, np.bincount(donated.state - states))
        self.parts = [(samples, self.cut_at[samples.episode]) for samples in batches]
        self.parts += [(donated, led_to)] if len(led_to) else []

        size = len(visits)
        keys = np.concatenate([(s.state * np.int64(size) + cut_at)[s.rest > 0] for s, cut_at in self.parts])
        links, link = distinct(keys, size * size)
        source, target = np.divmod(links, size)
        weight = total(np.concatenate([s.rest[s.rest > 0] for s, _ in self.parts]), link, len(links)) / visits[source]
        chain = Chain(offsets(np.bincount(source, minlength=size)), target, weight)
        # With no samples, or only cut ones that lean on each other, a state's value is not determined.
        self.unknown = chain.trapped()
        self.unknown[:states] |= (visits[:states] == 0) & ~log.terminal
        self.system, self.visits = LinearSystem(*chain.without(self.unknown)), visits

    def solve(self, means: Floats) -> Floats:
        """All the unknowns, the states' values first."""
        gains = np.where(self.unknown, 0, np.pad(means, (0, len(self.unknown) - len(means))))
        values, lost = self.system.solve(np.stack([gains, self.unknown], axis=1)).T
        return without_unknown(values, lost, lost)

    def errors(self, solved: Floats, start: Samples, start_value: float) -> tuple[Floats, Floats]:
        """The standard error and the skew of each state's value, and last of the start value.

        Episodes are independent, so they are dealt into groups, and each group's effect on every value is solved for.
        """
        size, episodes, known = len(solved), len(start.seen), np.nan_to_num(solved)
        groups = min(episodes, max(min(GROUPS, GROUP_CELLS // size), FEWEST_GROUPS))
        group = grouped(episodes, groups)
        scale = ratio(np.ones(size), np.sqrt(self.visits * np.maximum(self.visits - 1.0, 0)), 0)
        effect = np.zeros(groups * size)
        for samples, cut_at in self.parts:
            surprise = np.nan_to_num(samples.seen + samples.rest * known[cut_at] - solved[samples.state])
            np.add.at(effect, group[samples.episode] * size + samples.state, surprise * scale[samples.state])
        effect = self.system.solve(effect.reshape(groups, size).T, rough=True)

        own = total(start.completed(known[self.cut_at]) - start_value, group, groups)
        leaning = np.einsum("s,sg->g", total(start.rest, self.cut_at, size), effect)
        of_start = (own + leaning)[None] / np.sqrt(episodes * max(episodes - 1, 1))
        return error_and_skew(effect[: len(self.log.states)], of_start)
