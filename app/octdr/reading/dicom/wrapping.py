"""Mends uncompressed pixels whose header understates their range.

A script that keeps a template's BitsStored or PixelRepresentation makes the brightest layers wrap
round to black, and a healthy retina then looks diseased.
"""

import numpy as np

from octdr.reading.frames import Samples


def unwrapped(declared: Samples, stored: bytes, little_endian: bool) -> Samples:
    """The stored words, whole and unsigned, if they are smoother than the `declared` reading.

    Wrapping adds jumps. So do true negative values or junk in the unused bits, when read whole.
    """
    if declared.ndim != 2:
        return declared
    word = np.dtype(f"u{declared.itemsize}")
    whole = np.frombuffer(stored, word.newbyteorder("<" if little_endian else ">"))
    whole = whole.reshape(declared.shape)
    if np.array_equal(whole, declared) or _roughness(whole) >= _roughness(declared):
        return declared
    return whole.astype(word)


def _roughness(samples: Samples) -> float:
    return float(np.abs(np.diff(samples.astype(float), axis=0)).sum())
