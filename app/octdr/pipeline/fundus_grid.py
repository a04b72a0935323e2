"""Square cells over a raster, upright as on a fundus photograph however the lines were scanned."""

from collections.abc import Sequence

import numpy as np

from octdr.arrays import Floats, Ints
from octdr.reading.raster import MAX_GAP_UM, Raster

MIN_CELL_UM = 50.0
MAX_CELLS = 160
"""A side. Wider fields get larger cells."""


class FundusGrid:
    def __init__(self, raster: Raster, width: int, lateral_um: float) -> None:
        self._raster, self._width, self._lateral_um = raster, width, lateral_um
        ends = np.vstack([raster.starts, raster.starts + raster.along * (width - 1) * lateral_um])
        low, size = ends.min(axis=0), np.ptp(ends, axis=0)
        self.cell_um = max(MIN_CELL_UM, float(np.ceil(size.max() / MAX_CELLS)))
        self.x_um, self.y_um = (
            start + self.cell_um * np.arange(max(extent // self.cell_um + 1, 2))
            for start, extent in zip(low, size, strict=True)
        )

    def position(self, frame: int, columns: Floats | float) -> Floats:
        """(..., 2): x and y in µm."""
        along = np.multiply.outer(columns, self._raster.along) * self._lateral_um
        return np.asarray(self._raster.starts[frame] + along)

    def lines(self, frames: Sequence[int]) -> list[int]:
        """Of these frames, about one a cell, in order across the raster."""
        offsets = self._raster.offsets[list(frames)]
        count = int(np.ptp(offsets) / self.cell_um) + 2
        places = np.unique(np.linspace(0, len(frames) - 1, count).round().astype(int))
        return [frames[index] for index in np.argsort(offsets)[places]]

    def resample(self, values: Floats, lines: list[int]) -> Floats:
        """From (maps, `lines`, columns) to (maps, y, x), with NaN where no line is near."""
        raster = self._raster
        cells = np.stack(np.meshgrid(self.x_um, self.y_um), axis=-1)
        offsets, across = raster.offsets[lines], cells @ raster.across
        line = np.interp(across, offsets, np.arange(len(offsets)))
        before = np.minimum(line.astype(int), len(offsets) - 2)
        share, starts = line - before, raster.starts[lines]
        blend = (1 - share) * self._along(values, before, cells - starts[before])
        blend += share * self._along(values, before + 1, cells - starts[before + 1])
        inside = (across > offsets[0] - 1) & (across < offsets[-1] + 1)
        return np.where(inside & (np.diff(offsets)[before] <= MAX_GAP_UM), blend, np.nan)

    def _along(self, values: Floats, lines: Ints, from_start: Floats) -> Floats:
        columns = np.rint(from_start @ self._raster.along / self._lateral_um).astype(int)
        picked = values[:, lines, np.clip(columns, 0, self._width - 1)]
        return np.where((columns >= 0) & (columns < self._width), picked, np.nan)
