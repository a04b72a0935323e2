"""Finds the ILM and BM from coarse to fine, and aligns them with the database's mean retina."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import RBFInterpolator

from octdr.arrays import Floats, Mask, Pixels
from octdr.segmentation.atlas.shapes import BM_ROW, COLUMNS, GREY_LEVELS, ROWS
from octdr.segmentation.curves import resample, smooth
from octdr.segmentation.window import Window

# Finding the outline.
B3_SPLINE = np.array([1, 4, 6, 4, 1], np.float32) / 16
MAX_STEP_ROWS = 6
OVERVIEW_ROWS = 400
MIN_DEPTH_ROWS = 6
"""In the overview. Depth runs from the ILM to the middle of the bright outer band."""
DEPTH_ROWS = 64
"""The close view is scaled to make this the median depth, so a row is about 4 µm."""
MAX_ROWS_ABOVE_BAND, ROWS_BELOW_BAND = 5 * DEPTH_ROWS, DEPTH_ROWS // 2
BM_REACH_ROWS = DEPTH_ROWS // 4
SHARPEN_ROWS = 4
THINNEST_SHARE = 0.5
"""Even at the pit, the depth is this share of its median."""
INNER_LIGHT_SHARE = 0.4
"""About this much of a column's light comes from above the middle of the outer band."""
VITREOUS_PERCENTILE = 15
BAND_STIFFNESS, ILM_STIFFNESS, BM_STIFFNESS = 0.03, 0.04, 0.5

# Aligning it.
MIDDLE = (COLUMNS - 1) / 2
FIELD_RATIOS = np.geomspace(0.4, 2.5, 25)
"""The scan's width over the database's."""
FOVEA_COLUMNS = np.arange(0.5, COLUMNS - 1, 1)
TREND_COLUMNS = 41
"""Slower changes in thickness than this, such as the nasal NFL's, do not count as misfit."""
TYPICAL_RESIDUAL = 0.03
"""Larger misfits, such as the disc's, count logarithmically."""
PRIOR_WEIGHT = 0.1
"""Breaks ties in favour of a centred scan as wide as the database's."""
LANDMARKS = 65
"""On each border."""
COLUMN_IN_ROWS = 10
"""The spline bends in true proportions: a frame column is about this many rows wide."""
KNOT_ROWS = 12
"""The spline is smooth in depth, so it is evaluated at this many rows and interpolated."""
VITREOUS_GREY, OUTER_BAND_GREY = 6, 46
"""Of `GREY_LEVELS`, leaving room for noise on both sides."""
VITREOUS_ROWS, OUTER_BAND_ROWS = 10, 22
SPECKLE_COLUMNS, SPECKLE_ROWS = 1.2, 0.7
VIGNETTE_COLUMNS = 6
MAX_VIGNETTE_GAIN = 4


def approximations(image: Floats, levels: int) -> Floats:
    """(levels, rows, columns): the à trous wavelet's smooth planes, in depth only.

    Plane j is blurred with a variance of (4^(j + 1) - 1) / 3: about 1, 2, 5, 9 and 18 rows wide.
    """
    planes = [image]
    for level in range(levels):
        kernel = np.zeros((4 * 2**level + 1, 1), np.float32)
        kernel[:: 2**level, 0] = B3_SPLINE
        blurred = cv2.filter2D(planes[-1], -1, kernel, borderType=cv2.BORDER_REPLICATE)
        planes.append(np.asarray(blurred))
    return np.stack(planes[1:])


def rising_edges(image: Floats, levels: range) -> Floats:
    """Strength of dark-above-bright edges: the geometric mean of the slope at each level.

    Only a step is strong at every level. Speckle and thin membranes fade at the coarse ones.
    """
    slopes = np.gradient(approximations(image, levels.stop)[levels.start :], axis=1)
    return np.asarray(np.prod(np.maximum(slopes, 0), axis=0) ** (1 / len(levels)))


def sample_rows(image: Floats, rows: Floats) -> Floats:
    """Each column's values at its own fractional rows, holding the end values beyond them."""
    x, y = np.broadcast_arrays(np.arange(image.shape[1]), rows)
    points = np.dstack([x, y]).astype(np.float32, order="C")
    return np.asarray(
        cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    )


