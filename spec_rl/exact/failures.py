"""Why a valid problem may have no exact answer."""

from spec_rl.diagnostics import SpecError


class UnsolvableError(SpecError):
    pass


class NoFiniteAnswerError(UnsolvableError):
    """At discount 1, a loop gains, never settles or cannot be left."""


class ToleranceNotReachedError(UnsolvableError):
    pass
