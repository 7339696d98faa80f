"""Mean returns under a horizon, for one number of decisions after another.

A return that was cut short is completed with the value, for the decisions then left, of the state where it was cut.
That value is known by then, so there is no system to solve, and the errors pass through the same recursion.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from spec_rl import Log
from spec_rl.numerics import Floats, Ints, mean_value, owners, ratio, report_progress, total, without_unknown
from spec_rl_montecarlo.completion import GROUPS, donations, error_and_skew, grouped
from spec_rl_montecarlo.samples import Samples

FEWEST_GROUPS = 64
GROUP_CELLS = 4_000_000


class Returns:
    """Returns that each count towards the mean of one of `nodes`.

    Each begins at a `step`. If its episode is cut within the horizon, it leans on the node `cut_at`, which is else -1.
    """

    def __init__(self, log: Log, nodes: slice, node: Ints, episode: Ints, step: Ints, cut_at: Ints) -> None:
        self.log, self.nodes, self.node, self.episode, self.step, self.cut_at = log, nodes, node, episode, step, cut_at
        self.length = log.first_step[episode + 1] - step
        self.counts = np.bincount(node, minlength=nodes.stop - nodes.start)

    def growing(self, discount: float) -> Iterator[tuple[Floats, Floats]]:
        """The rewards seen in 1, 2, ... decisions: of each return, and each node's sum."""
        seen, sums, running, time = np.zeros(len(self.node)), np.zeros(len(self.counts)), np.arange(len(self.node)), 0
        while True:
            running = running[self.length[running] > time]
            paid = discount**time * self.log.reward[self.step[running] + time]
            seen[running] += paid
            sums += total(paid, self.node[running], len(sums))
            yield seen, sums
            time += 1


