"""Markers beyond the papers': thickness by distance from the fovea, departures from a smooth and
even shape, lesions that the tracer saw, spots, and layers that lose contrast.
"""

import cv2
import numpy as np

from octdr.anatomy import MACULA_RADIUS_UM, Boundary, Layer, Lesion
from octdr.arrays import Floats
from octdr.markers.macula import PIT_UM, Macula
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
OF_THICKNESS = ("zones", "asymmetry", "extremes")
RADII_UM = np.arange(12.5, MACULA_RADIUS_UM, 25)
ZONE_STARTS_UM = (0, 250, 750, 1500)
SOFTENING_UM = 10.0
"""Added before a logarithm, so that a layer that vanishes stays finite."""
RIPPLE_SIGMAS = (1.0, 3.5, 10.0)
"""In columns. Ripple is what lies between two neighbouring degrees of smoothing."""
BUMPY = [Boundary.MZ_EZ, Boundary.OPR_IZ, Boundary.IZ_RPE, Boundary.BM]
BUMP_SIGMA = 5.0

LESION_BANDS = {
    Lesion.CYST: (Boundary.NFL_GCL, Boundary.ONL_ELM),
    Lesion.FOCUS: (Boundary.GCL_IPL, Boundary.ONL_ELM),
    Lesion.SUBRETINAL_FLUID: (Boundary.ONL_ELM, Boundary.IZ_RPE),
    Lesion.DEPOSIT: (Boundary.MZ_EZ, Boundary.BM),
}
"""The boundaries between which each lesion is counted."""
SMALLEST_SIZES = np.array([0.5, 0.05, 0.02])
"""Added before a logarithm: an area and a height in cells, and a probability."""
SPOT_BANDS = {
    "GCL+IPL": (Boundary.NFL_GCL, Boundary.IPL_INL),
    "INL+OPL": (Boundary.IPL_INL, Boundary.OPL_ONL),
    "ONL": (Boundary.OPL_ONL, Boundary.ONL_ELM),
    "MZ+EZ+OPR+IZ": (Boundary.ELM_MZ, Boundary.IZ_RPE),
}
SPOT_DEPTHS = np.linspace(0.15, 0.85, 10)[:, None]
SMALLEST_GRAIN, SMALLEST_TAIL = 3.0, 0.1
"""Added before a ratio and a logarithm, so that a flat band stays finite."""
CONTRASTS = (
    (Layer.IPL, Layer.GCL),
    (Layer.IPL, Layer.INL),
    (Layer.OPL, Layer.INL),
    (Layer.OPL, Layer.ONL),
    (Layer.EZ, Layer.MZ),
    (Layer.EZ, Layer.RPE),
    (Layer.IZ, Layer.OPR),
)
"""The first four fade as the inner layers disorganise, the rest as photoreceptors break."""
DARK_SOFTENING = 100.0
"""A tenth of the RPE's reflectivity: between two dark layers, contrast would be all noise."""

NAMES = [
    *(f"{band}.{marker}" for marker in (*OF_THICKNESS, "ripple") for band in BANDS),
    *(f"{boundary.name}.bumps" for boundary in BUMPY),
    *(f"{lesion.name.lower()}.extent" for lesion in LESION_BANDS),
    *(f"{band}.spots" for band in SPOT_BANDS),
    *(f"{bright.name}/{dark.name}.contrast" for bright, dark in CONTRASTS),
]

# The tables above as indices, each (2, its rows), and the zones as weights of the radii.
_BANDS, _LESION_BANDS, _SPOT_BANDS, _CONTRASTS = (
    np.array(list(pairs)).T
    for pairs in (BANDS.values(), LESION_BANDS.values(), SPOT_BANDS.values(), CONTRASTS)
)
_IN_ZONE = np.digitize(RADII_UM, ZONE_STARTS_UM)[:, None] == 1 + np.arange(len(ZONE_STARTS_UM))
_ZONE_MEANS = _IN_ZONE / _IN_ZONE.sum(axis=0)


def regional_markers(macula: Macula) -> list[Floats]:
    """Tables whose rows, taken in order, are those of `NAMES`."""
    tops, bottoms = macula.depths_um.take(_BANDS, axis=0)
    thickness = bottoms - tops
    return [
        *_zones(thickness, macula.x_um),
        np.log(np.array([thickness.min(axis=1), thickness.max(axis=1)]).T + SOFTENING_UM),
        _ripple(thickness, macula.x_um),
        _bumps(macula.depths_um.take(BUMPY, axis=0)),
        _lesion_sizes(macula),
        _spots(macula),
        _contrasts(macula),
    ]


