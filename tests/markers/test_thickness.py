import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.markers.thickness import laplace_thickness

X = np.linspace(-1500, 1500, 121)
MIDDLE = slice(30, -30)


@given(slope=st.floats(-1, 1), height=st.floats(5, 150))
def test_a_tilted_slab_is_measured_along_its_normal(slope, height):
    thickness = laplace_thickness(X, np.array([slope * X, slope * X + height]))
    assert thickness[0, MIDDLE] == pytest.approx(height / np.hypot(1, slope), rel=1e-3)


def test_concentric_arcs_are_their_radii_apart():
    arcs = -np.sqrt(np.array([[2300], [2200], [2160]]) ** 2 - X**2)
    thickness = laplace_thickness(X, arcs)[:, MIDDLE]
    assert thickness[0] == pytest.approx(100, rel=1e-3)
    assert thickness[1] == pytest.approx(40, rel=1e-3)


def test_streamlines_in_a_wedge_converge_to_arcs_around_its_tip():
    # The potential in a wedge is the angle, so a streamline at radius r has length r x angle.
    x, angle = np.linspace(100, 3000, 300), 0.6
    wedge = np.array([-np.tan(angle) * x, 0 * x])
    near = (x > 500) & (x < 900)
    coarse, fine = (laplace_thickness(x, wedge, cells)[0, near] / x[near] for cells in (2, 12))
    assert fine == pytest.approx(angle, rel=2e-3)
    assert coarse == pytest.approx(angle, rel=1e-2)
    assert np.abs(fine - angle).max() < np.abs(coarse - angle).max()


def test_a_layer_that_vanishes_is_zero_there_and_finite_everywhere():
    height = np.maximum(np.abs(X) - 200, 0) / 30
    thickness = laplace_thickness(X, np.array([0 * X, height, height]))
    assert np.isfinite(thickness).all()
    assert (thickness[0, np.abs(X) <= 200] == 0).all()
    assert (thickness[1] == 0).all()


def test_a_mirror_image_has_the_mirrored_thickness():
    boundaries = np.cumsum(30 + 20 * np.sin(X / 200 + np.arange(4)[:, None]), axis=0)
    mirrored = laplace_thickness(X, boundaries[:, ::-1])[:, ::-1]
    assert mirrored == pytest.approx(laplace_thickness(X, boundaries), abs=1e-3)