class StagedReturns:
    """The nodes are the states, then the pairs with imputed steps, and last the start."""

    def __init__(self, log: Log, discount: float, every_visit: bool, horizon: int) -> None:
        self.log, self.discount, self.horizon = log, discount, horizon
        states, episodes, episode = len(log.states), np.arange(len(log.last_state)), owners(log.first_step)
        step = np.arange(len(log.state))
        if not every_visit:
            step = np.unique(episode * np.int64(states) + log.state, return_index=True)[1]
        cut_at, donated, led_to = donations(log)
        self._cut_at = cut_at = np.where(log.cut, cut_at, -1)
        self._size = size = int(donated.state.max(initial=states - 1)) + 2
        ends = log.first_step[donated.episode + 1]
        # In the order in which they are worked out, since a return with no steps leans on the same stage.
        self._sets = [
            Returns(log, slice(0, states), log.state[step], episode[step], step, cut_at[episode[step]]),
            Returns(log, slice(states, size - 1), donated.state - states, donated.episode, ends, led_to),
            Returns(log, slice(size - 1, size), 0 * episodes, episodes, log.first_step[:-1], cut_at),
        ]
        self._leaning = [np.flatnonzero((one.cut_at >= 0) & (one.length < horizon)) for one in self._sets]
        self.completes = bool(len(self._leaning[0]) or len(self._leaning[-1]))
        self._reach = max(int(one.length[rows].max(initial=0)) for one, rows in zip(self._sets, self._leaning))
        self._links = list(map(self._linked, self._sets, self._leaning))

        self.visits = self._sets[0].counts
        self.solved, self.batches, self.start = self._solve()
        self.stages = self.solved[:0:-1, :states]
        self.values = self.stages[0]
        self.figures = np.append(self.values, mean_value(log.start, self.values))
        self.after = np.empty(0)
        """Nothing, as these samples are completed already."""

    def value_after(self, episode: int, steps: int) -> float:
        """The value of what follows an episode's recording, for a return that has had `steps`."""
        return float(self.solved[self.horizon - steps, self._cut_at[episode]])

    def errors(self) -> tuple[Floats, Floats]:
        """The standard error and the skew of each state's value, and last of the start value."""
        episodes, known = len(self.log.last_state), np.nan_to_num(self.solved)
        groups = min(episodes, max(min(GROUPS, GROUP_CELLS // (self._size * (self._reach + 1))), FEWEST_GROUPS))
        group = grouped(episodes, groups)
        cells = [one.node * np.int64(groups) + group[one.episode] for one in self._sets]

        def effect(index: int, decisions: int, seen: Floats, _: Floats) -> Floats:
            one = self._sets[index]
            surprise = self._completed(index, decisions, seen, known) - known[decisions, one.nodes][one.node]
            scale = ratio(np.ones(len(one.counts)), np.sqrt(one.counts * np.maximum(one.counts - 1.0, 0)), 0)
            return total(surprise, cells[index], len(scale) * groups).reshape(-1, groups) * scale[:, None]

        (effects,) = deque(self._recursion(effect, groups, self.horizon), maxlen=1)
        return error_and_skew(effects[: len(self.log.states)], effects[-1:])

    def _solve(self) -> tuple[Floats, list[Samples], Samples]:
        """Each node's value for 0, 1, ... decisions; and the whole returns of the states and of the start."""
        latest: dict[int, Floats] = {}
        unknown = np.zeros(self._size)
        unknown[: len(self.visits)] = (self.visits == 0) & ~self.log.terminal

        def mean(index: int, _: int, seen: Floats, sums: Floats) -> Floats:
            one, latest[index] = self._sets[index], seen
            return np.stack([ratio(sums, one.counts, 0), unknown[one.nodes]], axis=1)

        # With nothing to complete, no value changes once the longest episode is over.
        stages = self.horizon if self.completes else min(self.horizon, int(np.diff(self.log.first_step).max()))
        solved = np.zeros((self.horizon + 1, self._size))
        for decisions, row in enumerate(self._recursion(mean, 2, stages), 1):
            solved[decisions] = without_unknown(row[:, 0], row[:, 1], row[:, 1])
        solved[stages:] = solved[stages]
        known, nothing = np.nan_to_num(solved), np.empty(0)
        visited, _, started = (
            Samples(one.node, self._completed(index, self.horizon, latest[index], known), one.episode, nothing)
            for index, one in enumerate(self._sets)
        )
        return solved, [visited], started

    def _recursion(
        self, own: Callable[[int, int, Floats, Floats], Floats], columns: int, stages: int
    ) -> Iterator[Floats]:
        """For each number of decisions, the nodes' figures: their `own` part, and what they lean on."""
        growing, kept = [one.growing(self.discount) for one in self._sets], self._reach + 1
        table = np.zeros((2 * kept, self._size, columns))  # twice what is needed, so that it is seldom moved up
        for stage in range(stages):
            report_progress(f"stage {stage + 1:,} of {stages:,}")
            if not (first := stage % kept):
                table[: kept - 1] = table[kept:-1]
            window = table[first : first + kept]
            for index, (one, links) in enumerate(zip(self._sets, self._links)):
                window[-1, one.nodes] = own(index, stage + 1, *next(growing[index]))
                if links is not None:
                    window[-1, one.nodes] += links @ window.reshape(-1, columns)
            yield window[-1]

    def _linked(self, returns: Returns, leaning: Ints) -> Any:
        """The weight that each node gives to each node of the latest stages, as a matrix."""
        if not (self.completes and len(leaning)):
            return None
        from scipy.sparse import csr_array

        node, length = returns.node[leaning], returns.length[leaning]
        column = (self._reach - length) * self._size + returns.cut_at[leaning]
        shape = len(returns.counts), (self._reach + 1) * self._size
        return csr_array((self.discount**length / returns.counts[node], (node, column)), shape)

    def _completed(self, index: int, decisions: int, seen: Floats, known: Floats) -> Floats:
        returns, leaning, whole = self._sets[index], self._leaning[index], seen.copy()
        length = returns.length[leaning]
        whole[leaning] += self.discount**length * known[np.maximum(decisions - length, 0), returns.cut_at[leaning]]
        return whole
