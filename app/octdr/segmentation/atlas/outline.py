"""The retina's borders with the vitreous and the choroid, found from coarse to fine."""

from dataclasses import dataclass

import cv2
import numpy as np

from octdr.arrays import Floats, Pixels
from octdr.segmentation.atlas.edges import approximations, best_path, rising_edges
from octdr.segmentation.atlas.frame import COLUMNS
from octdr.segmentation.curves import smooth
from octdr.segmentation.window import Window

OVERVIEW_ROWS = 400
DEPTH_ROWS = 64
"""The close view's scale: rows from the ILM to the bright outer band, at the median."""
ROWS_BELOW_BAND = 32
MAX_CLOSE_ROWS = 320
INNER_LIGHT_SHARE = 0.3
"""At least this much of a column's light comes from above the middle of the outer band."""
MIN_DEPTH_ROWS = 6
BAND_STIFFNESS, SURFACE_STIFFNESS, FLOOR_STIFFNESS = 0.03, 0.04, 0.5


@dataclass(frozen=True)
class Outline:
    """Image rows of the ILM and of BM at `COLUMNS` evenly spaced image columns."""

    columns: Floats
    surface: Floats
    floor: Floats


def find_outline(pixels: Pixels) -> Outline:
    """The best guess, even where there is no retina."""
    overview = Window.whole(pixels.shape, (OVERVIEW_ROWS, COLUMNS))
    view = _light(overview.sample(pixels))
    band = _outer_band(view)
    surface = _surface(view, band - MIN_DEPTH_ROWS, range(1, 3))
    band, surface = (overview.tops + rows * overview.row_step for rows in (band, surface))

    close = _close_window(overview, surface, band)
    view = _light(close.sample(pixels, outside=float(np.median(pixels))))
    band = _outer_band(view)
    surface = _surface(view, band - DEPTH_ROWS / 4, range(4))
    curves = (close.tops + rows * close.row_step for rows in (surface, _floor(view, band)))
    return Outline(close.columns, *curves)


def _close_window(overview: Window, surface: Floats, band: Floats) -> Window:
    depth = np.maximum(band - surface, MIN_DEPTH_ROWS * overview.row_step)
    step = float(np.median(depth)) / DEPTH_ROWS
    above = min(int(depth.max() / step) + DEPTH_ROWS // 2, MAX_CLOSE_ROWS)
    return Window(overview.columns, smooth(band, 8) - above * step, step, above + ROWS_BELOW_BAND)


def _light(view: Floats) -> Floats:
    """Brightness above the vitreous, with some speckle averaged out."""
    view = cv2.GaussianBlur(view, (7, 1), 1.2)
    background = np.percentile(approximations(view, 3)[-1], 15)
    return np.asarray(view - background, np.float32)


def _share_above(light: Floats) -> Floats:
    """How much of its column's light lies above each pixel. Squaring discounts haze."""
    total = np.cumsum(np.maximum(light, 0) ** 2, axis=0)
    return np.asarray(total / (total[-1] + 1e-6))


def _outer_band(view: Floats) -> Floats:
    """The middle of the bright bands from EZ to RPE. The NFL is as bright, but has no cover."""
    light = approximations(view, 3)[-1]
    cover = np.minimum(_share_above(light) / INNER_LIGHT_SHARE, 1)
    return smooth(best_path(light * cover, BAND_STIFFNESS), 2)


def _surface(view: Floats, deepest: Floats, levels: range) -> Floats:
    """The step out of the dark. Capping at the tissue's level keeps brighter steps from winning."""
    light = approximations(view, 2)[-1]
    above_band = np.arange(len(view))[:, None] < deepest
    cap = 0.5 * np.median(light.max(axis=0))
    edges = rising_edges(np.minimum(view, cap), levels)
    cover = _share_above(np.minimum(light, cap) * above_band)
    return smooth(best_path(edges * above_band * (1 - cover), SURFACE_STIFFNESS), 1)


def _floor(view: Floats, band: Floats) -> Floats:
    """The step down from the outer band, sought in a strip that follows the band."""
    tops = smooth(band, 4) - ROWS_BELOW_BAND / 2
    rows = tops + np.arange(1.5 * ROWS_BELOW_BAND)[:, None]
    columns = np.broadcast_to(np.arange(COLUMNS), rows.shape)
    strip = cv2.remap(
        view,
        columns.astype("f4"),
        rows.astype("f4"),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    edges = rising_edges(-strip, range(3))[ROWS_BELOW_BAND // 2 : ROWS_BELOW_BAND]
    return np.asarray(smooth(band, 4) + smooth(best_path(edges, FLOOR_STIFFNESS), 4))
