"""Colour in a B-scan is either drawn over it, or a palette that has replaced its grey levels."""

import cv2
import numpy as np

from octdr.arrays import Mask, Pixels
from octdr.reading.pictures.tone import WHITE, thinned

COLOURED = 32
"""Chroma, the largest channel less the smallest, that JPEG's errors on a grey image stay under."""
OPAQUE = 110
"""Chroma that leaves too little of the scan beneath to recover."""
BRIGHTEST_PERCENT = 15
FALSE_COLOUR_SHARE = 0.7
MAX_LINE_WIDTH = 11
LINE_EDGE = 0.3
"""JPEG smears a line's colour; the line ends where it falls to this share of its peak."""
PROBE_STEP = 12


def has_colour(rgb: Pixels) -> bool:
    """Looks along a grid of whole rows and columns, which any drawn line must cross."""
    columns = np.take(rgb, range(0, rgb.shape[1], 4 * PROBE_STEP), axis=1)
    return any(_chroma(probe).max() > COLOURED for probe in (rgb[::PROBE_STEP], columns))


def is_false_colour(rgb: Pixels) -> bool:
    """The brightest pixels are the retina: a palette colours them all, and an overlay only some."""
    sample = np.ascontiguousarray(thinned(rgb))
    value = sample.max(axis=2)
    brightest = value >= np.percentile(value, 100 - BRIGHTEST_PERCENT)
    return bool(np.mean(_chroma(sample)[brightest] > COLOURED) > FALSE_COLOUR_SHARE)


def separate_colour(rgb: Pixels, luma: Pixels) -> tuple[Pixels, Mask]:
    """The grey image with translucent tints taken out, and where opaque ink hides it.

    A pure colour at opacity a gives a chroma of 255 a, and leaves (1 - a) of the grey beneath in
    the smallest channel.
    """
    chroma = _chroma(rgb)
    brush = np.ones((MAX_LINE_WIDTH, MAX_LINE_WIDTH), np.uint8)
    tint = cv2.morphologyEx(chroma, cv2.MORPH_OPEN, brush)
    line = cv2.subtract(chroma, tint)
    peak = cv2.dilate(line, np.ones((5, 5), np.uint8))
    ink = (peak > COLOURED) & (line > cv2.convertScaleAbs(peak, alpha=LINE_EDGE)) | (tint > OPAQUE)

    grey, tinted = luma.copy(), (tint > COLOURED // 2) & ~ink
    darkest = np.compress(tinted.ravel(), rgb.reshape(-1, 3), axis=0).min(axis=1)
    beneath = darkest / np.maximum(1 - chroma[tinted] / WHITE, 1 / WHITE)
    grey[tinted] = np.minimum(beneath + 0.5, WHITE)
    return grey, ink


def _chroma(rgb: Pixels) -> Pixels:
    red, green, blue = cv2.split(rgb)
    return np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