def _zones(thickness: Floats, x_um: Floats) -> tuple[Floats, Floats]:
    """Each band's log thickness in each zone, and how its two sides differ in the middle zones.

    Beyond the scan's edge, the last value holds.
    """
    positions = np.interp([-RADII_UM, RADII_UM], x_um, np.arange(len(x_um)))
    left, right = np.log(resample(thickness, positions) + SOFTENING_UM).swapaxes(0, 1)
    asymmetry = np.abs(left - right) @ _ZONE_MEANS
    return (left + right) @ _ZONE_MEANS / 2, np.log(asymmetry[:, 1:3] + 0.03)


def _ripple(thickness: Floats, x_um: Floats) -> Floats:
    """(bands, 3): fine and coarse ripple beside the pit, whose own slopes would hide it,
    and the tallest fine bump anywhere.
    """
    smoothed = np.array([smooth(thickness, sigma) for sigma in RIPPLE_SIGMAS])
    ripples, beside = np.abs(smoothed[1:] - smoothed[:-1]), np.abs(x_um) > 500
    sizes = [*(ripples @ (beside / beside.sum())), ripples[0].max(axis=1)]
    return np.asarray(np.log(np.array(sizes).T + 0.1))


def _bumps(depths_um: Floats) -> Floats:
    """(boundaries, 2): the tallest rise of a boundary, and its root mean square rise.

    A small druse can lift every outer boundary alike, and so change no thickness.
    """
    rises = smooth(depths_um, BUMP_SIGMA) - depths_um
    return np.asarray(np.log(np.array([rises.max(axis=1, initial=0), rises.std(axis=1)]).T + 0.2))


def _lesion_sizes(macula: Macula) -> Floats:
    """(lesions, 3): area, tallest column and peak probability, on logarithmic scales."""
    first, end = macula.first_rows.take(_LESION_BANDS, axis=0) + macula.lesion_origins
    # Only the cells inside each band are read, as one run for each lesion and column.
    lengths = (end - first).ravel()
    starts = lengths.cumsum() - lengths
    inside = np.arange(lengths.sum()) + (first.ravel() - starts).repeat(lengths)
    found = np.concatenate([macula.lesions.take(inside), np.zeros(1, macula.lesions.dtype)])
    heights = np.add.reduceat(found * found, starts).reshape(first.shape) * (end > first)
    peaks = np.maximum.reduceat(found, starts[:: first.shape[1]]) * (end > first).any(axis=1)
    sizes = [heights.sum(axis=1), heights.max(axis=1), peaks]
    return np.asarray(np.log(np.array(sizes).T + SMALLEST_SIZES))


def _spots(macula: Macula) -> Floats:
    """(bands, 3): the brightest and darkest spot, and the tails' weight, against the band's own
    grain. A ratio to the grain does not move with a scanner's tone.
    """
    tops, bottoms = macula.rows.take(_SPOT_BANDS, axis=0)[:, :, None]
    width = tops.shape[-1]
    y = (tops + SPOT_DEPTHS * (bottoms - tops)).reshape(-1, width).astype(np.float32)
    x = np.arange(width, dtype=np.float32)[None].repeat(len(y), axis=0)
    straight = cv2.remap(macula.reflectivity, x, y, cv2.INTER_LINEAR)
    residual = (straight - cv2.blur(straight, (13, 1))).reshape(len(SPOT_BANDS), -1)
    grain, fourth_moment = np.array([np.abs(residual), np.square(residual**2)]).mean(axis=2)
    tails = np.array([residual.max(axis=1), -residual.min(axis=1), fourth_moment**0.25])
    return np.asarray(np.log(tails / (grain + SMALLEST_GRAIN) + SMALLEST_TAIL).T)


def _contrasts(macula: Macula) -> Floats:
    """(pairs, 3): median contrast beside the pit, how far its 10th percentile falls short of
    that, and its mean in the pit.
    """
    bright, dark = np.maximum(macula.layer_reflectivity, 0).take(_CONTRASTS, axis=0)
    contrast = (bright - dark) / (bright + dark + DARK_SOFTENING)
    low, median = macula.deciles_beside_pit(contrast).T[[0, 4]]
    nearness = np.exp(-((macula.x_um / PIT_UM) ** 2)) + 1e-9
    return np.array([median, median - low, contrast @ nearness / nearness.sum()]).T
