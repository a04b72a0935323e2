"""Square cells over a raster, upright as on a fundus photograph however the lines were scanned."""

import numpy as np

from octdr.arrays import Floats, Ints
from octdr.reading.raster import Raster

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
        self.frames = self._one_frame_a_cell()
        """The frames worth tracing, in order across the raster."""

    def position(self, frame: int, column: float) -> Floats:
        return np.asarray(
            self._raster.starts[frame] + self._raster.along * column * self._lateral_um
        )

    def resample(self, values: Floats) -> Floats:
        """From (maps, `frames`, columns) to (maps, y, x), with NaN outside the raster."""
        raster = self._raster
        cells = np.stack(np.meshgrid(self.x_um, self.y_um), axis=-1)
        offsets, across = raster.offsets[self.frames], cells @ raster.across
        line = np.interp(across, offsets, np.arange(len(offsets)))
        before = np.minimum(line.astype(int), len(offsets) - 2)
        share = line - before
        blend = (1 - share) * self._along(values, before, cells)
        blend += share * self._along(values, before + 1, cells)
        inside = (across > offsets[0] - 1) & (across < offsets[-1] + 1)
        return np.where(inside, blend, np.nan)

    def _along(self, values: Floats, lines: Ints, cells: Floats) -> Floats:
        starts = self._raster.starts[self.frames][lines]
        columns = np.rint((cells - starts) @ self._raster.along / self._lateral_um).astype(int)
        picked = values[:, lines, np.clip(columns, 0, self._width - 1)]
        return np.where((columns >= 0) & (columns < self._width), picked, np.nan)

    def _one_frame_a_cell(self) -> list[int]:
        order = np.argsort(self._raster.offsets)
        count = int(np.ptp(self._raster.offsets) / self.cell_um) + 2
        places = np.unique(np.linspace(0, len(order) - 1, count).round().astype(int))
        return [int(frame) for frame in order[places]]
