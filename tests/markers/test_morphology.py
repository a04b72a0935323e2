import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.markers.morphology import laplace_thickness, menger_curvature, streamline_length

X = np.linspace(-1500, 1500, 121)
MIDDLE = slice(30, -30)
EITHER = pytest.mark.parametrize("measure", [laplace_thickness, streamline_length])


@EITHER
@given(slope=st.floats(-1, 1), height=st.floats(5, 150))
def test_a_tilted_slab_is_measured_along_its_normal(measure, slope, height):
    thickness = measure(X, np.array([slope * X, slope * X + height]))
    assert thickness[0, MIDDLE] == pytest.approx(height / np.hypot(1, slope), rel=1e-3)


@EITHER
def test_concentric_arcs_are_their_radii_apart(measure):
    arcs = -np.sqrt(np.array([[2300], [2200], [2160]]) ** 2 - X**2)
    thickness = measure(X, arcs)[:, MIDDLE]
    assert thickness[0] == pytest.approx(100, rel=1e-3)
    assert thickness[1] == pytest.approx(40, rel=1e-3)


def test_a_wedge_is_measured_along_the_chord_of_each_streamline():
    x, angle = np.linspace(100, 3000, 300), 0.4
    near = (x > 500) & (x < 900)
    found = laplace_thickness(x, np.array([-np.tan(angle) * x, 0 * x]))[0, near] / x[near]
    assert found == pytest.approx(2 * np.sin(angle / 2), rel=3e-3)


def test_streamlines_in_a_wedge_converge_to_arcs_around_its_tip():
    # The potential in a wedge is the angle, so a streamline at radius r has length r x angle.
    x, angle = np.linspace(100, 3000, 300), 0.6
    wedge = np.array([-np.tan(angle) * x, 0 * x])
    near = (x > 500) & (x < 900)
    coarse, fine = (streamline_length(x, wedge, cells)[0, near] / x[near] for cells in (2, 12))
    assert fine == pytest.approx(angle, rel=2e-3)
    assert coarse == pytest.approx(angle, rel=1e-2)
    assert np.abs(fine - angle).max() < np.abs(coarse - angle).max()


@EITHER
def test_a_layer_that_vanishes_is_zero_there_and_finite_everywhere(measure):
    height = np.maximum(np.abs(X) - 200, 0) / 30
    thickness = measure(X, np.array([0 * X, height, height]))
    assert np.isfinite(thickness).all()
    assert (thickness[0, np.abs(X) <= 200] == 0).all()
    assert (thickness[1] == 0).all()


@EITHER
def test_a_mirror_image_has_the_mirrored_thickness(measure):
    boundaries = np.cumsum(30 + 20 * np.sin(X / 200 + np.arange(4)[:, None]), axis=0)
    mirrored = measure(X, boundaries[:, ::-1])[:, ::-1]
    assert mirrored == pytest.approx(measure(X, boundaries), abs=1e-3)


@given(radius=st.floats(500, 20_000), side=st.sampled_from([-1, 1]))
def test_a_circle_has_curvature_one_over_its_radius(radius, side):
    x = np.linspace(-400, 400, 41)
    assert menger_curvature(x, side * np.sqrt(radius**2 - x**2)) == pytest.approx(1 / radius)


def test_a_sloping_line_has_none():
    assert menger_curvature(X, 0.7 * X + 5) == pytest.approx(0, abs=1e-12)


def test_a_right_angle_lies_on_the_circle_of_its_hypotenuse():
    assert menger_curvature(np.array([0, 1.8, 5]), np.array([0, 2.4, 0]), 1) == pytest.approx([0.4])
