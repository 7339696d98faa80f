import numpy as np
import pytest
from scipy import stats

from spec_rl.numerics.intervals import student_quantile


@pytest.mark.parametrize("confidence", [0.01, 0.5, 0.95, 0.9999])
def test_students_quantile(confidence):
    freedom = np.array([1, 2, 3, 4, 5, 30, 99, 100, 101, 10**6])
    assert student_quantile(confidence, freedom) == pytest.approx(stats.t.ppf((1 + confidence) / 2, freedom), rel=1e-6)
