"""Reviewing a change to a spec."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.pipeline.carrying import old_policy
from spec_rl.pipeline.changes import Change, Match, changed_decisions, changes_by_stage
from spec_rl.pipeline.configuring import Assignments, assigned, without_noise
from spec_rl.pipeline.loading import SpecProblem, load
from spec_rl.pipeline.measuring import Measurer
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.tasks import answer
from spec_rl.problem import Policy
from spec_rl.problem.findings import Baseline
from spec_rl.problem.naming import plain
from spec_rl.spec.document import Document


@dataclass(frozen=True)
class Difference:
    old: Solution
    new: Solution
    changes: list[Change]
    later: list[tuple[int, Change]] | None
    """Those after the first stage, if both specs have the same horizon."""
    moved: list[tuple[str, float, float]]
    """The states whose value moved, the most first."""
    added: list[str]
    removed: list[str]
    kept: Baseline | None
    """The old policy in the new problem."""
    filled_in: int
    """The new problem's states in which the old policy has no action, and takes the new best one."""
    breaks: dict[str, float]
    """The measures whose new bounds the old policy does not keep."""
    diagnostics: list[Diagnostic]

    def to_dict(self) -> dict[str, Any]:
        sides = {
            side: {
                "spec": one.spec,
                "algorithm": one.algorithm,
                "start_value": plain(one.start_value),
                "gain": plain(one.gain),
                "measures": plain(one.measures),
                "policies": one.policies,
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
            "later_decisions": self.later and [{"stage": stage, **change._asdict()} for stage, change in self.later],
            "values": {state: {"old": plain(old), "new": plain(new)} for state, old, new in self.moved},
            "added_states": self.added,
            "removed_states": self.removed,
            "old_policy": kept and {**kept, "filled_in": self.filled_in, "breaks": plain(self.breaks)},
        }


def diff(old_path: str, new_path: str, assignments: Assignments = ()) -> Difference:
    """The `assignments` change only the new spec, so a spec can be compared with itself."""
    solved, faults = [], []
    for path, changes_to_it in ((old_path, ()), (new_path, assignments)):
        try:
            problem, (algorithm, *_), _ = load(assigned(Document.read(path), changes_to_it))
            solved.append((problem, answer(problem, without_noise(problem, algorithm))))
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
    kept = old_policy(problem, old, new, match) if new.optimized else None
    return Difference(
        old,
        new,
        changes.described() if (changes := changed_decisions(old, new)) else [],
        _later_changes(problem, old, new),
        list(zip(old.states.take(shared[moved]), before[moved].tolist(), after[moved].tolist())),
        new.states.take(~np.isin(np.arange(len(new.states)), match.states)).text,
        old.states.take(match.states < 0).text,
        kept and kept.earned,
        kept.filled_in if kept else 0,
        _broken(problem, kept.policy) if kept and problem.questions.constraints else {},
        list(new.diagnostics),
    )


def _broken(problem: SpecProblem, policy: Policy) -> dict[str, float]:
    questions = problem.questions
    bounded = {name: questions.measures[name] for name in questions.constraints}
    measures = Measurer(problem, bounded, "the old policy").on_model(FixedPolicy(problem, policy))
    return {name: measures.start[name] for name in measures.breaking(questions.constraints)}


def _later_changes(problem: SpecProblem, old: Solution, new: Solution) -> list[tuple[int, Change]] | None:
    changes = changes_by_stage(old, new, problem.choices) if old.horizon == new.horizon else None
    if changes is None or changes.stages is None:
        return None
    later = changes.stages > 0
    return list(zip(changes.stages[later].tolist(), changes.take(later).described()))
