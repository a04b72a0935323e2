"""Pixel size told from the anatomy, so that no result depends on what a file claims."""

import numpy as np

from octdr.anatomy import OUTER_RETINA_UM, Boundary
from octdr.segmentation.boundaries import Boundaries


def axial_um(boundaries: Boundaries) -> float:
    """The outer retina varies little between eyes, and disease mostly thickens it in places,
    so its thinner columns are the ruler. Needs a column with retina.
    """
    rows = boundaries.rows[:, boundaries.present]
    depths = np.sort(rows[Boundary.BM] - rows[Boundary.ONL_ELM])
    thinner = depths[len(depths) // 8 : len(depths) // 2 + 1]
    return OUTER_RETINA_UM / max(float(thinner.mean()), 1.0)
