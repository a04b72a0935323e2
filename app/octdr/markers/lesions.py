"""Signs of local damage: lesions that the tracer saw, spots, and layers that lose contrast."""

import cv2
import numpy as np

from octdr.anatomy import Boundary, Layer, Lesion
from octdr.arrays import Floats
from octdr.markers.macula import Macula
from octdr.markers.percentiles import describe
from octdr.markers.reflectivity import PIT_UM

SMALLEST_SIZES = (0.5, 0.05, 0.02)
"""Added before a logarithm: an area and a height in cells, and a probability."""
HOME = {
    Lesion.CYST: (Layer.GCL, Layer.ONL),
    Lesion.FOCUS: (Layer.IPL, Layer.ONL),
    Lesion.SUBRETINAL_FLUID: (Layer.ELM, Layer.IZ),
    Lesion.DEPOSIT: (Layer.EZ, Layer.RPE),
}
"""The first and last layer in which each lesion can lie."""
SPOT_BANDS = {
    "GCL+IPL": (Boundary.NFL_GCL, Boundary.IPL_INL),
    "INL+OPL": (Boundary.IPL_INL, Boundary.OPL_ONL),
    "ONL": (Boundary.OPL_ONL, Boundary.ONL_ELM),
    "MZ+EZ+OPR+IZ": (Boundary.ELM_MZ, Boundary.IZ_RPE),
}
SPOT_DEPTHS = np.linspace(0.15, 0.85, 10)[:, None]
SMALLEST_GRAIN, SMALLEST_TAIL = 3.0, 0.1
"""Added before a ratio and a logarithm, so that a flat band stays finite."""
DARK_SOFTENING = 100.0
"""A tenth of the RPE's reflectivity: between two dark layers, contrast would be all noise."""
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
NAMES = [
    *(f"{lesion.name.lower()}.extent" for lesion in Lesion),
    *(f"{band}.spots" for band in SPOT_BANDS),
    *(f"{bright.name}/{dark.name}.contrast" for bright, dark in CONTRASTS),
]


def lesion_markers(macula: Macula) -> dict[str, Floats]:
    rows = [*_lesion_sizes(macula), *_spots(macula), *_contrasts(macula)]
    return dict(zip(NAMES, rows, strict=True))


def _lesion_sizes(macula: Macula) -> Floats:
    """(lesions, 3): area, tallest column and peak probability, on logarithmic scales."""
    first, last = np.array([HOME[lesion] for lesion in Lesion], np.int8).T[:, :, None, None]
    layers = np.ascontiguousarray(macula.layer_map.T)
    found = macula.lesions * ((layers >= first) & (layers <= last))
    heights = np.einsum("lcr,lcr->lc", found, found)
    sizes = [heights.sum(axis=1), heights.max(axis=1), found.max(axis=(1, 2))]
    return np.asarray(np.log(np.column_stack(sizes) + SMALLEST_SIZES))


def _spots(macula: Macula) -> Floats:
    """(bands, 3): the brightest and darkest spot, and the tails' weight, against the band's own
    grain. A ratio to the grain does not move with a scanner's tone.
    """
    tops, bottoms = macula.rows[np.array(list(SPOT_BANDS.values())).T][:, :, None]
    width = tops.shape[-1]
    y = (tops + SPOT_DEPTHS * (bottoms - tops)).reshape(-1, width).astype(np.float32)
    x = np.tile(np.arange(width, dtype=np.float32), (len(y), 1))
    straight = cv2.remap(macula.reflectivity, x, y, cv2.INTER_LINEAR)
    residual = (straight - cv2.blur(straight, (13, 1))).reshape(len(SPOT_BANDS), -1)
    grain = np.abs(residual).mean(axis=1) + SMALLEST_GRAIN
    fourth_moment = np.square(np.square(residual)).mean(axis=1)
    tails = [residual.max(axis=1), -residual.min(axis=1), fourth_moment**0.25]
    return np.asarray(np.log(np.column_stack(tails) / grain[:, None] + SMALLEST_TAIL))


def _contrasts(macula: Macula) -> Floats:
    """(pairs, 3): median contrast beside the pit, how far its 10th percentile falls short of
    that, and its mean in the pit.
    """
    bright, dark = np.maximum(macula.layer_reflectivity, 0)[np.array(CONTRASTS).T]
    contrast = (bright - dark) / (bright + dark + DARK_SOFTENING)
    beside = np.abs(macula.x_um) >= PIT_UM
    low, median = describe(contrast[:, beside], macula.x_um[beside])[:, [0, 4]].T
    nearness = np.exp(-((macula.x_um / PIT_UM) ** 2)) + 1e-9
    return np.column_stack([median, median - low, contrast @ nearness / nearness.sum()])
