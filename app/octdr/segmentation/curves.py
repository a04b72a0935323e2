"""Operations on boundaries as curves: one value a column, NaN where there is none."""

import cv2
import numpy as np

from octdr.arrays import Floats


def smooth(curves: Floats, sigma: float) -> Floats:
    """Gaussian smoothing along the last axis that keeps a straight slope straight at the ends."""
    reach = int(3 * sigma) + 1
    rows = np.pad(np.atleast_2d(curves), ((0, 0), (reach, reach)), "reflect", reflect_type="odd")
    blurred = cv2.GaussianBlur(rows, (2 * reach + 1, 1), sigma)
    return np.asarray(blurred[:, reach:-reach]).reshape(curves.shape)


def bridge(curve: Floats) -> Floats:
    """Fill gaps with straight lines, and hold the end values. Needs one known value."""
    known = np.flatnonzero(~np.isnan(curve))
    return np.asarray(np.interp(np.arange(len(curve)), known, curve[known]))


def resample(curves: Floats, positions: Floats) -> Floats:
    """Values at fractional indices of the last axis, holding the end values beyond it."""
    last = curves.shape[-1] - 1
    positions = np.clip(positions, 0, last)
    left = positions.astype(int)
    below, above = curves[..., left], curves[..., np.minimum(left + 1, last)]
    return np.asarray(below + (above - below) * (positions - left))
