"""Grey levels: 8 bits, with bright tissue on a dark ground."""

import cv2
import numpy as np

from octdr.arrays import Floats, Pixels
from octdr.reading.frames import Samples

WHITE = 255
SATURATED = 250
"""At or above this is white, allowing for JPEG's errors."""
LIGHT = 160
MIN_LIGHT_SHARE = 0.3
"""A B-scan is mostly background, so at least this much of a black-on-white one is light."""
MAX_WEDGE_SHARE = 0.6
OUTLIER_RATIO = 8
MISSING = 1e30
"""Heidelberg marks a missing pixel with the largest float."""
MAX_LINEAR_MEAN = 0.115
"""As a share of the 99th percentile. Real scans give 0.02 to 0.1 if linear, else 0.15 to 0.5."""
SAMPLES_A_SIDE = 64
MIN_GREYS = 10
"""Real scans have over a hundred. At 16 the outcome holds; at 8 it starts to change."""


def to_eight_bits(samples: Samples) -> Pixels:
    """Scale by the bits in use, so that 8-bit data widened in any usual way comes back exactly.

    The declared depth is no guide: some 16-bit files peak at 100.
    """
    if samples.dtype == np.uint8:
        return np.ascontiguousarray(samples)
    if samples.dtype.kind == "f":
        samples = np.where(np.abs(samples) < np.float32(MISSING), samples, 0)
    values = samples.astype(np.float32)
    if _is_linear(values):
        return _fourth_root(values, 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max)
    low, peak = float(values.min()), float(values.max())
    black = low if low < 0 or low > peak / 2 else 0.0
    # Burned-in text or a padding value can lie far above all the tissue.
    ceiling = black + OUTLIER_RATIO * (float(np.percentile(thinned(values), 98)) - black)
    if black < ceiling < peak:
        peak = float(values[values <= ceiling].max())
    span = peak - black
    if span < (WHITE + 1) / 2:
        gain, offset = WHITE / (1.0 if 0.5 < span <= 1 or not span else span), 0.0
    else:
        gain = 2.0 ** (8 - int(span).bit_length())
        offset = (gain - 1) / 2  # Turns rounding into dropping the low bits.
    return np.asarray(cv2.convertScaleAbs(values, alpha=gain, beta=offset - black * gain), np.uint8)


def _is_linear(values: Floats) -> bool:
    """Linear intensities leave all but the brightest layers near zero.

    Black and the peak abstain: they are padding, a registration wedge or burned-in text.
    """
    sample = thinned(values)
    lit = sample[(sample > 0) & (sample < sample.max())]
    if not lit.size or sample.min() < 0:
        return False
    bright = np.percentile(lit, 99)
    return bool(np.minimum(lit, bright).mean() < MAX_LINEAR_MEAN * bright)


def _fourth_root(values: Floats, full_scale: float) -> Pixels:
    """As Heidelberg displays them. White is the type's full scale, unless the tissue is far off."""
    sample = thinned(values)
    bright = float(np.percentile(sample[sample < sample.max()], 99.5))
    white = full_scale if full_scale / 32 < bright <= full_scale else 2 * bright or 1
    display = np.sqrt(np.sqrt(values.clip(0, white) / white))
    return np.asarray(cv2.convertScaleAbs(display, alpha=WHITE), np.uint8)


def is_black_on_white(grey: Pixels) -> bool:
    """White registration wedges can cover a third of a scan, so pure white and black abstain."""
    counts = np.bincount(thinned(grey).ravel(), minlength=WHITE + 1)
    shares = counts / counts.sum()
    if shares[LIGHT:].sum() < MIN_LIGHT_SHARE:
        return False
    dark, light = (
        half.sum() for half in np.array_split(shares[WHITE - SATURATED + 1 : SATURATED], 2)
    )
    return bool(light > dark or shares[SATURATED:].sum() > MAX_WEDGE_SHARE)


def is_posterised(image: Pixels) -> bool:
    """As in a bilevel or web-palette file. A blank image is not: it is no scan at all."""
    green = image[..., 1] if image.ndim == 3 else image
    return 1 < len(np.bincount(thinned(green).ravel()).nonzero()[0]) < MIN_GREYS


def thinned(image: Samples) -> Samples:
    """A regular sample of a few thousand pixels."""
    rows, columns = (max(size // SAMPLES_A_SIDE, 1) for size in image.shape[:2])
    return image[::rows, ::columns]
