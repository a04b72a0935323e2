"""Grey levels: 8 bits, with bright tissue on a dark ground."""

import numpy as np

from octdr.arrays import Pixels
from octdr.reading.frames import Samples

WHITE = 255
SATURATED = 250
"""At or above this is white, allowing for JPEG's errors."""
LIGHT = 160
MIN_LIGHT_SHARE = 0.3
"""A B-scan is mostly background, so at least this much of a black-on-white one is light."""
MAX_WEDGE_SHARE = 0.6
SAMPLES_A_SIDE = 64


def to_eight_bits(samples: Samples) -> Pixels:
    """Scale by the bits in use, so that 8-bit data widened in any usual way comes back exactly.

    The declared depth is no guide: some 16-bit files peak at 100.
    """
    if samples.dtype == np.uint8:
        return np.ascontiguousarray(samples)
    values = np.nan_to_num(samples, posinf=0, neginf=0).astype(np.float64)
    low, peak = float(values.min()), float(values.max())
    if low < 0 or low > peak / 2:
        values, peak = values - low, peak - low
    # Burned-in text or a padding value can lie far above all the tissue.
    tissue = float(np.percentile(thinned(values), 98))
    if 0 < 8 * tissue < peak:
        peak = float(values[values <= 8 * tissue].max())
    if peak < (WHITE + 1) / 2:
        return _scaled(values, WHITE / (1.0 if 0.5 < peak <= 1 else peak or 1.0), rounding=0.5)
    return _scaled(values, 2.0 ** (8 - int(peak).bit_length()), rounding=0)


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


def thinned(image: Samples) -> Samples:
    """A regular sample of a few thousand pixels."""
    rows, columns = (max(size // SAMPLES_A_SIDE, 1) for size in image.shape[:2])
    return image[::rows, ::columns]


def _scaled(values: Samples, gain: float, rounding: float) -> Pixels:
    return np.minimum(values * gain + rounding, WHITE).astype(np.uint8, order="C")
