from spec_rl.extension.registry import installed
from spec_rl.testing import conformance

test_conformance = conformance(*installed().algorithms.values())
