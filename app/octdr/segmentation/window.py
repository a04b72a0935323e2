"""What each network is shown: a resampled, flattened window on an image, and the way back.

Training and serving both prepare their inputs here.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from octdr.anatomy import ColumnKind
from octdr.arrays import Floats, Pixels
from octdr.segmentation.curves import smooth

ALIASING_STEP = 1.25
"""Past this many image pixels a sample, pixels are averaged before they are sampled."""

OVERVIEW_SHAPE = (192, 128)
"""The locator sees the whole image at this size, whatever its aspect ratio."""
STRIP_AXIAL_UM = 3.9
"""The tracer sees a flattened strip around the retina, in rows of about this height."""
STRIP_ROW_MULTIPLE = 16
STRIP_COLUMN_MULTIPLE = 32
MIN_STRIP_ROWS, MAX_STRIP_ROWS, MIN_STRIP_COLUMNS = 64, 352, 256
REFERENCE_AXIAL_UM = 10.0
REFERENCE_LATERAL_UM = 50.0
PIT_RADIUS_UM = 200.0
TISSUE_DEPTHS = np.linspace(0, 1, 24)[:, None]


@dataclass(frozen=True)
class Window:
    """Sample (i, j) lies at image row `tops[j] + i * row_step` and column `columns[j]`."""

    columns: Floats
    """Evenly spaced; decreasing for a mirror image."""
    tops: Floats
    row_step: float
    height: int

    @classmethod
    def whole(cls, image_shape: tuple[int, ...], shape: tuple[int, int]) -> "Window":
        row_step = image_shape[0] / shape[0]
        tops = np.full(shape[1], (row_step - 1) / 2)
        return cls(spread_over(-0.5, image_shape[1] - 0.5, shape[1]), tops, row_step, shape[0])

    @property
    def column_step(self) -> float:
        return float(abs(self.columns[1] - self.columns[0]))

    @property
    def paired_columns(self) -> Floats:
        return paired(self.columns)

    def to_image(self, rows: Floats) -> Floats:
        """Window rows at the paired columns, as image rows."""
        return paired(self.tops) + rows * self.row_step

    def from_image(self, rows: Floats) -> Floats:
        return (rows - paired(self.tops)) / self.row_step

    def sample(self, pixels: Pixels, outside: float = 0) -> Floats:
        """(height, columns), with `outside` wherever the window leaves the image."""
        reach, x = 3 * max(self.row_step, 1), self.columns
        top, bottom = self.tops.min(), self.tops.max() + (self.height - 1) * self.row_step
        first = min(max(int(top - reach), 0), len(pixels) - 1)
        strip = pixels[first : max(int(bottom + reach), first + 1)]
        rows, columns = (
            max(round(size / step), 1) if step > ALIASING_STEP else size
            for size, step in zip(strip.shape, (self.row_step, self.column_step), strict=True)
        )
        view = cv2.remap(
            shrink(strip, rows, columns).astype(np.float32),
            *self._grid(columns / strip.shape[1], rows / len(strip), first),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        if top < -1 or bottom > len(pixels):
            y = self._grid()[1]
            view[(y < -1) | (y > len(pixels))] = outside
        view[:, (x < -1) | (x > pixels.shape[1])] = outside
        return np.asarray(view)

    def sample_labels(self, labels: Pixels) -> Pixels:
        """Like `sample`, for an image of classes that must not be blended."""
        return np.asarray(cv2.remap(labels, *self._grid(), cv2.INTER_NEAREST))

    def maps_to_image(self, maps: Floats, shape: tuple[int, ...]) -> Floats:
        """(maps, paired columns, height) as (maps, *shape) in the image; 0 beyond the window."""
        centres, (y, x) = self.paired_columns, np.indices(shape, np.float32, sparse=True)
        rows = (y - np.interp(x, centres, paired(self.tops)).astype(np.float32)) / self.row_step
        columns = np.tile((x - float(centres[0])) / float(centres[1] - centres[0]), (shape[0], 1))
        return np.array([cv2.remap(one, rows, columns, cv2.INTER_LINEAR) for one in maps])

    def _grid(self, across: float = 1, down: float = 1, first: int = 0) -> tuple[Floats, Floats]:
        """Each sample's column and row, in the image from row `first` on and scaled by these."""
        x = ((self.columns + 0.5) * across - 0.5).astype(np.float32)
        tops = ((self.tops + 0.5 - first) * down - 0.5).astype(np.float32)
        depths = np.arange(self.height, dtype=np.float32) * np.float32(self.row_step * down)
        return x[None].repeat(self.height, axis=0), tops + depths[:, None]


