"""Long-run reward per step."""

from collections.abc import Iterator

import numpy as np

from spec_rl.diagnostics import error, quoted
from spec_rl.exact.discounted import DiscountedSolver
from spec_rl.exact.failures import GainDependsOnStateError
from spec_rl.exact.record import Record
from spec_rl.exact.solver import Answer, Solver, Tolerance, chosen
from spec_rl.numerics import (
    MACHINE_EPSILON,
    Backup,
    Bellman,
    Chain,
    Floats,
    Ints,
    LinearSystem,
    greedy,
    magnitude,
    offsets,
    spread,
)

WINDOW = 20


class AverageSolver(Solver):
    """For any values `h`, the best gain from every state lies between the least and the greatest of `Th - h`.

    From `Th <= h + c` follows `T^n h <= h + n c`, since `T` is monotone and carries a constant along; and `T^n h / n`
    tends to the gain. The lower end is alike (Odoni, 1969).
    """

    def improve(self, choice: Ints) -> tuple[Floats, Floats, Ints]:
        """Howard's rule for several chains: head for a higher gain first, and only then for a higher value."""
        model = self.model
        gain, values = gain_and_bias(self.chain(choice), chosen(model.reward, choice))
        margin = 1e-10 * magnitude(gain) + 100 * self.bellman.rounding() * magnitude(values)
        if not np.ptp(gain) > margin:
            return self.switched(values, choice)
        reach, q = Bellman(model.with_reward(np.zeros(len(model.reward))), 1)(gain), self.bellman(values).q
        if (rises := reach.values > gain + margin).any():
            return values, q, np.where(rises, reach.choice, choice)
        best = greedy(model, np.where(reach.q >= spread(gain - margin, model.first_pair), q, np.nan))
        if (rises := chosen(q, best) > chosen(q, choice) + margin).any():
            return values, q, np.where(rises, best, choice)
        one, other = (quoted(model.states[int(state)]) for state in (np.argmax(gain), np.argmin(gain)))
        message = (
            f"The best long-run average depends on the state: from {one} and from {other} it differs by"
            f" {np.ptp(gain):.6g} a step. Connect the two parts, solve each alone, or use a discount."
        )
        raise GainDependsOnStateError(error("gain-depends-on-state", message, ("criterion",)))

    def estimate(self, backup: Backup) -> float:
        return (backup.high - backup.low) / 2

    def shortfall(self, backup: Backup, tolerance: Tolerance) -> float:
        # Half, since a terminal state pins the gain to 0, which may be at either end of the bracket.
        aim = tolerance.aim(abs(backup.high + backup.low) / 2, 2 * self.bellman.rounding() * backup.size) / 2
        return self.estimate(backup) / aim

    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        backup = self.bellman(values)
        gain = (backup.high + backup.low) / 2
        bound = self.estimate(backup) + 3 * self.bellman.rounding() * backup.size
        if self.model.terminal.any():  # a terminal state's gain is exactly 0
            gain, bound = 0.0, bound + abs(gain)
        return Answer(values - values[0], backup.q - gain - values[0], backup.choice, bound, gain)

    def next_values(self, values: Floats, backup: Backup) -> Floats:
        """Half a step, so that a periodic chain settles too."""
        halfway: Floats = (values + backup.values) / 2
        return halfway if self.model.terminal.any() else halfway - halfway[0]

    def shortcuts(self, tolerance: Tolerance, record: Record) -> Iterator[Answer]:
        """Value iteration, for as long as it keeps a good pace; then a nearly undiscounted policy, as a hint."""
        values, spans = np.zeros(len(self.model.states)), [np.inf] * WINDOW
        while len(spans) == WINDOW or spans[-1] < spans[-1 - WINDOW] / 2:
            backup = self.bellman(values)
            record.add("backup")
            spans.append(self.estimate(backup))
            if self.shortfall(backup, tolerance) <= 1:
                yield self.certify(values)
                return
            values = self.next_values(values, backup)
        patient = DiscountedSolver(self.model, 1 - 0.01 / len(values))
        yield next(patient.shortcuts(Tolerance(magnitude(self.model.reward) or 1), record))._replace(bound=np.inf)


def gain_and_bias(chain: Chain, reward: Floats) -> tuple[Floats, Floats]:
    """Each state's long-run reward per step, and its value relative to that."""
    label = chain.graph.closed_classes()
    recurrent = label >= 0
    _, member, rank = np.unique(label, return_index=True, return_inverse=True)
    if len(np.unique(label[recurrent])) == 1:
        return _solve_classes(chain, np.full(len(label), np.argmax(recurrent)), reward)
    anchor = np.where(recurrent, member[rank], np.arange(len(label)))
    closed, passing = chain.without(~recurrent), LinearSystem(*chain.without(recurrent))
    gain, values = _solve_classes(closed, anchor, reward * recurrent)
    # Values in separate classes are comparable once each has a long-run mean of 0.
    values -= _solve_classes(closed, anchor, values)[0]
    # Leaving the other states can take so long that it would magnify mere rounding, so that is taken out first.
    top, noise = gain[recurrent].max(), 16 * MACHINE_EPSILON * magnitude(reward)
    gain = top + passing.solve(np.where(recurrent & (top - gain > noise), gain - top, 0))
    return gain, passing.solve(np.where(recurrent, values, np.where(np.abs(reward - gain) > noise, reward - gain, 0)))


def _solve_classes(chain: Chain, anchor: Ints, reward: Floats) -> tuple[Floats, Floats]:
    """Solve `h + g = r + P h`. Each class's anchor has `h = 0`, which frees its unknown to stand for the gain."""
    is_anchor = anchor == np.arange(len(anchor))
    column = np.insert(chain.successor, chain.first[:-1], anchor)
    weight = np.insert(chain.weight * ~is_anchor[chain.successor], chain.first[:-1], is_anchor - 1.0)
    solution = LinearSystem(offsets(np.diff(chain.first) + 1), column, weight).solve(reward)
    return solution[anchor], np.where(is_anchor, 0, solution)
