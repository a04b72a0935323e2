"""The fovea's column."""

import numpy as np

from octdr.anatomy import Boundary
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.locator import Overview

SEARCH_UM = 250.0
"""How far the locator is expected to miss."""
THICKNESS_SCALE_UM = 12.0
THICKEST_UM = 150.0
"""Of healthy inner layers. Cysts swell them further, and would drive the estimate far away."""


def refine_fovea(boundaries: Boundaries, overview: Overview) -> float:
    """Move the locator's estimate toward where the inner layers are thinnest.

    They vanish at the pit even when the outer retina swells it into a dome, which total
    thickness would miss. Where they are flat, the estimate stays where it was.
    """
    if not boundaries.present.any():
        return np.nan
    columns, rows = boundaries.columns[boundaries.present], boundaries.rows[:, boundaries.present]
    inner_um = (rows[Boundary.INL_OPL] - rows[Boundary.ILM]) * overview.axial_um
    distance = (columns - overview.fovea_column) * overview.lateral_um / SEARCH_UM
    cost = np.minimum(inner_um, THICKEST_UM) / THICKNESS_SCALE_UM + distance**2 / 2
    return float(np.average(columns, weights=np.exp(cost.min() - cost)))
