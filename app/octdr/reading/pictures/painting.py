"""Paints over ink."""

import cv2
import numpy as np

from octdr.arrays import Mask, Pixels
from octdr.reading.pictures.tone import thinned

THICKER_THAN_A_STROKE = np.ones((9, 9), np.uint8)
COARSE_SHAPE = (128, 128)


def paint_over(grey: Pixels, ink: Mask) -> Pixels:
    """Fill strokes from their surroundings, and boxes with the background."""
    marked = ink.view(np.uint8)
    boxes = cv2.morphologyEx(marked, cv2.MORPH_OPEN, THICKER_THAN_A_STROKE)
    blanked = np.where(boxes, np.uint8(np.percentile(thinned(grey), 25)), grey)
    return np.asarray(cv2.inpaint(blanked, marked - boxes, 2, cv2.INPAINT_NS), np.uint8)


def hidden_share(grey: Pixels, ink: Mask) -> float:
    """The part of the bright tissue that was painted over."""
    small, cover = (
        cv2.resize(image, COARSE_SHAPE, interpolation=cv2.INTER_AREA)
        for image in (grey, ink.astype(np.float32))
    )
    level, _ = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)
    return float(cover[small >= level].mean())
