"""Judges lines drawn along the retina.

The segmenter follows whatever is left of such a line, and the retina then looks healthier than it
is. Smoothed or compressed ink cannot be told from the bright layers, so some is always left.
"""

from functools import reduce
from itertools import combinations
from operator import and_

import cv2
import numpy as np

from octdr.arrays import Ints, Mask, Pixels
from octdr.reading.pictures.strokes import MIN_IMAGE_SIDE
from octdr.reading.pictures.tone import WHITE

STRIPS = 5
GLANCE_LENGTH, LENGTH = 7, 32
"""How many columns a line is followed for. Speckle is as sharp as ink, but never for long."""
INKS = np.array(
    [
        *((grey, 9, 14) for grey in range(90, 200, 6)),
        *((grey, 22, 24) for grey in range(100, 200, 10)),
    ]
)
"""A grey, how far a line may stray from it, and the sharpness that no real layer so even has.

Sharpness is a pixel's distance from the mean of those above and below it.
"""
SHARP_IN_ANY_GREY = 40
"""Real layers reach 35. Ink darker or lighter than `INKS` stands out this much."""
_LEVELS, _BITS = np.arange(WHITE + 1)[:, None], 1 << np.arange(len(INKS), dtype=np.int32)
INKS_BY_GREY = (np.abs(_LEVELS - INKS[:, 0]) <= INKS[:, 1]) @ _BITS
INKS_BY_SHARPNESS = (INKS[:, 2] < _LEVELS) @ _BITS
ANY_GREY = 1 << len(INKS)
FULL_HEIGHT = 450
"""A scan with fewer rows may have been shrunk, which makes its layers sharper."""
FINE_SPECKLE = 16
"""As in a scan that was averaged."""
SAMPLE_STEP = 13
BORDER_ROWS = 8
WEDGE_SHARE = 0.92
"""Of the brightest grey, since deep pixels need not scale to white."""
LINE, THICKER_THAN_A_LINE, PAST_A_WEDGE = (np.ones((1, rows), np.uint8) for rows in (3, 9, 15))
MIN_SPAN = 1 / 4
"""Ink in this share of the columns runs along the retina. A label or a caliper spans less."""
MIN_UNBROKEN_SPAN = 1 / 6
"""Saturated layers reach an eighth. A compressed line can break into pieces under a quarter."""
MIN_EXACT_SHARE = 0.65
"""The rest of what is found along a hard line is bright speckle that touches it."""
MAX_HAIRLINE_ROWS = 1.6
"""On average. A line takes more than one row where it is steep."""
OUTLINES = 2
"""Viewers outline the retina at the ILM and BM, which hides little. More lines lie inside it."""
MAX_HIDDEN_ROWS = 7


def has_curves(grey: Pixels) -> bool:
    """Whether a line of any grey, sharper than tissue, crosses most of the image's middle."""
    if min(grey.shape) < MIN_IMAGE_SIDE:
        return False
    return _has_paths(grey, GLANCE_LENGTH) and _has_paths(grey, LENGTH)


def has_long_stroke(ink: Mask) -> bool:
    """Speckle and saturated layers pass for strokes from side to side, but only in short pieces."""
    widths = cv2.connectedComponentsWithStats(ink.view(np.uint8))[2][1:, cv2.CC_STAT_WIDTH]
    return bool(widths.max(initial=0) >= MIN_UNBROKEN_SPAN * ink.shape[1])


def are_soft_lines(grey: Pixels, ink: Mask) -> bool:
    """Whether grey ink runs along the retina, and is other than one pixel of one exact level."""
    lines = _crossings(ink)
    if np.mean(lines > 0) < MIN_SPAN:
        return False
    rows = ink.sum(axis=0)
    unlabelled = rows <= np.quantile(rows[lines > 0], 3 / 4)  # A label's text may be smoothed.
    levels = np.bincount(grey[ink & unlabelled])
    is_exact = levels.max() > MIN_EXACT_SHARE * levels.sum()
    return not (is_exact and levels.max() < MAX_HAIRLINE_ROWS * lines[unlabelled].sum())


def hide_inner_layers(ink: Mask) -> bool:
    """Paint is smoother than tissue, so much of it between the layers also looks healthy."""
    lines, rows = np.median(_crossings(ink)), np.median(ink.sum(axis=0))
    return bool(lines > OUTLINES and rows > MAX_HIDDEN_ROWS)


def _has_paths(grey: Pixels, length: int) -> bool:
    """Whether one ink can be followed across most strips, a row up or down at a time."""
    width = grey.shape[1]
    starts = width // 5 + np.arange(STRIPS) * (3 * width // 5 - LENGTH) // (STRIPS - 1)
    columns = grey.T[(np.arange(length)[:, None] + starts).ravel()]
    paths, *steps = _possible_inks(columns).reshape(length, -1)
    for inks in steps:
        inks[1:-1] &= paths[:-2] | paths[1:-1] | paths[2:]
        paths = inks
    crossing = np.bitwise_or.reduce(paths.reshape(STRIPS, -1), axis=1).tolist()
    return any(reduce(and_, most) for most in combinations(crossing, STRIPS // 2 + 1))


def _possible_inks(columns: Pixels) -> Ints:
    """For each pixel of a transposed image, a bit for each ink that it could be."""
    centre, sharpness = columns[:, 1:-1], _sharpness(columns)
    # Shrinking and coarse speckle make everything sharper.
    allowance = max(_speckle(sharpness) / FINE_SPECKLE, (FULL_HEIGHT / columns.shape[1]) ** 0.5)
    if allowance > 1:
        sharpness = np.asarray(cv2.convertScaleAbs(sharpness, alpha=1 / allowance), np.uint8)
    inks = np.asarray(cv2.LUT(centre, INKS_BY_GREY), np.int32)
    inks &= np.asarray(cv2.LUT(cv2.dilate(sharpness, LINE), INKS_BY_SHARPNESS), np.int32)
    inks[sharpness > SHARP_IN_ANY_GREY] |= ANY_GREY
    inks[:, :BORDER_ROWS] = inks[:, -BORDER_ROWS:] = 0
    return inks


def _sharpness(columns: Pixels) -> Pixels:
    above, centre, below = columns[:, :-2], columns[:, 1:-1], columns[:, 2:]
    sharpness = cv2.absdiff(centre, cv2.addWeighted(above, 0.5, below, 0.5, 0))
    # A white registration wedge has a hard edge too.
    thick = cv2.dilate(cv2.erode(centre, THICKER_THAN_A_LINE), PAST_A_WEDGE)
    sharpness *= thick <= int(WEDGE_SHARE * columns.max())
    return np.asarray(sharpness, np.uint8)


def _speckle(sharpness: Pixels) -> int:
    """The sharpness that nine pixels in ten stay under."""
    sample = np.sort(sharpness.ravel()[::SAMPLE_STEP], kind="stable")
    return int(sample[len(sample) * 9 // 10])


def _crossings(ink: Mask) -> Ints:
    """How many separate strokes each column meets."""
    return np.asarray((ink[1:] > ink[:-1]).sum(axis=0))
