"""`optimal` against QuantEcon, mdpsolver and Storm: python tests/benchmarks/planning.py [FAMILY[:SIZE[:SEED]]...]

Every answer must be within 1e-6 of the largest value. Each peer gets its fastest method at its loosest sufficient
tolerance, found by trying them; a method is stopped once it is slower than that peer's best so far.
"""

import math
import multiprocessing
import signal
import sys
from functools import partial

import numpy as np
import peers
from timing import row, timed
from workloads import FAMILIES

import spec_rl

ACCURACY = 1e-6
LOOSENESS = (1000, 100, 10, 3, 1, 0.1, 0.01, 0.001)
LONGEST_SECONDS = 5


def time_ours(pairs, tolerance):
    """A new model each time, so that nothing is carried over."""
    runs = [timed(partial(spec_rl.solve, pairs.problem(), "optimal", tolerance=tolerance)) for _ in range(6)]
    return min(seconds for seconds, _ in runs), runs[-1][1].values


def try_method(method, truth, tolerance, limit, report):
    for looseness in LOOSENESS:
        run, read = method(tolerance * looseness)
        signal.setitimer(signal.ITIMER_REAL, limit)  # ends this process
        seconds, answer = timed(run)
        signal.setitimer(signal.ITIMER_REAL, 0)
        if np.abs(np.asarray(read(answer)) - truth).max() <= tolerance:
            report.value = min(
                [seconds, *(timed(method(tolerance * looseness)[0])[0] for _ in range(2 * (seconds < 2)))]
            )
            return


def time_peer(peer, pairs, truth, tolerance):
    best, context = (math.inf, f"over {LONGEST_SECONDS} s"), multiprocessing.get_context("fork")
    for name, method in peer(pairs).items():
        report = context.Value("d", math.inf)
        child = context.Process(
            target=try_method, args=(method, truth, tolerance, min(1.5 * best[0] + 0.05, LONGEST_SECONDS), report)
        )
        child.start()
        child.join()
        best = min(best, (report.value, name)) if report.value < math.inf else best
    return best


def main(instances):
    row("family", "states", "outcomes", "spec-rl", "QuantEcon", "mdpsolver", "Storm", "ratio")
    ratios = []
    for instance in instances:
        family, *arguments = instance.split(":")
        pairs = FAMILIES[family](*map(int, arguments))
        truth = spec_rl.solve(pairs.problem()).values
        tolerance = ACCURACY * np.abs(truth).max()
        ours, values = time_ours(pairs, tolerance)
        assert np.abs(values - truth).max() <= tolerance
        able = (peers.quantecon, peers.mdpsolver, peers.storm) if pairs.discount < 1 else (None, None, peers.storm)
        theirs = [time_peer(peer, pairs, truth, tolerance) if peer else (math.inf, "cannot") for peer in able]
        ratios.append(min(theirs)[0] / ours)
        cells = [f"{1000 * seconds:,.0f} ms ({name})" if seconds < math.inf else name for seconds, name in theirs]
        row(
            instance,
            f"{len(truth):,}",
            f"{pairs.transitions.nnz:,}",
            f"{1000 * ours:,.1f} ms",
            *cells,
            f"{ratios[-1]:.1f}x",
        )
    print(f"geometric mean: {np.exp(np.mean(np.log(ratios))):.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:] or FAMILIES)
