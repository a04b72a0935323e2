"""The frame that every scan is aligned to: BM is level, and the fovea is in the middle."""

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats, Ints

ROWS, COLUMNS = 160, 256
FLOOR_ROW = 143.5
MAX_THICKNESS_ROWS = 124
"""The mean retina at its thickest, which makes a row about 2.7 µm."""
GREY_LEVELS = 64
LABELS = len(Layer) + 2
"""The vitreous is label 0, then come the layers, then the choroid."""


def label_map(boundaries: Floats) -> Ints:
    """(..., 13, columns) in frame rows, as labels (..., ROWS, columns)."""
    below = boundaries[..., None, :] < np.arange(ROWS)[:, None]
    return np.asarray(below.sum(axis=-3, dtype=np.uint8))
