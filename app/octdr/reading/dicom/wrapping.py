"""Mends pixels whose header understates their range.

A script that keeps a template's BitsStored or PixelRepresentation makes the brightest layers wrap
round to black, and a healthy retina then looks diseased.
"""

import numpy as np
from pydicom import Dataset

from octdr.reading.frames import Samples


def unwrapped(words: Samples, bits: int, header: Dataset) -> Samples:
    """The smoothest reading of unsigned words of `bits`: as declared, with every bit, or unsigned.

    Wrapping adds jumps. So do true negative values or junk in the unused bits, when read whole.
    """
    signed, stored = bool(header.get("PixelRepresentation")), header.get("BitsStored") or bits
    declared = _low_bits(words, min(stored, bits), signed)
    if np.array_equal(declared, words):
        return declared
    readings = declared, _low_bits(words, bits, signed), _low_bits(words, bits, signed=False)
    return min(readings, key=_roughness)


def _low_bits(words: Samples, bits: int, signed: bool) -> Samples:
    unused = 8 * words.itemsize - bits
    high: Samples = (words << unused).view(f"{'i' if signed else 'u'}{words.itemsize}")
    return high >> unused


def _roughness(samples: Samples) -> float:
    return float(np.abs(np.diff(samples.astype(float), axis=0)).sum())
