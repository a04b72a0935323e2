"""What an image shows away from the retina. A control model sees this and nothing else."""

import numpy as np

from octdr.anatomy import Boundary
from octdr.arrays import Floats, Pixels
from octdr.segmentation.boundaries import Boundaries

ROWS = 16
CLEARANCE_ROWS = 20
SIZE = 8


def background_features(pixels: Pixels, boundaries: Boundaries) -> Floats:
    """The image's size, and the tone and noise of its top rows where the retina is far below."""
    surface = boundaries.rows_over(pixels)[Boundary.ILM]
    top = pixels[:ROWS, ~(surface < ROWS + CLEARANCE_ROWS)].astype(float)
    if min(top.shape) < 2:
        return np.array([*pixels.shape, *np.zeros(SIZE - 2)])
    grain = [np.abs(np.diff(top, axis=axis)).mean() for axis in (0, 1)]
    return np.array(
        [*pixels.shape, top.mean(), top.std(), *grain, (top == 0).mean(), (top > 250).mean()]
    )
