"""The region around the fovea, on an anatomical scale and a common grey scale."""

from dataclasses import dataclass

import cv2
import numpy as np

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats, Ints
from octdr.segmentation import ruler
from octdr.segmentation.curves import at_rows, quantile
from octdr.segmentation.network import Segmentation

MARKER_VERSION = 2
"""Version 1, which format 1 bundles were fitted on, left the eye's motion in the boundaries."""
RPE_REFLECTIVITY = 1000.0
VITREOUS_ROWS = np.arange(4, 12)[:, None]
"""The vitreous is sampled this far above the surface, clear of the surface's own blur."""
SPECKLE_SIGMA = 0.9
"""In cells of about 4 by 24 µm. Scanners differ most in speckle finer than this."""


@dataclass(frozen=True)
class Macula:
    """Only columns that hold retina are kept."""

    x_um: Floats
    """Signed distance from the fovea."""
    depths_um: Floats
    """(13, columns): the boundaries, without the motion that they share."""
    rows: Floats
    """(13, columns): the boundaries as rows of `reflectivity`."""
    reflectivity: Floats
    """(rows, columns), flattened, with the vitreous at 0 and the RPE at 1000."""
    layer_reflectivity: Floats
    """(12, columns)"""
    layer_map: Ints
    """Each cell's layer: -1 in the vitreous, 12 in the choroid."""
    lesions: Floats
    """(lesions, columns, rows): probabilities."""
    axial_um: float
    lateral_um: float
    """Of the source image's pixels, as told from the anatomy."""
    row_um: float
    """Of the rows of `reflectivity`."""

    @classmethod
    def of(cls, segmentation: Segmentation, version: int = MARKER_VERSION) -> "Macula":
        boundaries, kept = segmentation.boundaries, np.flatnonzero(segmentation.macular)
        rows = segmentation.window.from_image(boundaries.rows).take(kept, axis=1)
        cells = segmentation.cells.take(kept, axis=1)
        smoothed = cv2.GaussianBlur(cells, (5, 5), 0.5, sigmaY=SPECKLE_SIGMA)
        reflectivity, layer_reflectivity = normalise(np.asarray(smoothed), rows)
        axial_um = ruler.axial_um(boundaries)
        depths_um = boundaries.rows.take(kept, axis=1) * axial_um
        return cls(
            x_um=segmentation.x_um[kept],
            depths_um=without_motion(depths_um) if version > 1 else depths_um,
            rows=rows,
            reflectivity=reflectivity,
            layer_reflectivity=layer_reflectivity,
            layer_map=_layer_map(rows, len(cells)),
            lesions=segmentation.lesions.take(kept, axis=1),
            axial_um=axial_um,
            lateral_um=segmentation.overview.lateral_um,
            row_um=axial_um * segmentation.window.row_step,
        )


def without_motion(depths: Floats) -> Floats:
    """Take away the median boundary's step from each column to the next.

    Motion and tilt shift a whole column, and so leave no trace. Disease moves only some layers.
    """
    steps = np.sort(np.diff(depths, axis=1, prepend=depths[:, :1]), axis=0)
    return np.asarray(depths - np.cumsum(steps[len(depths) // 2]))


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
    half = np.maximum(bottoms - tops, 1) / 2
    middle = (tops + bottoms) / 2 + 0.5
    edges = np.array([middle - half, middle + half]).clip(0, len(image) - 1e-6)
    areas = np.asarray(cv2.integral(image, sdepth=cv2.CV_64F))
    integral = at_rows(areas[:, 1:] - areas[:, :-1], edges)
    integral += (edges - np.floor(edges)) * at_rows(image, edges)
    return np.asarray((integral[1] - integral[0]) / (2 * half))


def _layer_map(rows: Floats, height: int) -> Ints:
    reached = np.arange(height, dtype=np.int16)[:, None] >= np.ceil(rows).astype(np.int16)[:, None]
    return np.asarray(reached.view(np.int8).sum(axis=0, dtype=np.int8) - 1)
