"""Aligns a scan's outline with the database's mean retina."""

from dataclasses import dataclass

import cv2
import numpy as np

from octdr.arrays import Floats, Pixels
from octdr.segmentation.atlas.frame import COLUMNS, FLOOR_ROW, GREY_LEVELS, ROWS
from octdr.segmentation.atlas.outline import Outline
from octdr.segmentation.atlas.spline import ThinPlateSpline
from octdr.segmentation.curves import resample

MIDDLE = (COLUMNS - 1) / 2
FIELD_RATIOS = np.geomspace(0.4, 2.5, 25)
"""The scan's width over the database's."""
FOVEA_COLUMNS = np.arange(0.5, COLUMNS - 1, 1)
PRIOR_WEIGHT = 3e-4
"""Breaks ties in favour of a centred scan as wide as the database's."""
LANDMARKS = 65
"""On each border."""
COLUMN_IN_ROWS = 10
"""The spline bends in true proportions: a frame column is about this many rows wide."""
KNOT_ROWS = 12
"""The spline is smooth in depth, so it is evaluated at this many rows and interpolated."""
RPE_GREY = 46
VITREOUS_GREY = 6
OUTER_BAND_ROWS = 22
SPECKLE_COLUMNS = 1.2
VIGNETTE_COLUMNS = 6


@dataclass(frozen=True)
class Registration:
    """The aligned image keeps the outline's columns, since depth is all that is bent."""

    columns: Floats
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
        step = self.columns[1] - self.columns[0]
        span = pixels[
            :, round(self.columns[0] - step / 2 + 0.5) : round(self.columns[-1] + step / 2 + 0.5)
        ]
        narrow = cv2.resize(
            span.astype(np.float32), (COLUMNS, len(span)), interpolation=cv2.INTER_AREA
        )
        columns = np.tile(np.arange(COLUMNS, dtype=np.float32), (ROWS, 1))
        rows = self.image_rows.astype(np.float32)
        view = cv2.remap(narrow, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return _normalise(cv2.GaussianBlur(view, (0, 0), SPECKLE_COLUMNS, sigmaY=0.7))


def register(outline: Outline, mean_thickness: Floats) -> Registration:
    thickness = np.maximum(outline.floor - outline.surface, 1)
    database_columns = match_columns(thickness, mean_thickness)
    at = np.linspace(0, COLUMNS - 1, LANDMARKS)
    surface_rows = FLOOR_ROW - resample(mean_thickness, resample(database_columns, at))
    landmarks = _points(at, np.stack([surface_rows, np.full(LANDMARKS, FLOOR_ROW)]))
    targets = resample(np.stack([outline.floor - thickness, outline.floor]), at)
    spline = ThinPlateSpline.through(landmarks, targets.ravel())
    knots = spline(_points(np.arange(COLUMNS), np.linspace(0, ROWS - 1, KNOT_ROWS)[:, None]))
    rows = resample(knots.reshape(KNOT_ROWS, COLUMNS).T, np.linspace(0, KNOT_ROWS - 1, ROWS)).T
    return Registration(outline.columns, database_columns, np.maximum.accumulate(rows, axis=0))


def match_columns(thickness: Floats, mean_thickness: Floats) -> Floats:
    """The shift and stretch under which the two profiles differ most nearly by one factor."""
    offsets = np.arange(COLUMNS) - FOVEA_COLUMNS[:, None]
    candidates = MIDDLE + FIELD_RATIOS[:, None, None] * offsets
    expected = np.interp(candidates, np.arange(COLUMNS), np.log(mean_thickness))
    misfit = np.var(np.log(thickness) - expected, axis=-1)
    oddness = np.log(FIELD_RATIOS[:, None]) ** 2 + (FOVEA_COLUMNS / MIDDLE - 1) ** 2
    return np.asarray(candidates.reshape(-1, COLUMNS)[np.argmin(misfit + PRIOR_WEIGHT * oddness)])


def _points(columns: Floats, rows: Floats) -> Floats:
    grid = np.broadcast_arrays(columns * COLUMN_IN_ROWS, rows)
    return np.column_stack([axis.ravel() for axis in grid]) / ROWS


def _normalise(view: Floats) -> Pixels:
    light = view - np.median(view[: ROWS // 16])
    band = light[int(FLOOR_ROW) - OUTER_BAND_ROWS : int(FLOOR_ROW)].mean(axis=0, keepdims=True)
    band = cv2.GaussianBlur(band, (0, 0), VIGNETTE_COLUMNS)
    band = np.maximum(band, max(float(band.max()) / 4, 1))
    greys = VITREOUS_GREY + (RPE_GREY - VITREOUS_GREY) * light / band
    return np.asarray(np.clip(greys.round(), 0, GREY_LEVELS - 1), np.uint8)
