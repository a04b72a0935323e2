"""First-order reflectivity, and the grey levels that the texture markers count."""

import numpy as np

from octdr.arrays import Floats, Ints
from octdr.markers.macula import Macula
from octdr.markers.percentiles import describe

PIT_UM = 450.0
"""The inner five layers are too thin to measure nearer to the fovea than this."""
GREY_LEVELS = 16
GREY_RANGE = (-100.0, 1300.0)


def reflectivity_percentiles(macula: Macula) -> Floats:
    """(12, 9), over both sides of the pit."""
    beside = np.abs(macula.x_um) >= PIT_UM
    return describe(macula.layer_reflectivity[:, beside], macula.x_um[beside])


def grey_levels(reflectivity: Floats) -> Ints:
    darkest, brightest = GREY_RANGE
    levels = (reflectivity - darkest) * (GREY_LEVELS / (brightest - darkest))
    return np.clip(levels, 0, GREY_LEVELS - 1).astype(np.int16)
