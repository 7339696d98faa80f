"""`optimal` against Storm's sound methods on other people's models: python tests/benchmarks/verification.py FOLDER

FOLDER holds the PRISM files named below, from the Quantitative Verification Benchmark Set (qcomp.org), whose reference
results are the answers. Storm builds each model off the clock, and both sides then solve it to a relative 1e-6.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import stormpy
from scipy import sparse
from timing import row, timed

import spec_rl

ACCURACY = 1e-6
CASES = [
    ("consensus.4.prism", "K=4", 'Pmax=? [F "finished" & !"agree"]', 0.156073064),
    ("consensus.4.prism", "K=4", 'R{"steps"}max=? [F "finished"]', 1083),
    ("csma.3-2.prism", "", 'R{"time"}min=? [F "all_delivered"]', 93.624118),
    ("eajs.3.prism", "energy_capacity=150", 'R{"utilityLocal"}max=? [F emptyBattery]', 6.00751941),
    ("firewire.false.prism", "delay=36,deadline=200", 'R{"time"}max=? [F "done"]', 365),
    ("firewire_dl.prism", "delay=3,deadline=600", "Pmin=? [F s=9]", 0.931640625),
    ("wlan.3.prism", "COL=0", 'R{"cost"}max=? [F s1=12 & s2=12]', 227297.172),
    ("zeroconf.prism", "N=1000,K=2,reset=false", "Pmax=? [F l=4 & ip=1]", 0.00106079694),
    ("crowds.prism", "TotalRuns=5,CrowdSize=10", "P=? [F observe0>1]", 0.104786789),
    ("nand.prism", "N=20,K=2", "P=? [F s=4 & z/N<0.1]", 0.412862624),
]


def model_of(built, formula):
    """The goal is terminal, and a probability is the reward 1 for arriving there."""
    matrix, goal = built.transition_matrix, np.zeros(built.nr_states, bool)
    goal[list(stormpy.model_checking(built, formula.subformula.subformula).get_truth_values_vector())] = True
    entries = [
        (pair, entry.column, entry.get_value()) for pair in range(matrix.nr_rows) for entry in matrix.get_row(pair)
    ]
    pair, successor, chance = map(np.array, zip(*entries))
    transitions = sparse.csr_array((chance, (pair, successor)), (matrix.nr_rows, len(goal)))
    first = np.array([matrix.get_row_group_start(state) for state in range(len(goal))])
    state = np.searchsorted(first, np.arange(matrix.nr_rows), "right") - 1
    if formula.is_reward_operator_formula:
        (rewards,) = built.reward_models.values()
        reward = np.array(rewards.state_rewards)[state] if rewards.has_state_rewards else 0
        reward = reward + np.array(rewards.state_action_rewards if rewards.has_state_action_rewards else 0)
    else:
        reward = transitions @ goal.astype(float)
    kept = np.flatnonzero(~goal[state])
    arrays = state[kept], kept - first[state[kept]], transitions[kept], reward[kept]
    return partial(spec_rl.Model.from_pairs, *arrays, terminal=np.flatnonzero(goal), start=int(built.initial_states[0]))


def by_storm(built, formula, method):
    environment = stormpy.environments.sound()
    environment.solver().min_max().method = getattr(stormpy.environments.MinMaxMethod, method)
    result = stormpy.model_checking(built, formula, only_initial_states=True, environment=environment)
    return result.get_value(built.initial_states[0])


def by_us(problem, answer):
    return spec_rl.solve(problem, "optimal", tolerance=ACCURACY * answer).start_value


def quickest(calls, answer):
    runs = list(map(timed, calls))
    assert all(abs(value - answer) <= 2 * ACCURACY * answer for _, value in runs)
    return min(seconds for seconds, _ in runs)


def main(folder):
    row("model", "question", "states", "spec-rl", "Storm", "ratio")
    ratios = []
    for file, constants, question, answer in CASES:
        program = stormpy.parse_prism_program(str(folder / file))
        program, asked = stormpy.instantiate_constants(program, constants, stormpy.parse_properties(question, program))
        built, formula = stormpy.build_model(program, asked), asked[0].get_raw_formula()
        make, objective = model_of(built, formula), "minimize" if "min=" in question else "maximize"
        ours = quickest(
            [partial(by_us, spec_rl.Problem(make(), 1, objective=objective), answer) for _ in range(5)], answer
        )
        methods = ["TOPOLOGICAL", "OPTIMISTIC_VALUE_ITERATION"] * 5
        theirs = quickest([partial(by_storm, built, formula, method) for method in methods], answer)
        ratios.append(theirs / ours)
        times = (f"{1000 * seconds:.1f} ms" for seconds in (ours, theirs))
        row(
            file.removesuffix(".prism"),
            question.partition("=")[0],
            f"{built.nr_states:,}",
            *times,
            f"{ratios[-1]:.1f}x",
        )
    print(f"geometric mean: {np.exp(np.mean(np.log(ratios))):.1f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
