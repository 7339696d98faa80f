"""A spec as a model and a policy to follow on it. A log is counted."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from spec_rl.diagnostics import Diagnostic, SpecError, error, listing, quoted, suggestion
from spec_rl.estimation import Valuation
from spec_rl.estimation.counted import counted_model
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.extension.algorithm import Algorithm
from spec_rl.numerics import Counted
from spec_rl.pipeline.configuring import builtin
from spec_rl.pipeline.loading import SpecProblem
from spec_rl.pipeline.solution import Solution
from spec_rl.pipeline.tasks import answer
from spec_rl.problem import Log, Model, Outcomes, Policy, Problem
from spec_rl.problem.arrays import Floats, Ints, offsets, per_run, rows_of, sort_order, spread, total
from spec_rl.problem.payouts import Payouts
from spec_rl.problem.questions import Quantity, Questions, Samples
from spec_rl.questions.answer import Setting

WORDS = {"best": "the best policy", "logged": "the logged policy", "spec": "the spec's policy"}


@dataclass(eq=False)
class Subject:
    spec: SpecProblem
    algorithm: Algorithm
    """The spec's first."""
    asked_for: str | None = None
    solved: Solution | None = None
    """A result at hand, whose policy stands for the best."""

    @classmethod
    def of(cls, spec: SpecProblem, algorithm: Algorithm, result: Solution) -> "Subject":
        """Follows the policy that the result chose or evaluated."""
        spec = replace(spec, questions=replace(spec.questions, policies={}))
        if result.optimized and result.choice is not None:
            return cls(spec, algorithm, "best", result)
        return cls(spec, algorithm, None if spec.policy is None else "spec")

    @property
    def is_log(self) -> bool:
        return isinstance(self.spec.source, Log)

    @cached_property
    def name(self) -> str:
        """The policy's."""
        own = ["best", *["logged"] * self.is_log, *["spec"] * (self.spec.policy is not None)]
        name, known = self.asked_for or own[self.is_log], [*self.spec.questions.policies, *own]
        if name not in known:
            hint = suggestion(name, known) or f" Choose from {listing(known, 20)}, or add it to [policies]."
            raise SpecError(error("unknown-name", f"There is no policy called {quoted(name)}.{hint}"))
        return name

    @property
    def is_logged(self) -> bool:
        return self.is_log and (not self.spec.choices.has_choices or self._own == "logged")

    @property
    def follows_a_learner(self) -> bool:
        """Or a planner that was stopped: either way, no optimum."""
        return self.solved is not None and self.solved.is_provisional

    @property
    def _own(self) -> str | None:
        return None if self.name in self.spec.questions.policies else self.name

    @cached_property
    def best(self) -> Solution | None:
        """Only if that is the policy, and there is a choice."""
        if self._own != "best" or not self.spec.choices.has_choices:
            return None
        if self.solved is not None:
            return self.solved
        supports = self.algorithm.supports
        fits = supports.task == "optimize" and (self.algorithm.is_exact or self.is_log)
        needed = {name: self.spec.questions.measures[name] for name in self.spec.questions.constraints}
        bare = replace(self.spec, policy=None, questions=replace(self.spec.questions, measures=needed, policies={}))
        return answer(bare, self.algorithm if fits else builtin("optimal"))

    @cached_property
    def counted(self) -> Counted | None:
        return counted_model(self.spec, unconfounded=not self.is_logged) if self.is_log else None

    @cached_property
    def problem(self) -> Problem:
        return replace(self.spec, source=self.counted.model, policy=None) if self.counted else self.spec

    @cached_property
    def policy(self) -> Policy | None:
        """As it was given: on a log it may take actions that were never tried."""
        if self.counted and self.is_logged:
            return self.counted.logged_policy()
        if self.best is not None:
            return self.best.as_policy(self.spec.choices)
        return self.spec.policy if self._own == "spec" else self.spec.questions.policies.get(self.name)

    @cached_property
    def fixed(self) -> FixedPolicy:
        policy = self.counted.tried(self.policy)[0] if self.counted and self.policy else self.policy
        return FixedPolicy(self.problem, policy)

    @cached_property
    def questions(self) -> Questions:
        """With a quantity for each pair."""
        questions = self.spec.questions
        if self.counted is None:
            return questions
        log, weight = self.spec.log, self._step_weights
        mass = total(weight, log.pair, len(log.pair_counts))
        measures = {
            name: one._replace(
                parts=tuple(Quantity(total(weight * part.mean, log.pair, len(mass)) / mass) for part in one.parts)
            )
            for name, one in questions.measures.items()
        }
        return replace(questions, measures=measures, sample=partial(_logged_steps, log, weight, questions))

    def samples(self, pairs: Ints) -> Samples:
        """For these pairs of the unrolled model, which are in order."""
        if self.questions.sample:
            return self.questions.sample(pairs)
        model: Model = self.problem.model.unrolled
        return Samples(model.with_pairs(pairs, np.searchsorted(pairs, model.first_pair)).payouts, [])

    def require_a_policy_at_the_start(self) -> None:
        model = self.problem.model
        if (lost := self.fixed.unknown[0] & (model.start > 0)).any() and not self.is_log:
            message = f"From {listing(model.states.take(lost))} no policy has a finite value, so none is best."
            raise SpecError(
                error("no-finite-answer", f"{message} State a `start`, or name a `--policy`.", ("discount",))
            )

    def untried_share(self) -> float:
        """On a log: the share of the policy's decisions that were never tried."""
        return Valuation(self.counted, self.policy, self.spec).untried_share() if self.counted else 0.0

    @property
    def setting(self) -> Setting:
        spec, document, chooses = self.spec, self.spec.document, self.spec.choices.has_choices
        words = WORDS[self._own] if self._own else f"the policy {self.name}"
        if self.solved is not None and self.follows_a_learner:
            words = f"the policy from {self.solved.algorithm}"
        return Setting(
            document.file,
            str(document.data.get("name") or document.file or "The spec"),
            spec.optimality,
            spec.objective == "minimize",
            self.name if chooses else None,
            f" under {'the recommended policy' if self.is_log and self.best else words}" if chooses else "",
            len(spec.log.last_state) if self.is_log else None,
        )

    def diagnostics(self, *found: Diagnostic) -> list[Diagnostic]:
        """With those of the best policy, if that was needed."""
        inherited = (vars(self).get("best") or self.spec).diagnostics
        return self.spec.document.located([*inherited, *found])

    @property
    def _step_weights(self) -> Floats:
        assert self.counted is not None
        weight = self.counted.transitions.weight
        return np.ones(len(self.spec.log.state)) if weight is None else weight


def _logged_steps(log: Log, weight: Floats, questions: Questions, pairs: Ints) -> Samples:
    """Each pair's outcomes are its own steps, so that their rewards keep their spread."""
    entries, first = rows_of(offsets(log.pair_counts), pairs)
    steps = sort_order(log.pair)[entries]
    successor, share = log.next_state[steps], weight[steps] / spread(per_run(np.add, weight[steps], first), first)
    outcomes = Outcomes(first, np.where(successor < 0, len(log.states), successor), share)
    payouts = Payouts(outcomes, np.zeros(len(pairs)), log.reward[steps])
    return Samples(payouts, [one.mean[steps] for one in questions.quantities])
