"""Finds straight lines of any grey that run the whole height or width of a B-scan."""

import cv2
import numpy as np

from octdr.arrays import Mask, Pixels

REACH = 4
"""A line is compared with the pixels this far to each side, so it may be this wide."""
PROBES = 32
MIN_CONTRAST = 12
MIN_SHARE = 0.7
"""A vessel's shadow also makes a line, but never through this much of the image."""
MAX_SPREAD = 8


def find_cursors(grey: Pixels) -> Mask | None:
    height, width = grey.shape
    if min(height, width) < PROBES:
        return None
    columns = _ridges(grey[:: height // PROBES])
    sample = np.ascontiguousarray(grey[:, :: width // PROBES].T)
    rows = _ridges(sample)
    if rows.any():
        # A flattened retina has straight bands too, but they have speckle.
        low, high = np.percentile(sample[:, rows], [15, 85], axis=0)
        rows[rows] = high - low <= MAX_SPREAD
    return rows[:, None] | columns if rows.any() or columns.any() else None


def _ridges(probes: Pixels) -> Mask:
    """The columns that stand out from both sides in most rows."""
    left, middle, right = probes[:, : -2 * REACH], probes[:, REACH:-REACH], probes[:, 2 * REACH :]
    above = cv2.subtract(middle, np.maximum(left, right))
    below = cv2.subtract(np.minimum(left, right), middle)
    counts = [(side > MIN_CONTRAST).sum(axis=0, dtype=np.uint8) for side in (above, below)]
    ridges = np.zeros(probes.shape[1], bool)
    ridges[REACH:-REACH] = np.maximum(*counts) > MIN_SHARE * len(probes)
    return ridges
