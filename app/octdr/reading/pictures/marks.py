"""Finds cursors, lines and text that were drawn without colour, and paints over ink."""

import cv2
import numpy as np

from octdr.arrays import Mask, Pixels
from octdr.reading.pictures.tone import SATURATED

REACH = 4
"""A line is compared with the pixels this far to each side, so it may be this wide."""
PROBES = 32
CURSOR_CONTRAST = 12
CURSOR_SHARE = 0.7
"""A vessel's shadow also makes a line, but never through this much of the image."""
CURSOR_SPREAD = 8
UNLIT = 165
"""Tissue fades into saturation, so its white pixels have neighbours brighter than this."""
THIN_BAND_SIDES = 110
MIN_MARK_PIXELS = 10
THICK = np.ones((9, 9), np.uint8)
"""White that this fits into is a registration wedge; ink that it fits into is a box."""
NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_cursors(grey: Pixels) -> Mask | None:
    """Straight lines of any grey that run the whole height or width."""
    height, width = grey.shape
    if min(height, width) < PROBES:
        return None
    columns = _ridges(grey[:: height // PROBES])
    sample = np.ascontiguousarray(grey[:, :: width // PROBES].T)
    rows = _ridges(sample)
    if rows.any():
        # A flattened retina has straight bands too, but they have speckle.
        low, high = np.percentile(sample[:, rows], [15, 85], axis=0)
        rows[rows] = high - low <= CURSOR_SPREAD
    return rows[:, None] | columns if rows.any() or columns.any() else None


def _ridges(probes: Pixels) -> Mask:
    """The columns that stand out from both sides in most rows."""
    left, middle, right = probes[:, : -2 * REACH], probes[:, REACH:-REACH], probes[:, 2 * REACH :]
    above = cv2.subtract(middle, np.maximum(left, right))
    below = cv2.subtract(np.minimum(left, right), middle)
    counts = [(side > CURSOR_CONTRAST).sum(axis=0, dtype=np.uint8) for side in (above, below)]
    ridges = np.zeros(probes.shape[1], bool)
    ridges[REACH:-REACH] = np.maximum(*counts) > CURSOR_SHARE * len(probes)
    return ridges


def find_white_marks(grey: Pixels) -> Mask | None:
    """Thin white strokes with hard edges. Exudates are as bright, but their edges are soft."""
    if min(grey.shape) < PROBES or not _has_hard_white(grey):
        return None
    white = (grey >= SATURATED).view(np.uint8)
    wedges = cv2.dilate(cv2.morphologyEx(white, cv2.MORPH_OPEN, THICK), THICK)
    count, labels = cv2.connectedComponents(cv2.subtract(white, wedges))
    grown = cv2.dilate(labels.astype(np.float32), NEIGHBOURS)
    rim = np.nonzero((grown > 0) & (white == 0))
    owners = grown[rim].astype(int)
    rim_level = np.bincount(owners, grey[rim], count) / np.maximum(
        np.bincount(owners, None, count), 1
    )
    drawn = (rim_level < UNLIT) & (np.bincount(labels.ravel()) >= MIN_MARK_PIXELS)
    drawn[0] = False
    # The rim is included, for strokes with smoothed edges.
    return np.asarray(drawn[grown.astype(int)]) if drawn.any() else None


def _has_hard_white(grey: Pixels) -> bool:
    """A quick look for white pixels between dim ones. It skips the margins, where icons and
    wedges are common and the macula is not.
    """
    height, width = grey.shape
    middle = grey[height // 12 : -height // 12, width // 5 : -width // 5]
    gap = REACH - 1
    rows = middle[gap:-gap:2]
    beside = np.maximum(rows[:, : -2 * gap], rows[:, 2 * gap :])
    over = np.maximum(middle[: -2 * gap : 2], middle[2 * gap :: 2])[:, gap:-gap]
    white = rows[:, gap:-gap] >= SATURATED
    # A saturated RPE is thin too, so in depth the sides must be darker still.
    hard = white & ((beside < UNLIT) | (over < THIN_BAND_SIDES))
    return bool(np.count_nonzero(hard) >= 2 * MIN_MARK_PIXELS)


def paint_over(grey: Pixels, ink: Mask) -> Pixels:
    """Fill strokes from their surroundings, and boxes with the background."""
    strokes = ink.view(np.uint8)
    boxes = cv2.morphologyEx(strokes, cv2.MORPH_OPEN, THICK)
    blanked = np.where(boxes, np.uint8(np.percentile(grey[::REACH, ::REACH], 25)), grey)
    return np.asarray(cv2.inpaint(blanked, strokes - boxes, 2, cv2.INPAINT_NS), np.uint8)


def hidden_share(grey: Pixels, ink: Mask) -> float:
    """The part of the bright tissue that was painted over."""
    small = cv2.resize(grey, (4 * PROBES, 4 * PROBES), interpolation=cv2.INTER_AREA)
    cover = cv2.resize(ink.astype(np.float32), small.shape, interpolation=cv2.INTER_AREA)
    level, _ = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)
    return float(cover[small >= level].mean())
