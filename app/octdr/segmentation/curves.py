"""Operations on boundaries as curves: one value a column, NaN where there is none."""

from functools import lru_cache

import cv2
import numpy as np

from octdr.arrays import Floats


def smooth(curves: Floats, sigma: float) -> Floats:
    """Gaussian smoothing along the last axis that keeps a straight slope straight at the ends."""
    reach = int(3 * sigma) + 1
    rows = curves.reshape(-1, curves.shape[-1])
    held, mirrored = (
        cv2.copyMakeBorder(rows, 0, 0, reach, reach, border)
        for border in (cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101)
    )
    extended = 2 * held - mirrored
    # One long convolution is quicker than OpenCV's or SciPy's set-up for so small an array.
    blurred = np.correlate(extended.ravel(), _gaussian(sigma, reach), "same").reshape(len(rows), -1)
    return blurred[:, reach:-reach].reshape(curves.shape)


@lru_cache(maxsize=32)
def _gaussian(sigma: float, reach: int) -> Floats:
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return np.asarray(weights / weights.sum())


def bridge(curve: Floats) -> Floats:
    """Fill gaps with straight lines, and hold the end values. Needs one known value."""
    known = np.flatnonzero(~np.isnan(curve))
    return np.asarray(np.interp(np.arange(len(curve)), known, curve[known]))


def resample(curves: Floats, positions: Floats) -> Floats:
    """Values at fractional indices of the last axis, holding the end values beyond it."""
    last = curves.shape[-1] - 1
    positions = positions.clip(0, last)
    left = positions.astype(int)
    below, above = curves.take(left, axis=-1), curves.take(left + 1, axis=-1, mode="clip")
    return np.asarray(below + (above - below) * (positions - left))


def quantile(curve: Floats, level: float) -> float:
    """As `np.quantile`, whose set-up takes ten times as long as this."""
    return float(np.interp(level * (len(curve) - 1), np.arange(len(curve)), np.sort(curve)))


def at_rows(image: Floats, rows: Floats) -> Floats:
    """Each column's value in the row that a curve is in, holding the end rows beyond the image."""
    height, width = image.shape
    return np.asarray(image.take(rows.clip(0, height - 1).astype(int) * width + np.arange(width)))
