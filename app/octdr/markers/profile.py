"""Thickness by distance from the fovea, and how far it departs from a smooth, even shape."""

import numpy as np

from octdr.anatomy import MACULA_RADIUS_UM, Boundary
from octdr.arrays import Floats
from octdr.markers.macula import Macula
from octdr.segmentation.curves import resample, smooth

BANDS = {
    "NFL": (Boundary.ILM, Boundary.NFL_GCL),
    "GCL+IPL": (Boundary.NFL_GCL, Boundary.IPL_INL),
    "INL": (Boundary.IPL_INL, Boundary.INL_OPL),
    "OPL": (Boundary.INL_OPL, Boundary.OPL_ONL),
    "OPL+ONL": (Boundary.INL_OPL, Boundary.ONL_ELM),
    "photoreceptors": (Boundary.ONL_ELM, Boundary.OPR_IZ),
    "IZ+RPE": (Boundary.OPR_IZ, Boundary.BM),
    "retina": (Boundary.ILM, Boundary.BM),
}
"""Layers are joined where the boundary between them is faint or moves with the beam's angle."""
STEP_UM = 25.0
RADII_UM = np.arange(STEP_UM / 2, MACULA_RADIUS_UM, STEP_UM)
ZONE_STARTS = np.searchsorted(RADII_UM, [0, 250, 750, 1500])
ZONE_SIZES = np.diff(ZONE_STARTS, append=len(RADII_UM))
SOFTENING_UM = 10.0
"""Added before a logarithm, so that a layer that vanishes stays finite."""
RIPPLE_SIGMAS = (1.0, 3.5, 10.0)
"""In columns. Ripple is what lies between two neighbouring degrees of smoothing."""
BUMPY = [Boundary.MZ_EZ, Boundary.OPR_IZ, Boundary.IZ_RPE, Boundary.BM]
BUMP_SIGMA = 5.0


def profile_markers(macula: Macula) -> dict[str, Floats]:
    tops, bottoms = np.array(list(BANDS.values())).T
    thickness = macula.depths_um[bottoms] - macula.depths_um[tops]
    sides = np.log(_by_radius(thickness, macula.x_um) + SOFTENING_UM)
    by_band = {
        "zones": _zone_means(sides.mean(axis=0)),
        "asymmetry": np.log(_zone_means(np.abs(sides[0] - sides[1]))[:, 1:3] + 0.03),
        "extremes": np.log(
            np.column_stack([thickness.min(axis=1), thickness.max(axis=1)]) + SOFTENING_UM
        ),
        "ripple": _ripple(thickness, macula.x_um),
    }
    bumps = zip(BUMPY, _bumps(macula.depths_um[BUMPY]), strict=True)
    return {
        f"{band}.{marker}": values
        for marker, rows in by_band.items()
        for band, values in zip(BANDS, rows, strict=True)
    } | {f"{boundary.name}.bumps": values for boundary, values in bumps}


def _by_radius(thickness: Floats, x_um: Floats) -> Floats:
    """(2 sides, bands, radii). Beyond the scan's edge, the last value holds."""
    positions = np.interp([-RADII_UM, RADII_UM], x_um, np.arange(len(x_um)))
    return resample(thickness, positions).swapaxes(0, 1)


def _zone_means(values: Floats) -> Floats:
    return np.asarray(np.add.reduceat(values, ZONE_STARTS, axis=1) / ZONE_SIZES)


def _ripple(thickness: Floats, x_um: Floats) -> Floats:
    """(bands, 3): fine and coarse ripple beside the pit, whose own slopes would hide it,
    and the tallest fine bump anywhere.
    """
    fine, coarse = np.abs(np.diff([smooth(thickness, sigma) for sigma in RIPPLE_SIGMAS], axis=0))
    beside = np.abs(x_um) > 500
    sizes = [fine[:, beside].mean(axis=1), coarse[:, beside].mean(axis=1), fine.max(axis=1)]
    return np.asarray(np.log(np.column_stack(sizes) + 0.1))


def _bumps(depths_um: Floats) -> Floats:
    """(boundaries, 2): the tallest rise of a boundary, and its root mean square rise.

    A small druse can lift every outer boundary alike, and so change no thickness.
    """
    rises = smooth(depths_um, BUMP_SIGMA) - depths_um
    return np.asarray(
        np.log(np.column_stack([np.maximum(rises.max(axis=1), 0), rises.std(axis=1)]) + 0.2)
    )
