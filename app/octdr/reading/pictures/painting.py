"""Paints over ink."""

import cv2
import numpy as np

from octdr.arrays import Mask, Pixels
from octdr.reading.pictures.tone import thinned

THICKER_THAN_A_STROKE = np.ones((9, 9), np.uint8)
SMOOTHING_PASSES = 12
COARSE_SHAPE = (128, 128)
PAST_THE_DIM_LAYERS = np.ones((25, 5), np.uint8)


def paint_over(grey: Pixels, ink: Mask) -> Pixels:
    """Fill strokes from their surroundings, and boxes with the background."""
    marked = ink.view(np.uint8)
    boxes = cv2.morphologyEx(marked, cv2.MORPH_OPEN, THICKER_THAN_A_STROKE)
    strokes, blanked = marked - boxes, grey.copy()
    blanked[boxes.view(bool)] = np.percentile(thinned(grey), 25)
    filled = np.asarray(cv2.inpaint(blanked, strokes, 2, cv2.INPAINT_NS), np.uint8)
    return _smoothed(filled, strokes.view(bool))


def _smoothed(grey: Pixels, within: Mask) -> Pixels:
    """Sets each pixel to the mean of its four neighbours, again and again.

    Inpainting leaves a step along a line's middle. Where the line traced a boundary, the
    segmenter follows that step, and the retina then looks healthier than it is.
    """
    padded = np.pad(grey, 1, "edge").astype(np.float32)
    levels, places, row = padded.ravel(), np.flatnonzero(np.pad(within, 1)), padded.shape[1]
    neighbours = places + np.array([[-1], [1], [-row], [row]])
    for _ in range(SMOOTHING_PASSES):
        levels[places] = levels.take(neighbours).mean(axis=0)
    return np.asarray(cv2.convertScaleAbs(padded[1:-1, 1:-1]), np.uint8)


def hidden_share(grey: Pixels, ink: Mask) -> float:
    """The part of the bright tissue that was painted over."""
    cover = cv2.resize(ink.astype(np.float32), COARSE_SHAPE, interpolation=cv2.INTER_AREA)
    return float(cover[_bright_tissue(grey)].mean())


def near_tissue(grey: Pixels) -> Mask:
    """The retina with its dim layers, but not the captions above and below it."""
    near = cv2.dilate(_bright_tissue(grey).view(np.uint8), PAST_THE_DIM_LAYERS)
    return cv2.resize(near, grey.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def _bright_tissue(grey: Pixels) -> Mask:
    small = cv2.resize(grey, COARSE_SHAPE, interpolation=cv2.INTER_AREA)
    level, _ = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)
    return np.asarray(small >= level)
