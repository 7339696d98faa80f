"""The conformance kit, as tests for pytest."""

from collections.abc import Callable
from functools import partial

from spec_rl.extension.algorithm import Algorithm
from spec_rl.testing import checks

CHECKS = (
    checks.right_on_known_problems,
    checks.right_on_generated_problems,
    checks.error_bound_holds,
    checks.intervals_hold,
    checks.terminal_states_earn_nothing,
    checks.reproducible_by_seed,
    checks.leaves_the_problem_unchanged,
    checks.unknown_stays_unknown,
)
EXACT, SAMPLED = 1e-6, 0.05


def checks_for(algorithm: Algorithm | type[Algorithm], tolerance: float | None = None) -> dict[str, Callable[[], None]]:
    """Each check by name. `tolerance` is the error allowed, as a share of the largest value or reward."""
    configured = algorithm() if isinstance(algorithm, type) else algorithm
    allowed = tolerance if tolerance is not None else EXACT if configured.supports.exact else SAMPLED
    return {check.__name__: partial(check, configured, allowed) for check in CHECKS}


def conformance(*algorithms: Algorithm | type[Algorithm], tolerance: float | None = None) -> Callable[..., None]:
    """A test with one case for each algorithm and check: `test_conformance = conformance(MyAlgorithm())`."""
    import pytest

    cases = [
        pytest.param(check, id=f"{algorithm.name}-{name}")
        for algorithm in algorithms
        for name, check in checks_for(algorithm, tolerance).items()
    ]

    @pytest.mark.parametrize("check", cases)
    def test(check: Callable[[], None]) -> None:
        check()

    return test
