"""Mends pixels whose header misstates their range.

A script that keeps a template's BitsStored or PixelRepresentation makes the brightest layers wrap
round to black, or the darkest to white, and a healthy retina then looks diseased.
"""

import numpy as np
from pydicom import Dataset

from octdr.reading.frames import Samples

COLUMN_STEP = 8
MAX_INK_EDGES = 0.03
"""The share of pixels at the edge of a white mark. Noise that dips below zero has far more."""


def unwrapped(words: Samples, bits: int, header: Dataset) -> Samples:
    """The smoothest reading of unsigned words of `bits`: as declared, whole, or with another sign.

    Wrapping adds jumps. So do true negative values or junk in the unused bits, when read whole.
    """
    signed = bool(header.get("PixelRepresentation"))
    stored = min(header.get("BitsStored") or bits, bits)
    readings = [(stored, signed), (bits, signed), (bits, False)]
    sample = words[:, ::COLUMN_STEP]
    if not signed:
        readings += [(depth, True) for depth in (stored, bits) if _may_be_signed(sample, depth)]
    if len(set(readings)) == 1:
        return _low_bits(words, stored, signed)
    smoothest = min(readings, key=lambda reading: _roughness(_low_bits(sample, *reading)))
    return _low_bits(words, *smoothest)


def _may_be_signed(words: Samples, bits: int) -> bool:
    """White marks on a dark scan are also smoother when read as just below zero.

    They have one level and few edges. In bytes, JPEG blurs that level, so bytes stay unsigned.
    """
    if bits <= 8:
        return False
    samples = _low_bits(words, bits, signed=True)
    negative = samples < 0
    if not negative.any():
        return False
    return bool(np.ptp(samples[negative]) or np.diff(negative, axis=0).mean() > MAX_INK_EDGES)


def _low_bits(words: Samples, bits: int, signed: bool) -> Samples:
    unused = 8 * words.itemsize - bits
    high: Samples = (words << unused).view(f"{'i' if signed else 'u'}{words.itemsize}")
    return high >> unused


def _roughness(samples: Samples) -> float:
    return float(np.abs(np.diff(samples.astype(float), axis=0)).sum())