def best_path(score: Floats, stiffness: float) -> Floats:
    """A row for each column that maximises the sum of score - stiffness * step².

    The score is first scaled so that a typical column's best is 1.
    """
    gains = score.T / (np.median(score.max(axis=0)) + 1e-9)
    steps = np.arange(-MAX_STEP_ROWS, MAX_STEP_ROWS + 1)
    costs = stiffness * steps**2
    totals = np.pad(gains, ((0, 0), (MAX_STEP_ROWS, MAX_STEP_ROWS)), constant_values=-np.inf)
    reachable = sliding_window_view(totals, len(score), axis=1)
    inside = totals[:, MAX_STEP_ROWS:-MAX_STEP_ROWS]
    for column in range(1, len(gains)):
        inside[column] += (reachable[column - 1] - costs[:, None]).max(axis=0)
    path = [inside[-1].argmax()]
    for options in reachable[-2::-1]:
        path.append(path[-1] + steps[(options[:, path[-1]] - costs).argmax()])
    return np.array(path[::-1], float)


def find_outline(pixels: Pixels) -> Floats:
    """(2, COLUMNS): image rows of the ILM and of BM. A guess, even where there is no retina."""
    close, rough_ilm = _locate(pixels)
    view = _light(close.sample(pixels, outside=float(np.median(pixels))))
    band = _outer_band(view, rough_ilm + THINNEST_SHARE * DEPTH_ROWS)
    ilm = _find_ilm(view, band - BM_REACH_ROWS, range(4))
    # Capping and coarse levels both shift an edge a little, so take the finest one nearby.
    near = _above(view, ilm + SHARPEN_ROWS) & ~_above(view, ilm - SHARPEN_ROWS)
    ilm = smooth(best_path(rising_edges(view, range(1)) * near, ILM_STIFFNESS), sigma=1)
    return close.tops + np.stack([ilm, _find_bm(view, band)]) * close.row_step


