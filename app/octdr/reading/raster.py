"""Where the lines of a raster volume lie on the retina."""

from dataclasses import dataclass

import numpy as np

from octdr.arrays import Floats

UM_PER_MM = 1000
MIN_LINES = 5
MAX_GAP_UM = 600.0
"""Lines farther apart than this say too little about the retina between them."""
MIN_GAP_UM = 1.0
"""Lines closer than this are repeats of one line."""
MAX_FIELD_UM = 30_000.0
PARALLEL_TOLERANCE = 0.02
"""The sine of about one degree."""
OFF_PIT_UM = 350.0
MIN_SEEN_SHARE = 0.25
"""Of a line's stated distance from the pit. In ten real cubes the median was 0.37 to 1.05."""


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

    def fits(self, from_pit_um: Floats) -> bool:
        """Whether the lines lead away from the pit, given how far from it each frame looks to be.

        Radial lines that are tagged as parallel all pass through it. NaN is not counted.
        """
        seen = np.nan_to_num(from_pit_um, nan=np.inf)
        stated = np.abs(self.offsets - self.offsets[seen.argmin()])
        far = (stated > OFF_PIT_UM) & np.isfinite(seen)
        return not far.any() or bool(np.median(seen[far] / stated[far]) >= MIN_SEEN_SHARE)


def raster_of(starts: Floats, spans: Floats) -> Raster | None:
    """None unless the lines, each a start and a vector, are parallel and side by side."""
    lengths = np.linalg.norm(spans, axis=1, keepdims=True)
    if len(starts) < MIN_LINES or not np.isfinite([starts, spans]).all() or not lengths.all():
        return None
    directions = spans / lengths
    raster = Raster(starts, directions[0])
    gaps = np.diff(np.sort(raster.offsets))
    parallel = np.abs(directions - directions[0]).max() < PARALLEL_TOLERANCE
    spaced = gaps.min() >= MIN_GAP_UM and gaps.max() <= MAX_GAP_UM
    return raster if parallel and spaced and np.ptp(starts, axis=0).max() < MAX_FIELD_UM else None
