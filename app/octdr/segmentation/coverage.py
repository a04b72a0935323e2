"""Whether a scan shows enough of the macula, and whether it cuts the pit."""

import numpy as np

from octdr.anatomy import Boundary
from octdr.segmentation import ruler
from octdr.segmentation.network import Segmentation

PIT_OFFSET_UM = 300.0
MAX_OFFSET_UM = 1500.0
MIN_FOVEA_IN_VIEW = 0.7
REACH_UM = 1300.0
MIN_TRACED_SHARE = 0.9
"""Of the reach, on each side. With less in view, healthy eyes are referred and disease is lost."""
SWOLLEN_UM = 500.0
SWOLLEN_TRACED_SHARE = 0.6
MIN_SWOLLEN_WIDTH_UM = 2700.0
"""Swelling hides the fovea, and is a referral wherever that lies: a wide view is enough."""


def passes_through_fovea(segmentation: Segmentation) -> bool:
    return segmentation.overview.fovea_offset_um <= PIT_OFFSET_UM


def shows_macula(segmentation: Segmentation) -> bool:
    overview, boundaries = segmentation.overview, segmentation.boundaries
    if overview.fovea_offset_um > MAX_OFFSET_UM or not boundaries.present.any():
        return False
    x_um, step_um = (
        segmentation.x_um[boundaries.present],
        boundaries.column_step * overview.lateral_um,
    )
    near = x_um[np.abs(x_um) <= REACH_UM]
    share = min((near < 0).sum(), (near >= 0).sum()) * step_um / REACH_UM
    if overview.fovea_in_view >= MIN_FOVEA_IN_VIEW and share >= MIN_TRACED_SHARE:
        return True
    thickest = np.nanmax(boundaries.rows[Boundary.BM] - boundaries.rows[Boundary.ILM])
    return bool(
        thickest * ruler.axial_um(boundaries) > SWOLLEN_UM
        and share >= SWOLLEN_TRACED_SHARE
        and len(x_um) * step_um >= MIN_SWOLLEN_WIDTH_UM
    )