def _locate(pixels: Pixels) -> tuple[Window, Floats]:
    """A flattened close view of the retina, and roughly where the ILM is in that view."""
    whole = Window.whole(pixels.shape, (OVERVIEW_ROWS, COLUMNS))
    view = _light(whole.sample(pixels))
    band = _outer_band(view, highest=np.zeros(COLUMNS))
    ilm = _find_ilm(view, band - MIN_DEPTH_ROWS, range(1, 3))
    band = _outer_band(view, ilm + THINNEST_SHARE * np.median(band - ilm))
    depth = np.maximum(band - ilm, MIN_DEPTH_ROWS)
    step = float(np.median(depth)) / DEPTH_ROWS
    above = min(int(depth.max() / step) + DEPTH_ROWS // 2, MAX_ROWS_ABOVE_BAND)
    tops = smooth(band, sigma=8) - above * step
    image_tops = whole.tops + tops * whole.row_step
    close = Window(whole.columns, image_tops, step * whole.row_step, above + ROWS_BELOW_BAND)
    return close, (ilm - tops) / step


def _outer_band(view: Floats, highest: Floats) -> Floats:
    """The middle of the bright bands from EZ to RPE. Unlike the NFL, it has tissue above it."""
    light = approximations(view, levels=3)[-1]
    cover = np.minimum(_share_above(light) / INNER_LIGHT_SHARE, 1)
    return smooth(best_path(light * cover * ~_above(view, highest), BAND_STIFFNESS), sigma=2)


def _find_ilm(view: Floats, deepest: Floats, levels: range) -> Floats:
    """The step out of the dark. Capping at the tissue's level keeps brighter steps from winning."""
    light, allowed = approximations(view, levels=2)[-1], _above(view, deepest)
    cap = np.median(light.max(axis=0)) / 2
    edges = rising_edges(np.minimum(view, cap), levels)
    cover = _share_above(np.minimum(light, cap) * allowed)
    return smooth(best_path(edges * allowed * (1 - cover), ILM_STIFFNESS), sigma=1)


def _find_bm(view: Floats, band: Floats) -> Floats:
    """The step down from the outer band, sought in a strip that follows the band."""
    level, reach = smooth(band, sigma=4), BM_REACH_ROWS
    strip = sample_rows(view, level + np.arange(-reach, 2 * reach)[:, None])
    edges = rising_edges(-strip, range(3))[reach:-reach]
    return level + smooth(best_path(edges, BM_STIFFNESS), sigma=4)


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


@dataclass(frozen=True)
class Registration:
    """The aligned image keeps the outline's columns, since depth is all that is bent."""

    database_columns: Floats
    """Where each of them lies in the database."""
    image_rows: Floats
    """(ROWS, COLUMNS): the image row under each aligned pixel."""

    def to_image(self, rows: Floats) -> Floats:
        pairs = zip(rows.T, self.image_rows.T, strict=True)
        return np.column_stack([np.interp(at, np.arange(ROWS), image) for at, image in pairs])

    def from_image(self, rows: Floats) -> Floats:
        pairs = zip(rows.T, self.image_rows.T, strict=True)
        return np.column_stack([np.interp(at, image, np.arange(ROWS)) for at, image in pairs])

    def align(self, pixels: Pixels) -> Pixels:
        """The scan in the frame, on a grey scale from its vitreous to its outer band."""
        narrow = cv2.resize(pixels, (COLUMNS, len(pixels)), interpolation=cv2.INTER_AREA)
        view = sample_rows(narrow.astype(np.float32), self.image_rows)
        view = np.asarray(cv2.GaussianBlur(view, (0, 0), SPECKLE_COLUMNS, sigmaY=SPECKLE_ROWS))
        light = view - np.median(view[:VITREOUS_ROWS])
        band = light[int(BM_ROW) - OUTER_BAND_ROWS : int(BM_ROW)].mean(axis=0, keepdims=True)
        band = cv2.GaussianBlur(band, (0, 0), VIGNETTE_COLUMNS)
        band = np.maximum(band, max(float(band.max()) / MAX_VIGNETTE_GAIN, 1))
        greys = VITREOUS_GREY + (OUTER_BAND_GREY - VITREOUS_GREY) * light / band
        return np.asarray(np.clip(greys.round(), 0, GREY_LEVELS - 1), np.uint8)


def register(outline: Floats, mean_thickness: Floats) -> Registration:
    """A thin-plate spline takes the mean retina's ILM and BM to those of `outline`."""
    ilm, bm = outline
    thickness = np.maximum(bm - ilm, 1)
    database_columns = match_columns(thickness, mean_thickness)
    at = np.linspace(0, COLUMNS - 1, LANDMARKS)
    ilm_rows = BM_ROW - resample(mean_thickness, resample(database_columns, at))
    landmarks = _points(at, np.stack([ilm_rows, np.full(LANDMARKS, BM_ROW)]))
    targets = resample(np.stack([bm - thickness, bm]), at)
    spline = RBFInterpolator(landmarks, targets.ravel(), kernel="thin_plate_spline")
    knots = spline(_points(np.arange(float(COLUMNS)), np.linspace(0, ROWS - 1, KNOT_ROWS)[:, None]))
    rows = resample(knots.reshape(KNOT_ROWS, COLUMNS).T, np.linspace(0, KNOT_ROWS - 1, ROWS)).T
    return Registration(database_columns, np.maximum.accumulate(rows, axis=0))


def match_columns(thickness: Floats, mean_thickness: Floats) -> Floats:
    """The shift and stretch that best lay the mean thickness profile, pit and all, on this one."""
    offsets = np.arange(-FOVEA_COLUMNS[-1], COLUMNS - FOVEA_COLUMNS[0])
    stretched = MIDDLE + FIELD_RATIOS[:, None] * offsets
    expected = np.interp(stretched, np.arange(COLUMNS), np.log(mean_thickness)).astype(np.float32)
    residual = np.log(thickness, dtype=np.float32) - _at_each_fovea(expected)
    trend = cv2.blur(residual.reshape(-1, COLUMNS), (TREND_COLUMNS, 1)).reshape(residual.shape)
    misfit = np.log(1 + ((residual - trend) / TYPICAL_RESIDUAL) ** 2).mean(axis=-1)
    oddness = np.log(FIELD_RATIOS[:, None]) ** 2 + (FOVEA_COLUMNS / MIDDLE - 1) ** 2
    best = np.unravel_index(np.argmin(misfit + PRIOR_WEIGHT * oddness), misfit.shape)
    return np.asarray(_at_each_fovea(stretched)[best])


def _at_each_fovea(profiles: Floats) -> Floats:
    """(ratios, offsets from the fovea) as (ratios, `FOVEA_COLUMNS`, COLUMNS), without a copy."""
    return sliding_window_view(profiles, COLUMNS, axis=1)[:, ::-1]


def _points(columns: Floats, rows: Floats) -> Floats:
    grid = np.broadcast_arrays(columns * COLUMN_IN_ROWS, rows)
    return np.asarray(np.column_stack([axis.ravel() for axis in grid]) / ROWS)
