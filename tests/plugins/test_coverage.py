"""A quick form of the coverage benchmark. With 300 trials, chance alone moves a share by up to 4 points."""

import pytest

from benchmarks.calibration import OFF_POLICY, ON_POLICY, coverage, shop


@pytest.mark.parametrize("max_steps", [10**6, 5])
@pytest.mark.parametrize("label", [*ON_POLICY, *OFF_POLICY])
def test_intervals_hold_the_truth_as_often_as_they_say(label, max_steps):
    shares = coverage(
        shop(), *(ON_POLICY | OFF_POLICY)[label], max_steps, 400 if label in ON_POLICY else 1000, trials=300
    )
    assert "start" in shares and min(shares.values()) >= 0.91
    assert label != "first-visit" or max(shares.values()) <= 0.98
