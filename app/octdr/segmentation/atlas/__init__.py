"""The papers' joint model of shape, intensity and spatial smoothness. See docs/segmentation.md."""

import cv2
import numpy as np
from scipy.special import expit

from octdr.arrays import Floats, Pixels
from octdr.segmentation.atlas.joint import boundary_moments, label_posterior
from octdr.segmentation.atlas.registration import find_outline, register
from octdr.segmentation.atlas.shapes import COLUMNS, ShapeDatabase, ShapeModel
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.curves import smooth
from octdr.segmentation.window import spread_over

__all__ = ["AtlasSegmenter", "ShapeDatabase"]

MIN_SIDE, MAX_SIDE = 32, 1024
"""A smaller image cannot show layers. A larger one is reduced first."""
WHITE = 250
CURVE_SMOOTHING_COLUMNS = 2.0
HALF_CONFIDENCE_ROWS = 0.8
"""The posterior's spread at which confidence halves. It understates the error several times."""
RETINA_RESEMBLANCE, RESEMBLANCE_SCALE = 0.82, 0.04
"""Here a boundary is as likely as not to be within 10 µm. Healthy scans reach about 0.92."""
MIN_RETINA_SHARE = 0.15
"""An image with fewer columns that reach `RETINA_RESEMBLANCE` shows no retina."""
MIN_COLUMN_RESEMBLANCE = 0.5


class AtlasSegmenter:
    def __init__(self, database: ShapeDatabase) -> None:
        self._thickness = database.thickness
        self._shapes = ShapeModel(database)

    def boundaries(self, pixels: Pixels) -> Boundaries:
        if min(pixels.shape) < MIN_SIDE:
            return Boundaries.absent()
        small = _prepare(pixels)
        registration = register(find_outline(small), self._thickness)
        greys = registration.align(small)
        prior = self._shapes.adapt(greys, registration.database_columns)
        if np.mean(prior.resemblance > RETINA_RESEMBLANCE) < MIN_RETINA_SHARE:
            return Boundaries.absent()

        rows, spread = boundary_moments(label_posterior(greys, prior.probabilities))
        rows = registration.to_image(np.sort(smooth(rows, CURVE_SMOOTHING_COLUMNS), axis=0))
        rows = (rows + 0.5) * len(pixels) / len(small) - 0.5
        in_view = (rows[0] >= -0.5) & (rows[-1] <= len(pixels) - 0.5)
        gaps = np.where(in_view & (prior.resemblance > MIN_COLUMN_RESEMBLANCE), 0, np.nan)
        columns = spread_over(-0.5, pixels.shape[1] - 0.5, COLUMNS)
        return Boundaries(columns, rows + gaps, _confidence(spread, prior.resemblance) + gaps)


def _confidence(spread: Floats, resemblance: Floats) -> Floats:
    """The posterior is sharp even on an eye unlike any in the database, so both must agree."""
    familiar = expit((resemblance - RETINA_RESEMBLANCE) / RESEMBLANCE_SCALE)
    return np.asarray(familiar / (1 + (spread / HALF_CONFIDENCE_ROWS) ** 4))


def _prepare(pixels: Pixels) -> Pixels:
    """Bound the size, and blacken the white wedges that a viewer leaves when it turns a scan."""
    height, width = (min(side, MAX_SIDE) for side in pixels.shape)
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    white = cv2.morphologyEx((small >= WHITE).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    _, regions = cv2.connectedComponents(white)
    wedges = np.isin(regions, np.setdiff1d(regions[[0, -1]], [0]))
    return np.where(cv2.dilate(wedges.astype(np.uint8), np.ones((5, 5))), np.uint8(0), small)
