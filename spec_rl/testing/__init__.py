"""For plugin authors: Hypothesis strategies, and a conformance kit. Needs the extra `testing`."""

from spec_rl.testing.kit import checks_for, conformance
from spec_rl.testing.strategies import log_specs, logs, model_specs, models

__all__ = ["checks_for", "conformance", "log_specs", "logs", "model_specs", "models"]
