"""The retina's borders with the vitreous and the choroid, found from coarse to fine."""

from dataclasses import dataclass

import cv2
import numpy as np

from octdr.arrays import Floats, Mask, Pixels
from octdr.segmentation.atlas.database import COLUMNS
from octdr.segmentation.atlas.edges import approximations, best_path, rising_edges, sample_rows
from octdr.segmentation.curves import smooth
from octdr.segmentation.window import Window

OVERVIEW_ROWS = 400
MIN_DEPTH_ROWS = 6
"""In the overview. Depth runs from the ILM to the middle of the bright outer band."""
DEPTH_ROWS = 64
"""The close view is scaled to make this the median depth, so a row is about 4 µm."""
MAX_ROWS_ABOVE_BAND, ROWS_BELOW_BAND = 5 * DEPTH_ROWS, DEPTH_ROWS // 2
FLOOR_REACH_ROWS = DEPTH_ROWS // 4
SHARPEN_ROWS = 4
THINNEST_SHARE = 0.5
"""Even at the pit, the depth is this share of its median."""
INNER_LIGHT_SHARE = 0.4
"""About this much of a column's light comes from above the middle of the outer band."""
VITREOUS_PERCENTILE = 15
BAND_STIFFNESS, SURFACE_STIFFNESS, FLOOR_STIFFNESS = 0.03, 0.04, 0.5


@dataclass(frozen=True)
class Outline:
    """Image rows of the ILM and of BM, at `COLUMNS` columns spread over the image's width."""

    ilm: Floats
    bm: Floats


def find_outline(pixels: Pixels) -> Outline:
    """The best guess, even where there is no retina."""
    close, rough_surface = _locate(pixels)
    view = _light(close.sample(pixels, outside=float(np.median(pixels))))
    band = _outer_band(view, rough_surface + THINNEST_SHARE * DEPTH_ROWS)
    ilm = _sharpen(view, _surface(view, band - FLOOR_REACH_ROWS, range(4)))
    return Outline(*(close.tops + rows * close.row_step for rows in (ilm, _floor(view, band))))


def _locate(pixels: Pixels) -> tuple[Window, Floats]:
    """A flattened close view of the retina, and roughly where the ILM is in that view."""
    whole = Window.whole(pixels.shape, (OVERVIEW_ROWS, COLUMNS))
    view = _light(whole.sample(pixels))
    band = _outer_band(view, highest=np.zeros(COLUMNS))
    ilm = _surface(view, band - MIN_DEPTH_ROWS, range(1, 3))
    band = _outer_band(view, ilm + THINNEST_SHARE * np.median(band - ilm))
    depth = np.maximum(band - ilm, MIN_DEPTH_ROWS)
    step = float(np.median(depth)) / DEPTH_ROWS
    above = min(int(depth.max() / step) + DEPTH_ROWS // 2, MAX_ROWS_ABOVE_BAND)
    tops = smooth(band, sigma=8) - above * step
    image_tops = whole.tops + tops * whole.row_step
    close = Window(whole.columns, image_tops, step * whole.row_step, above + ROWS_BELOW_BAND)
    return close, (ilm - tops) / step


def _outer_band(view: Floats, highest: Floats) -> Floats:
    """The middle of the bright bands from EZ to RPE. The NFL is as bright, but has no cover."""
    light = approximations(view, levels=3)[-1]
    cover = np.minimum(_share_above(light) / INNER_LIGHT_SHARE, 1)
    return smooth(best_path(light * cover * ~_above(view, highest), BAND_STIFFNESS), sigma=2)


def _surface(view: Floats, deepest: Floats, levels: range) -> Floats:
    """The step out of the dark. Capping at the tissue's level keeps brighter steps from winning."""
    light, allowed = approximations(view, levels=2)[-1], _above(view, deepest)
    cap = np.median(light.max(axis=0)) / 2
    edges = rising_edges(np.minimum(view, cap), levels)
    cover = _share_above(np.minimum(light, cap) * allowed)
    return smooth(best_path(edges * allowed * (1 - cover), SURFACE_STIFFNESS), sigma=1)


def _sharpen(view: Floats, ilm: Floats) -> Floats:
    """The finest edge nearby. Capping and coarse levels both shift an edge a little."""
    near = _above(view, ilm + SHARPEN_ROWS) & ~_above(view, ilm - SHARPEN_ROWS)
    return smooth(best_path(rising_edges(view, range(1)) * near, SURFACE_STIFFNESS), sigma=1)


def _floor(view: Floats, band: Floats) -> Floats:
    """The step down from the outer band, sought in a strip that follows the band."""
    level, reach = smooth(band, sigma=4), FLOOR_REACH_ROWS
    strip = sample_rows(view, level + np.arange(-reach, 2 * reach)[:, None])
    edges = rising_edges(-strip, range(3))[reach:-reach]
    return level + smooth(best_path(edges, FLOOR_STIFFNESS), sigma=4)


def _light(view: Floats) -> Floats:
    """Brightness above the vitreous, with some speckle averaged out."""
    view = np.asarray(cv2.GaussianBlur(view, (7, 1), sigmaX=1.2))
    background = np.percentile(approximations(view, levels=3)[-1], VITREOUS_PERCENTILE)
    return np.asarray(view - background, np.float32)


def _share_above(light: Floats) -> Floats:
    """How much of its column's light lies above each pixel. Squaring discounts haze."""
    total = np.cumsum(np.maximum(light, 0) ** 2, axis=0)
    return np.asarray(total / (total[-1] + 1e-6))


def _above(view: Floats, rows: Floats) -> Mask:
    return np.arange(len(view))[:, None] < rows
