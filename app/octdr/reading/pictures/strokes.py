"""Finds curves and text drawn in white or grey, which would pass for exudates.

Each search starts with a quick look at the middle of the image: icons and registration wedges
are common in the margins, and the macula is not.
"""

import cv2
import numpy as np

from octdr.arrays import Ints, Mask, Pixels
from octdr.reading.pictures.painting import THICKER_THAN_A_STROKE
from octdr.reading.pictures.tone import SATURATED, WHITE

MIN_IMAGE_SIDE = 64
MIN_STROKE_PIXELS = 14
MIN_INK_PIXELS = 90
"""About three letters. Speckle and reflexes in real scans mimic up to half of this."""
NEAR_WHITE = 215
"""Thin white strokes fall to this when they are smoothed or compressed."""
UNLIT = 115
"""Tissue fades into saturation: two pixels from its white, it is still brighter than this."""
STROKE_EDGE, STROKE_CONTRAST = 50, 90
"""How far a fine stroke stands above the pixels that it touches: at least, and on average."""
FAINT_EDGE = 15
"""How far a white line stands above the brightest layers."""
SMOOTHED_EDGE = 25
"""How far a stroke's half-covered pixels stand above the tissue."""
GLANCE_CONTRAST = 115
GLANCE_PIXELS = 22
GAP_ACROSS, GAP_DOWN = 4, 2
"""Less in depth, because a saturated RPE is thin too."""
DIMMEST_INK = 120
SPIKE_RATIO = 2.5
SPIKE_PIXELS = 50
LEVELS_BESIDE = np.array([1] * 6 + [0] + [1] * 6, np.uint8)[:, None]
NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_white_strokes(grey: Pixels) -> Mask | None:
    """Exudates are as bright, but their edges are soft."""
    if min(grey.shape) < MIN_IMAGE_SIDE:
        return None
    suspect = _rows_with_hard_white(_middle(grey))
    if suspect is None or np.count_nonzero(_white_strokes(suspect)) < MIN_INK_PIXELS:
        return None
    # By themselves, these could be glints in the tissue.
    faint = _without_specks((grey >= SATURATED) & (_relief(grey, 3) > FAINT_EDGE))
    return _with_smoothed_edge(grey, _white_strokes(grey) | faint)


def find_grey_strokes(grey: Pixels) -> Mask | None:
    """In a lossless image, ink is one exact level, far commoner than the levels beside it."""
    if min(grey.shape) < MIN_IMAGE_SIDE:
        return None
    rows = _middle(grey)[::2]
    bright = rows[_span_reaching(rows, DIMMEST_INK - len(LEVELS_BESIDE) // 2)]
    counts = cv2.calcHist([bright], [0], None, [256], [0, 256]).reshape(-1, 1)
    beside = cv2.dilate(counts, LEVELS_BESIDE)
    spikes = np.flatnonzero((counts > SPIKE_RATIO * beside + SPIKE_PIXELS)[DIMMEST_INK:SATURATED])
    if not spikes.size:
        return None
    exact = _without_specks(_thin(np.isin(grey, spikes + DIMMEST_INK, kind="sort").view(np.uint8)))
    if not exact.any():
        return None
    # Smoothed text in the same ink has no one level, so it is sought as if the ink were white.
    brightened = np.asarray(cv2.convertScaleAbs(grey, alpha=WHITE / grey[exact].min()), np.uint8)
    return exact | _with_smoothed_edge(grey, _fine_strokes(brightened))


def _middle(grey: Pixels) -> Pixels:
    height, width = grey.shape
    return grey[height // 12 : -height // 12, width // 5 : -width // 5]


def _rows_with_hard_white(grey: Pixels) -> Pixels | None:
    """The rows that hold white pixels between two much dimmer ones, if there are enough."""
    across, down = GAP_ACROSS, GAP_DOWN
    span = _span_reaching(grey[down:-down:2], NEAR_WHITE)
    above, rows, below = (grey[start::2][span] for start in (0, down, 2 * down))
    beside = np.maximum(rows[:, : -2 * across], rows[:, 2 * across :])
    over = np.maximum(above, below)[:, across:-across]
    centre = rows[:, across:-across]
    hard = cv2.subtract(centre, np.minimum(beside, over)) > GLANCE_CONTRAST
    hard &= centre >= NEAR_WHITE
    if np.count_nonzero(hard) < GLANCE_PIXELS:
        return None
    first, last = 2 * (span.start + np.flatnonzero(hard.any(axis=1))[[0, -1]])
    return grey[max(first - MIN_STROKE_PIXELS, 0) : last + MIN_STROKE_PIXELS]


def _span_reaching(rows: Pixels, level: int) -> slice:
    """From the first row with a pixel this bright to the last. Most of a scan is dark."""
    reaching = np.flatnonzero(rows.max(axis=1) >= level)
    return slice(reaching[0], reaching[-1] + 1) if reaching.size else slice(0, 1)


def _white_strokes(grey: Pixels) -> Mask:
    return _fine_strokes(grey) | _bold_strokes(grey)


def _fine_strokes(grey: Pixels) -> Mask:
    """Up to two pixels wide, and white in places."""
    relief = _relief(grey, 3)
    raised = relief > STROKE_EDGE
    labels = _labels(raised)
    size, total_relief, whites = (
        np.bincount(labels, weights)
        for weights in (None, relief[raised], grey[raised] >= NEAR_WHITE)
    )
    drawn = (size >= MIN_STROKE_PIXELS) & (total_relief > STROKE_CONTRAST * size) & (whites > 0)
    return _only(raised, drawn[labels])


def _bold_strokes(grey: Pixels) -> Mask:
    """Pure white, with dim surroundings."""
    white = (grey >= SATURATED).view(np.uint8)
    rim = cv2.dilate(white, NEIGHBOURS) - white
    beyond = cv2.erode(grey, NEIGHBOURS)
    light, count = (
        cv2.boxFilter(image, cv2.CV_32F, (9, 9), normalize=False) for image in (beyond * rim, rim)
    )
    return _without_specks(_thin(white) & (light < UNLIT * count))


def _with_smoothed_edge(grey: Pixels, ink: Mask) -> Mask:
    touching = cv2.dilate(ink.view(np.uint8), NEIGHBOURS) > 0
    return ink | touching & (_relief(grey, 5) > SMOOTHED_EDGE)


def _relief(grey: Pixels, width: int) -> Pixels:
    """How far anything narrower than `width` stands above its surroundings."""
    brush = np.ones((width, width), np.uint8)
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, brush), np.uint8)


def _thin(ink: Pixels) -> Mask:
    wedges = cv2.morphologyEx(ink, cv2.MORPH_OPEN, THICKER_THAN_A_STROKE)
    return np.asarray(ink > cv2.dilate(wedges, THICKER_THAN_A_STROKE))


def _without_specks(ink: Mask) -> Mask:
    labels = _labels(ink)
    return _only(ink, np.bincount(labels)[labels] >= MIN_STROKE_PIXELS)


def _labels(mask: Mask) -> Ints:
    """For each pixel of the mask in turn, the number of its connected piece."""
    return np.asarray(cv2.connectedComponents(mask.view(np.uint8))[1][mask], np.intp)


def _only(mask: Mask, kept: Mask) -> Mask:
    """`kept` has a value for each pixel of the mask in turn."""
    part = np.zeros_like(mask)
    part[mask] = kept
    return part
