"""Edges at several resolutions, and the smooth path that follows one across an image."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from octdr.arrays import Floats

B3_SPLINE = np.array([1, 4, 6, 4, 1], np.float32) / 16
MAX_STEP_ROWS = 6


def approximations(image: Floats, levels: int) -> Floats:
    """(levels, rows, columns): the à trous wavelet's smooth planes, in depth only.

    Plane j is blurred with a variance of (4^(j + 1) - 1) / 3: about 1, 2, 5, 9 and 18 rows wide.
    """
    planes = [image]
    for level in range(levels):
        kernel = np.zeros((4 * 2**level + 1, 1), np.float32)
        kernel[:: 2**level, 0] = B3_SPLINE
        blurred = cv2.filter2D(planes[-1], -1, kernel, borderType=cv2.BORDER_REPLICATE)
        planes.append(np.asarray(blurred))
    return np.stack(planes[1:])


def rising_edges(image: Floats, levels: range) -> Floats:
    """Strength of dark-above-bright edges: the geometric mean of the slope at each level.

    Only a step is strong at every level. Speckle and thin membranes fade at the coarse ones.
    """
    slopes = np.gradient(approximations(image, levels.stop)[levels.start :], axis=1)
    return np.asarray(np.prod(np.maximum(slopes, 0), axis=0) ** (1 / len(levels)))


def sample_rows(image: Floats, rows: Floats) -> Floats:
    """Each column's values at its own fractional rows, holding the end values beyond them."""
    x, y = np.broadcast_arrays(np.arange(image.shape[1]), rows)
    points = np.dstack([x, y]).astype(np.float32, order="C")
    return np.asarray(
        cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    )


def best_path(score: Floats, stiffness: float) -> Floats:
    """A row for each column that maximises the sum of score - stiffness * step².

    The score is first scaled so that a typical column's best is 1.
    """
    gains = score.T / (np.median(score.max(axis=0)) + 1e-9)
    steps = np.arange(-MAX_STEP_ROWS, MAX_STEP_ROWS + 1)
    costs = stiffness * steps**2
    totals = np.pad(gains, ((0, 0), (MAX_STEP_ROWS, MAX_STEP_ROWS)), constant_values=-np.inf)
    reachable = sliding_window_view(totals, len(score), axis=1)
    inside = totals[:, MAX_STEP_ROWS:-MAX_STEP_ROWS]
    for column in range(1, len(gains)):
        inside[column] += (reachable[column - 1] - costs[:, None]).max(axis=0)
    path = [inside[-1].argmax()]
    for options in reachable[-2::-1]:
        path.append(path[-1] + steps[(options[:, path[-1]] - costs).argmax()])
    return np.array(path[::-1], float)
