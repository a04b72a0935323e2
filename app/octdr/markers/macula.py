"""The region around the fovea, on an anatomical scale and a common grey scale."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from octdr.anatomy import Boundary
from octdr.arrays import Floats, Ints
from octdr.segmentation import ruler
from octdr.segmentation.network import Segmentation

RADIUS_UM = 2500.0
RPE_REFLECTIVITY = 1000.0
VITREOUS_ROWS = np.arange(4, 12)[:, None]
"""The vitreous is sampled this far above the surface, clear of the surface's own blur."""
SPECKLE_SIGMA = 0.9
"""In cells of about 4 by 24 µm. Scanners differ most in speckle finer than this."""


@dataclass(frozen=True)
class Macula:
    """Only columns that hold retina are kept. The last axis of each array runs over them."""

    x_um: Floats
    """Signed distance from the fovea."""
    depths_um: Floats
    """(13, columns): the boundaries in their true shape, not flattened."""
    rows: Floats
    """(13, columns): the boundaries as rows of `reflectivity`."""
    reflectivity: Floats
    """(rows, columns), flattened, with the vitreous at 0 and the RPE at 1000."""
    lesions: Floats
    """(lesions, rows, columns): probabilities."""
    axial_um: float
    """Of the source image's rows."""

    @classmethod
    def of(cls, segmentation: Segmentation) -> "Macula":
        boundaries, window = segmentation.boundaries, segmentation.window
        x_um = segmentation.x_um
        kept = boundaries.present & (np.abs(x_um) <= RADIUS_UM)
        rows = window.from_image(boundaries.rows)[:, kept]
        cells = segmentation.cells[:, kept]
        smoothed = np.asarray(
            cv2.GaussianBlur(cells, (5, 5), 0.5, sigmaY=SPECKLE_SIGMA), np.float32
        )
        axial_um = ruler.axial_um(boundaries)
        return cls(
            x_um=x_um[kept],
            depths_um=boundaries.rows[:, kept] * axial_um,
            rows=rows,
            reflectivity=normalise(smoothed, rows),
            lesions=segmentation.lesions[:, kept].transpose(0, 2, 1),
            axial_um=axial_um,
        )

    @cached_property
    def layer_map(self) -> Ints:
        """Each cell's layer: -1 in the vitreous, 12 in the choroid."""
        height, width = self.reflectivity.shape
        first_rows = np.clip(np.ceil(self.rows), 0, height).astype(int)
        starts = np.bincount(
            (first_rows * width + np.arange(width)).ravel(), minlength=(height + 1) * width
        )
        return np.cumsum(starts.reshape(-1, width)[:height], axis=0) - 1

    @cached_property
    def layer_reflectivity(self) -> Floats:
        """(12, columns)"""
        return band_means(self.reflectivity, self.rows[:-1], self.rows[1:])


def normalise(image: Floats, rows: Floats) -> Floats:
    """(I - vitreous) / (RPE - vitreous) x 1000. Medians ignore floaters, padding and shadows."""
    above = np.maximum(np.rint(rows[Boundary.ILM]).astype(int) - VITREOUS_ROWS, 0)
    vitreous = np.median(np.take_along_axis(image, above, axis=0).mean(axis=0))
    rpe = np.median(band_means(image, rows[[Boundary.IZ_RPE]], rows[[Boundary.BM]]))
    return np.asarray(
        (image - float(vitreous)) * (RPE_REFLECTIVITY / max(float(rpe - vitreous), 1))
    )


def band_means(image: Floats, tops: Floats, bottoms: Floats) -> Floats:
    """Each column's mean between sub-pixel rows, for (bands, columns) of them.

    A band thinner than a row is widened to one, so a layer that vanishes gives no NaN.
    """
    half = np.maximum(bottoms - tops, 1) / 2
    middle, columns = (tops + bottoms) / 2 + 0.5, np.arange(image.shape[1])
    edges = np.clip([middle - half, middle + half], 0, len(image) - 1e-6)
    row = edges.astype(int)
    integral = np.cumsum(image, axis=0)[row, columns] - (row + 1 - edges) * image[row, columns]
    return np.asarray((integral[1] - integral[0]) / (2 * half))
