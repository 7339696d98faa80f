"""Reviewing a change to a spec."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError
from spec_rl.estimation import counted
from spec_rl.exact import grading
from spec_rl.extension.registry import installed
from spec_rl.pipeline.changes import Change, Match, changed_decisions
from spec_rl.pipeline.loading import load
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.tasks import answer
from spec_rl.problem import Log, Model, Policy, Problem
from spec_rl.problem.arrays import Ints
from spec_rl.problem.findings import Baseline
from spec_rl.problem.naming import plain
from spec_rl.spec.document import Document


@dataclass(frozen=True)
class Difference:
    old: Solution
    new: Solution
    changes: list[Change]
    moved: list[tuple[str, float, float]]
    """The states whose value moved, the most first."""
    added: list[str]
    removed: list[str]
    kept: Baseline | None
    """The old policy in the new problem."""
    filled_in: int
    """The new problem's states in which the old policy has no action, and takes the new best one."""
    diagnostics: list[Diagnostic]

    def to_dict(self) -> dict[str, Any]:
        sides = {
            side: {
                "spec": one.spec,
                "algorithm": one.algorithm,
                "start_value": plain(one.start_value),
                "gain": plain(one.gain),
            }
            for side, one in (("old", self.old), ("new", self.new))
        }
        kept = self.kept and {
            "start_value": plain(self.kept.start_value),
            "gain": plain(self.kept.gain),
            "loss": plain(self.kept.loss),
        }
        return {
            **sides,
            "decisions": {state: {"old": old, "new": new} for state, old, new in self.changes},
            "values": {state: {"old": plain(old), "new": plain(new)} for state, old, new in self.moved},
            "added_states": self.added,
            "removed_states": self.removed,
            "old_policy": kept and {**kept, "filled_in": self.filled_in},
        }


def diff(old_path: str, new_path: str) -> Difference:
    solved, faults = [], []
    for path in (old_path, new_path):
        try:
            solved.append(_solve(path))
        except SpecError as failure:
            faults += failure.diagnostics
    if faults:
        raise SpecError(*faults)
    (_, old), (problem, new) = solved
    match = Match(old.choices, new.choices)
    shared = np.flatnonzero(match.states >= 0)
    before, after = old.values[shared], new.values[match.states[shared]]
    distance = np.where(np.isnan(before) != np.isnan(after), np.inf, np.abs(after - before))
    noise = (old.error_bound or 0) + (new.error_bound or 0) + 1e-12 * np.nan_to_num(np.abs(before))
    moved = np.flatnonzero(distance > noise)
    moved = moved[np.argsort(-distance[moved], kind="stable")]
    kept, filled_in = _old_policy(problem, old, new, match) if old.choice is not None and new.optimized else (None, 0)
    return Difference(
        old,
        new,
        changes.described() if (changes := changed_decisions(old, new)) else [],
        list(zip(old.states.take(shared[moved]), before[moved].tolist(), after[moved].tolist())),
        new.states.take(~np.isin(np.arange(len(new.states)), match.states)).text,
        old.states.take(match.states < 0).text,
        kept,
        filled_in,
        list(new.diagnostics),
    )


def _solve(path: str) -> tuple[Problem, Solution]:
    """A model is solved exactly, so that a sampler's noise is not taken for a change."""
    problem, (algorithm, *_), _ = load(Document.read(path))
    supports = algorithm.supports
    if isinstance(problem.source, Model) and not supports.exact:
        algorithm = installed().find("optimal" if supports.task == "optimize" else "policy-evaluation")()
    return problem, answer(problem, algorithm)


def _old_policy(problem: Problem, old: Solution, new: Solution, match: Match) -> tuple[Baseline | None, int]:
    if old.choice is None or new.choice is None:
        return None, 0

    def carried(choice: Ints, otherwise: Ints) -> Ints:
        pairs, result = match.pairs(choice), otherwise.copy()
        result[match.states[pairs >= 0]] = pairs[pairs >= 0]
        return result

    stages = None
    if new.stages and old.stages and new.stages.choice is not None and old.stages.choice is not None:
        # Stages with as many decisions left are alike.
        rows = np.maximum(np.arange(-len(new.stages.choice), 0) + len(old.stages.choice), 0)
        stages = np.array([carried(old.stages.choice[row], choice) for row, choice in zip(rows, new.stages.choice)])
    policy = Policy.choosing(new.choices, carried(old.choice, new.choice), stages)
    filled_in = int((new.choice >= 0).sum() - (match.pairs(old.choice) >= 0).sum())
    # A log may have chosen the old policy too, so both are taken at their counted worth.
    if new.off_policy is not None:
        new = replace(new, **{new.optimality.figure: new.off_policy.model_estimate})  # type: ignore[arg-type]
    earned_by = counted.earned_by if isinstance(problem.source, Log) else grading.earned_by
    if not new.minimized:
        return grading.baseline(problem, earned_by(problem, policy), new), filled_in
    return grading.baseline(problem, earned_by(problem.maximizing(), policy), new.negated()).negated(), filled_in
