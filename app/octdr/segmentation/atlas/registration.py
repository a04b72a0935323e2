"""Aligns a scan's outline with the database's mean retina."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import RBFInterpolator

from octdr.arrays import Floats, Pixels
from octdr.segmentation.atlas.database import BM_ROW, COLUMNS, GREY_LEVELS, ROWS
from octdr.segmentation.atlas.edges import sample_rows
from octdr.segmentation.atlas.outline import Outline
from octdr.segmentation.curves import resample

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
"""Noise has room on both sides of these."""
VITREOUS_ROWS, OUTER_BAND_ROWS = 10, 22
SPECKLE_COLUMNS, SPECKLE_ROWS = 1.2, 0.7
VIGNETTE_COLUMNS = 6
MAX_VIGNETTE_GAIN = 4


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
        blurred = cv2.GaussianBlur(view, (0, 0), SPECKLE_COLUMNS, sigmaY=SPECKLE_ROWS)
        return _normalise(np.asarray(blurred))


def register(outline: Outline, mean_thickness: Floats) -> Registration:
    thickness = np.maximum(outline.bm - outline.ilm, 1)
    database_columns = match_columns(thickness, mean_thickness)
    at = np.linspace(0, COLUMNS - 1, LANDMARKS)
    ilm_rows = BM_ROW - resample(mean_thickness, resample(database_columns, at))
    landmarks = _points(at, np.stack([ilm_rows, np.full(LANDMARKS, BM_ROW)]))
    targets = resample(np.stack([outline.bm - thickness, outline.bm]), at)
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


def _normalise(view: Floats) -> Pixels:
    light = view - np.median(view[:VITREOUS_ROWS])
    band = light[int(BM_ROW) - OUTER_BAND_ROWS : int(BM_ROW)].mean(axis=0, keepdims=True)
    band = cv2.GaussianBlur(band, (0, 0), VIGNETTE_COLUMNS)
    band = np.maximum(band, max(float(band.max()) / MAX_VIGNETTE_GAIN, 1))
    greys = VITREOUS_GREY + (OUTER_BAND_GREY - VITREOUS_GREY) * light / band
    return np.asarray(np.clip(greys.round(), 0, GREY_LEVELS - 1), np.uint8)
