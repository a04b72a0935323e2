import numpy as np
from scipy.interpolate import RBFInterpolator

from octdr.segmentation.atlas.spline import ThinPlateSpline

LANDMARKS, TARGETS, POINTS = np.random.default_rng(0).uniform(-1, 1, (3, 20, 2))


def test_passes_through_its_landmarks():
    spline = ThinPlateSpline.through(LANDMARKS, TARGETS)
    np.testing.assert_allclose(spline(LANDMARKS), TARGETS, atol=1e-9)


def test_reproduces_an_affine_map_far_from_its_landmarks():
    def affine(points):
        return points @ [[2, 0.3], [-0.5, 1]] + [7, -4]

    spline = ThinPlateSpline.through(LANDMARKS, affine(LANDMARKS))
    np.testing.assert_allclose(spline(5 * POINTS), affine(5 * POINTS), atol=1e-8)


def test_agrees_with_scipy_between_its_landmarks():
    expected = RBFInterpolator(LANDMARKS, TARGETS, kernel="thin_plate_spline")(POINTS)
    np.testing.assert_allclose(ThinPlateSpline.through(LANDMARKS, TARGETS)(POINTS), expected)
