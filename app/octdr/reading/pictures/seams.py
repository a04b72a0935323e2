"""Tells where two panels touch from where a shadow crosses one retina."""

import cv2
import numpy as np

from octdr.arrays import Floats, Pixels

SPAN = 3
"""Columns this far apart are compared, so that a cursor is no seam."""
MIN_LEVEL_STEP = 10
MIN_ROUGHNESS_RATIO = 2.0
MIN_SHARE = 0.7
"""Two panels may happen to look alike along the rest of their seam."""
MAX_CURSOR = 0.015
"""The widest cursor, as a share of the height."""
PROFILE_ROWS = 64
MAX_SHIFT_ROWS = 6
STRIPS = 3
MIN_LIKENESS = 0.6
MIN_STRENGTH = 0.4
MIN_CONTRAST = 8.0


def find_seams(small: Pixels) -> list[int]:
    """The columns of a thinned image at which a new panel starts."""
    if min(small.shape) <= 2 * SPAN:
        return []
    level = cv2.blur(cv2.medianBlur(small[1:], 3), (1, 5))
    roughness = cv2.blur(cv2.absdiff(small[1:], small[:-1]), (3, 9)).astype(np.float32) + 1
    ratio = roughness[:, SPAN:] / roughness[:, :-SPAN]
    differs = cv2.absdiff(level[:, SPAN:], level[:, :-SPAN]) > MIN_LEVEL_STEP
    differs |= np.maximum(ratio, 1 / ratio) > MIN_ROUGHNESS_RATIO
    mostly = differs.sum(axis=0, dtype=np.uint16) > MIN_SHARE * len(differs)
    if not mostly.any():
        return []
    changes = np.diff(mostly, prepend=False, append=False)
    columns = (np.flatnonzero(changes).reshape(-1, 2).sum(axis=1) + SPAN) // 2
    return [column for column in columns.tolist() if not layers_continue(small, column)]


def layers_continue(band: Pixels, column: int) -> bool:
    """Whether some strip just left of `column` has the same layers as one just right of it."""
    strip = max(len(band) // 24, 2)
    if not strip * STRIPS <= column <= band.shape[1] - strip * STRIPS:
        return False
    if has_gutter(band[:, column - strip : column + strip]):
        return False
    margin = len(band) // 12  # The band's ends may hold a viewer's own bars.
    near = band[
        margin : len(band) - margin, column - strip * STRIPS : column + strip * STRIPS
    ].astype(np.float32)
    profiles = cv2.resize(near, (2 * STRIPS, PROFILE_ROWS), interpolation=cv2.INTER_AREA)
    layers = (profiles - cv2.blur(profiles, (1, PROFILE_ROWS // 4 + 1))).T
    return any(_alike(left, right) for left in layers[:STRIPS] for right in layers[STRIPS:])


def has_gutter(columns: Pixels) -> bool:
    """Whether more columns than a cursor takes are even from top to bottom, as no retina's are."""
    if not columns.size:
        return False
    low, high = np.percentile(columns, [3, 97], axis=0)
    return bool(np.count_nonzero(high - low <= MIN_LEVEL_STEP) > max(MAX_CURSOR * len(columns), 1))


def _alike(one: Floats, other: Floats) -> bool:
    weaker, stronger = sorted(float(profile.std()) for profile in (one, other))
    if weaker < max(MIN_STRENGTH * stronger, MIN_CONTRAST):
        return False
    covariance = float(np.correlate(np.pad(one, MAX_SHIFT_ROWS), other).max()) / len(one)
    return covariance > MIN_LIKENESS * weaker * stronger
