"""The region around the fovea, on an anatomical scale and a common grey scale."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats, Ints, Pixels
from octdr.segmentation.boundaries import ruler_axial_um
from octdr.segmentation.curves import at_rows, quantile, resample
from octdr.segmentation.tracer import Segmentation

MARKER_VERSION = 2
"""Version 1, which format 1 bundles were fitted on, left the eye's motion in the boundaries, and
took a streamline's length for the thickness."""
RPE_REFLECTIVITY = 1000.0
VITREOUS_ROWS = np.arange(4, 12)[:, None]
"""The vitreous is sampled this far above the ILM, clear of its blur."""
MARGIN_ROWS, MARGIN_UM = 15, 65.0
"""The larger is kept above and below the retina. No marker looks farther, nor does the image
network."""
SPECKLE_SIGMA = 0.9
"""In cells of about 4 by 24 µm. Scanners differ most in speckle finer than this."""
PIT_UM = 450.0
"""The inner five layers are too thin to measure nearer to the fovea than this."""
BIN_UM = 100.0
DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True)
class Macula:
    """Only the rows and columns around the retina are kept."""

    version: int
    """Of the markers that are to be measured."""
    x_um: Floats
    """Signed distance from the fovea."""
    depths_um: Floats
    """(13, columns): the boundaries, without the motion that they share."""
    rows: Floats
    """(13, columns): the boundaries as rows of `reflectivity`."""
    first_rows: Ints
    """Like `rows`: the first whole row under each boundary."""
    reflectivity: Floats
    """(rows, columns), flattened, with the vitreous at 0 and the RPE at 1000."""
    layer_reflectivity: Floats
    """(12, columns)"""
    lesions: Floats
    """The tracer's probabilities, flattened and not copied."""
    lesion_origins: Ints
    """(lesions, columns): where in `lesions` each column's first row is. Its other rows follow."""
    ruler_axial_um: float
    """The height of the image's pixels, if its outer retina is of the typical depth."""
    estimated_lateral_um: float
    """Their width, as the locator estimates it."""
    row_um: float
    """Of the rows of `reflectivity`, by the ruler."""

    @classmethod
    def of(cls, segmentation: Segmentation, version: int = MARKER_VERSION) -> "Macula":
        boundaries, kept = segmentation.boundaries, segmentation.macular.nonzero()[0]
        pixel_um = ruler_axial_um(boundaries)
        row_um = pixel_um * segmentation.window.row_step
        rows = segmentation.window.from_image(boundaries.rows).take(kept, axis=1)
        margin = max(MARGIN_ROWS, MARGIN_UM / row_um)
        top, bottom = max(int(rows.min() - margin), 0), math.ceil(rows.max() + margin)
        rows, cells = rows - top, segmentation.cells[top:bottom].take(kept, axis=1)
        smoothed = cv2.GaussianBlur(cells, (5, 5), 0.5, sigmaY=SPECKLE_SIGMA)
        reflectivity, layer_reflectivity = normalise(np.asarray(smoothed), rows)
        depths_um = boundaries.rows.take(kept, axis=1) * pixel_um
        kinds, columns, height = segmentation.lesions.shape
        return cls(
            version=version,
            x_um=segmentation.x_um[kept],
            depths_um=without_motion(depths_um) if version > 1 else depths_um,
            rows=rows,
            first_rows=np.ceil(rows).astype(int).clip(0, len(cells)),
            reflectivity=reflectivity,
            layer_reflectivity=layer_reflectivity,
            lesions=segmentation.lesions.ravel(),
            lesion_origins=(np.arange(kinds)[:, None] * columns + kept) * height + top,
            ruler_axial_um=pixel_um,
            estimated_lateral_um=segmentation.overview.estimated_lateral_um,
            row_um=row_um,
        )

    def deciles_beside_pit(self, values: Floats) -> Floats:
        beside = np.abs(self.x_um) >= PIT_UM
        return deciles(values.compress(beside, axis=1), self.x_um[beside])


def deciles(values: Floats, x_um: Floats) -> Floats:
    """The papers' descriptor, (n, columns) to (n, 9): the 10th to 90th percentiles of the means
    of bins.

    `x_um` increases. Bins are centred on the fovea, so a mirror image has the same ones.
    """
    bins = np.rint(x_um / BIN_UM)
    edges = np.concatenate([[True], bins[1:] != bins[:-1], [True]]).nonzero()[0]
    means = np.add.reduceat(values, edges[:-1], axis=1) / (edges[1:] - edges[:-1])
    means.sort(axis=1)
    return np.asarray(means @ _decile_weights(len(edges) - 1))


@cache
def _decile_weights(count: int) -> Floats:
    """(count, 9), for sorted values. `np.quantile` takes ten times as long as a product with it."""
    return resample(np.eye(count), DECILES * (count - 1))


def without_motion(depths: Floats) -> Floats:
    """Take away the median boundary's step from each column to the next.

    Motion and tilt shift a whole column, and so leave no trace. Disease moves only some layers.
    """
    steps = np.sort(depths[:, 1:] - depths[:, :-1], axis=0)[len(depths) // 2]
    return np.asarray(depths - np.concatenate([[0], steps.cumsum()]))


def normalise(image: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """(I - vitreous) / (RPE - vitreous) x 1000, of the image and of its layers' column means.

    Both references are medians across the columns, which ignore floaters, padding and shadows.
    """
    layers = band_means(image, rows[:-1], rows[1:])
    above = at_rows(image, np.rint(rows[Boundary.ILM]) - VITREOUS_ROWS)
    vitreous, rpe = quantile(above.mean(axis=0), 0.5), quantile(layers[Layer.RPE], 0.5)
    gain = RPE_REFLECTIVITY / max(rpe - vitreous, 1)
    return (image - vitreous) * gain, (layers - vitreous) * gain


def band_means(image: Floats, tops: Floats, bottoms: Floats) -> Floats:
    """Each column's mean between sub-pixel rows, for (bands, columns) of them.

    A band thinner than a row is widened to one, so a layer that vanishes gives no NaN.
    """
    height = np.maximum(bottoms - tops, 1)
    start = (tops + bottoms - height + 1) / 2
    edges = np.array([start, start + height]).clip(0, len(image) - 1e-6)
    whole = edges.astype(int)
    above = sums_above(image, whole) + (edges - whole) * at_rows(image, whole)
    return np.asarray((above[1] - above[0]) / height)


def sums_above(image: Floats | Pixels, rows: Ints) -> Floats:
    """Each column's sum over the rows above these, which run from 0 to the image's height."""
    areas = np.asarray(cv2.integral(image, sdepth=cv2.CV_64F))
    corners = rows * areas.shape[1] + np.arange(image.shape[1])
    return np.asarray(areas.take(corners + 1) - areas.take(corners))
