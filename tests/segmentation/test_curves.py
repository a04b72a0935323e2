import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.segmentation.curves import at_rows, bridge, quantile, resample, smooth


def test_smoothing_keeps_a_slope_straight_to_its_ends():
    slopes = np.outer([1, -3], np.arange(40.0))
    assert smooth(slopes, 4) == pytest.approx(slopes)


def test_gaps_are_bridged_and_ends_are_held():
    assert bridge(np.array([np.nan, 1, np.nan, 3])).tolist() == [1, 1, 2, 3]
    assert resample(np.array([1.0, 3]), np.array([-2, 0.25, 1, 9])).tolist() == [1, 1.5, 3, 3]


@given(st.lists(st.floats(-1e3, 1e3), min_size=1), st.floats(0, 1))
def test_a_quantile_is_numpys(values, level):
    assert quantile(np.array(values), level) == pytest.approx(np.quantile(values, level), abs=1e-6)


def test_a_curve_reads_the_row_that_it_is_in():
    image = np.arange(12.0).reshape(4, 3)
    assert at_rows(image, np.array([-5, 1.9, 7])).tolist() == [0, 4, 11]
