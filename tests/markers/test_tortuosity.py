import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.markers.tortuosity import menger_curvature

X = np.linspace(-400, 400, 41)


@given(radius=st.floats(500, 20_000), side=st.sampled_from([-1, 1]))
def test_a_circle_has_curvature_one_over_its_radius(radius, side):
    assert menger_curvature(X, side * np.sqrt(radius**2 - X**2)) == pytest.approx(1 / radius)


def test_a_sloping_line_has_none():
    assert menger_curvature(X, 0.7 * X + 5) == pytest.approx(0, abs=1e-12)


def test_a_right_angle_lies_on_the_circle_of_its_hypotenuse():
    assert menger_curvature(np.array([0, 1.8, 5]), np.array([0, 2.4, 0]), 1) == pytest.approx([0.4])
