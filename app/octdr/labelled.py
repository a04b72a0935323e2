"""A B-scan together with whatever is known about its anatomy."""

import math
from dataclasses import dataclass

from octdr.arrays import Floats, Ints, Pixels

UNKNOWN = -1
UNSURE = 255


@dataclass(frozen=True)
class LabelledScan:
    """Unknown numbers are NaN, and unknown column kinds are `UNKNOWN`."""

    pixels: Pixels
    boundaries: Floats
    """(13, columns), in rows, the top row's centre being 0."""
    column_kinds: Ints
    lesions: Pixels | None = None
    """Like `pixels`: 0, 1 + the `Lesion` there, or `UNSURE`."""
    axial_um: float = math.nan
    lateral_um: float = math.nan
    fovea_column: float = math.nan
    fovea_slack: float = 0
    """How many columns the fovea may lie from `fovea_column`."""
    fovea_offset_um: float = math.nan
    """How far the scan's plane passes from the pit."""
