"""A quick form of the coverage benchmark. With 300 trials, chance alone moves a share by up to 4 points."""

import pytest

from benchmarks.calibration import OFF_POLICY, ON_POLICY, coverage, shop
from benchmarks.trials import TRIALS, shares


@pytest.mark.parametrize("max_steps", [10**6, 5])
@pytest.mark.parametrize("label", [*ON_POLICY, *OFF_POLICY])
def test_intervals_hold_the_truth_as_often_as_they_say(label, max_steps):
    held = coverage(
        shop(), *(ON_POLICY | OFF_POLICY)[label], max_steps, 400 if label in ON_POLICY else 1000, trials=300
    )
    assert "start" in held and min(held.values()) >= 0.91
    assert label != "first-visit" or max(held.values()) <= 0.98


@pytest.mark.parametrize("name", TRIALS)
def test_awkward_logs_get_intervals_that_hold_or_none(name):
    """With 30 logs this catches a method that is broken, and the benchmark one that is a little off."""
    trial, most_missed, fewest_given = TRIALS[name]
    missed, given = shares(trial, logs=30)
    assert missed <= most_missed + 0.12 and given >= fewest_given - 0.1