def shrink(pixels: Pixels, rows: int, columns: int) -> Pixels:
    """Average down to a size. Halving first is several times faster than one area average."""
    while pixels.shape[1] > columns:
        height, width = pixels.shape
        size = max(width // 2, columns), height // 2 if height >= 2 * rows else height
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR))
    return np.asarray(cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA))


def spread_over(start: float, stop: float, count: int) -> Floats:
    """The centres of `count` equal cells from `start` to `stop`."""
    return start + (np.arange(count) + 0.5) * ((stop - start) / count)


class LocatorOutput(IntEnum):
    """The locator's outputs for each column, after one logit for each `ColumnKind`."""

    FOVEA = len(ColumnKind)
    LOG_AXIAL = FOVEA + 1
    """log(µm an overview row / REFERENCE_AXIAL_UM)"""
    LOG_LATERAL = FOVEA + 2
    """log(µm an overview column / REFERENCE_LATERAL_UM)"""
    LOG_OFFSET = FOVEA + 3
    """log(1 + the scan's distance from the pit / PIT_RADIUS_UM)"""


class StripLayout(NamedTuple):
    """The tracer's time goes with the strip's area."""

    column_um: float = 15
    max_columns: int = 448
    rows_above: int = 7
    rows_below: int = 13

    def columns(self, start: float, stop: float, lateral_um: float) -> Floats:
        wanted = (stop - start) * lateral_um / self.column_um
        blocks = round(
            min(max(wanted, MIN_STRIP_COLUMNS), self.max_columns) / STRIP_COLUMN_MULTIPLE
        )
        return spread_over(start, stop, blocks * STRIP_COLUMN_MULTIPLE)

    def window(self, columns: Floats, ilm: Floats, bm: Floats, row_step: float) -> Window:
        """It flattens `bm` and reaches above `ilm`; both are rows at `columns`."""
        level = smooth(bm, sigma=18)
        above = 1.1 * float((level - ilm).max()) / row_step + self.rows_above
        below = max(float((bm - level).max()) / row_step, 0) + self.rows_below
        needed = min(max(above + below, MIN_STRIP_ROWS), MAX_STRIP_ROWS)
        height = math.ceil(needed / STRIP_ROW_MULTIPLE) * STRIP_ROW_MULTIPLE
        return Window(
            columns, level - (height - min(below, height / 2)) * row_step, row_step, height
        )


def standardise(view: Floats, tissue: Floats) -> Floats:
    """Scale a view by the mean and spread of `tissue`, a sample of its pixels."""
    mean, spread = (value.item() for value in cv2.meanStdDev(tissue))
    return np.asarray(((view - mean) * (1 / (spread + 1))).clip(-5, 5))


def paired(values: Floats) -> Floats:
    """The networks answer once for each two columns, a cell: these are the pairs' means."""
    return (values[..., ::2] + values[..., 1::2]) / 2


def retina_sample(view: Floats, window: Window, ilm: Floats, bm: Floats) -> Floats:
    """Pixels from between two image-row curves, at the same relative depths in each column."""
    rows = ((ilm - window.tops)[::4] + TISSUE_DEPTHS * (bm - ilm)[::4]) / window.row_step
    columns = np.arange(0, view.shape[1], 4)
    return np.asarray(view[rows.clip(0, len(view) - 1).astype(int), columns])
