"""Where the lines of a raster volume lie on the retina."""

from dataclasses import dataclass

import numpy as np

from octdr.arrays import Floats

MIN_LINES = 5
MAX_GAP_UM = 600.0
"""Lines farther apart than this say too little about the retina between them."""
MIN_GAP_UM = 1.0
"""Lines closer than this are repeats of one line."""
MAX_FIELD_UM = 30_000.0
PARALLEL_TOLERANCE = 0.02
"""The sine of about one degree."""


@dataclass(frozen=True)
class Raster:
    """Positions are in µm as on a fundus photograph: x to the patient's left, y downward."""

    starts: Floats
    """(frames, 2): each frame's first column."""
    along: Floats
    """The unit vector from the first column toward the last."""

    @property
    def across(self) -> Floats:
        return np.array([-self.along[1], self.along[0]])

    @property
    def offsets(self) -> Floats:
        """Each frame's position in the direction `across`."""
        return self.starts @ self.across


def raster_of(starts: Floats, directions: Floats) -> Raster | None:
    """None unless the lines, given by unit `directions`, are parallel and side by side."""
    if len(starts) < MIN_LINES or not np.isfinite([starts, directions]).all():
        return None
    raster = Raster(starts, directions[0])
    gaps = np.diff(np.sort(raster.offsets))
    parallel = np.abs(directions - directions[0]).max() < PARALLEL_TOLERANCE
    spaced = gaps.min() >= MIN_GAP_UM and gaps.max() <= MAX_GAP_UM
    return raster if parallel and spaced and np.ptp(starts, axis=0).max() < MAX_FIELD_UM else None
