"""Pictures that are fit to be passed on: text burned into a B-scan can name the patient."""

import cv2
import numpy as np

from octdr.anatomy import Boundary
from octdr.arrays import Pixels
from octdr.pipeline.analysis import FrameAnalysis
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.curves import bridge

ABOVE_ILM, BELOW_BM = 0.1, 0.2
"""What is left as it is around the retina, in thicknesses of the retina."""
STROKE = np.ones((9, 9), np.uint8)
"""Wider than any stroke of a caption."""
WORD = (15, 9)
MIN_CONTRAST = 14.0
NOISE_MULTIPLE = 2.2
"""Legible text stands out from the speckle around it, however coarse that is."""
PREVIEW_SIDE, PREVIEW_QUALITY = 512, 70


def without_text(pixels: Pixels, boundaries: Boundaries) -> Pixels:
    """Blurs each patch of fine, strong strokes outside the retina. A clean scan has none."""
    outside = np.ones(pixels.shape, bool)
    ilm, bm = boundaries.rows_over(pixels)[[Boundary.ILM, Boundary.BM]]
    if not np.isnan(ilm).all():
        ilm, bm, rows = bridge(ilm), bridge(bm), np.arange(len(pixels))[:, None]
        thickness = np.median(bm - ilm)
        outside = (rows < ilm - ABOVE_ILM * thickness) | (rows > bm + BELOW_BM * thickness)
    # Only what changes along a row counts, so that membranes and wedges do not.
    strokes = cv2.blur(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, STROKE[:1, :3]), WORD)
    noise = float(np.percentile(strokes[::4, ::4], 75))
    text = outside & (strokes > MIN_CONTRAST + NOISE_MULTIPLE * noise)
    if not text.any():
        return pixels
    words = outside & (cv2.dilate(text.view(np.uint8), STROKE, iterations=4) > 0)
    return np.where(words, cv2.medianBlur(pixels, 41), pixels)


def preview(analysis: FrameAnalysis) -> bytes:
    """A small JPEG."""
    pixels = without_text(analysis.scan.pixels, analysis.segmentation.boundaries)
    size = [min(side, PREVIEW_SIDE) for side in pixels.shape[::-1]]
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, PREVIEW_QUALITY])[1].tobytes()
