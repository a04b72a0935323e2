"""From pixels to boundaries by the joint model."""

import cv2
import numpy as np

from octdr.arrays import Floats, Mask, Pixels
from octdr.segmentation.atlas.database import ShapeDatabase
from octdr.segmentation.atlas.joint import label_posterior
from octdr.segmentation.atlas.order import boundary_moments
from octdr.segmentation.atlas.outline import find_outline
from octdr.segmentation.atlas.prior import ShapeModel
from octdr.segmentation.atlas.registration import register
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.curves import smooth

MIN_SIDE, MAX_SIDE = 32, 1024
WHITE = 250
CURVE_COLUMNS = 2.0
HALF_CONFIDENCE_ROWS = 3.5
MIN_RESEMBLANCE = 0.0


class AtlasSegmenter:
    def __init__(self, database: ShapeDatabase) -> None:
        self._thickness = database.thickness
        self._shapes = ShapeModel(database)

    def boundaries(self, pixels: Pixels) -> Boundaries:
        if min(pixels.shape) < MIN_SIDE:
            return Boundaries.absent()
        height, width = np.minimum(pixels.shape, MAX_SIDE)
        small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        found = self._segment(_without_white_margins(small))
        columns = (found.columns + 0.5) * pixels.shape[1] / width - 0.5
        return Boundaries(
            columns, (found.rows + 0.5) * len(pixels) / height - 0.5, found.confidence
        )

    def _segment(self, pixels: Pixels) -> Boundaries:
        registration = register(find_outline(pixels), self._thickness)
        greys = registration.align(pixels)
        prior = self._shapes.adapt(greys, registration.database_columns)
        rows, spread = boundary_moments(label_posterior(greys, prior.probabilities))
        rows = registration.to_image(np.sort(smooth(rows, CURVE_COLUMNS), axis=0))
        confidence = 1 / (1 + (spread / HALF_CONFIDENCE_ROWS) ** 2)
        return Boundaries(registration.columns, rows, confidence)


def _without_white_margins(pixels: Pixels) -> Pixels:
    """Blacken the white wedges that a viewer leaves when it turns a scan."""
    white = cv2.morphologyEx((pixels >= WHITE).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    _, regions = cv2.connectedComponents(white)
    margins = np.setdiff1d(regions[[0, -1]], [0])
    grown = cv2.dilate(np.isin(regions, margins).astype(np.uint8), np.ones((5, 5)))
    return np.where(grown, np.uint8(0), pixels)
