import numpy as np
import pytest

from octdr.anatomy import Boundary
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.locator import Overview, refine_fovea

X_UM = np.arange(-3000.0, 3001, 25)


def fovea_of(inner_um):
    """The locator has put it at 0, and a pixel is 1 µm."""
    rows = np.zeros((len(Boundary), len(X_UM)))
    rows[Boundary.INL_OPL :] = inner_um
    overview = Overview(X_UM, rows, rows[0], rows[-1], 0, 1, 0, 1, 1)
    return refine_fovea(Boundaries(X_UM, rows, rows), overview)


def test_the_estimate_moves_to_a_pit_nearby():
    assert fovea_of(140 - 135 * np.exp(-(((X_UM - 200) / 400) ** 2))) == pytest.approx(200, abs=30)


def test_a_large_cyst_does_not_drive_it_away():
    assert fovea_of(120 + 600 * np.exp(-(((X_UM - 100) / 900) ** 2))) == pytest.approx(0, abs=30)
