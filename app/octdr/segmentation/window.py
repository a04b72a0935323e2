"""A resampled, flattened view of an image, and the way back to the image's own pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from octdr.arrays import Floats, Pixels

ALIASING_STEP = 1.25
"""Past this many image pixels a sample, pixels are averaged before they are sampled."""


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
        """The networks answer once for each two columns: these are the pairs' centres."""
        return _pair(self.columns)

    def to_image(self, rows: Floats) -> Floats:
        """Window rows at the paired columns, as image rows."""
        return _pair(self.tops) + rows * self.row_step

    def from_image(self, rows: Floats) -> Floats:
        return (rows - _pair(self.tops)) / self.row_step

    def sample(self, pixels: Pixels, outside: float = 0) -> Floats:
        """(height, columns), with `outside` wherever the window leaves the image."""
        y, x = self._grid()
        reach = 3 * max(self.row_step, 1)
        top, bottom = float(y[0].min()), float(y[-1].max())
        first = min(max(int(top - reach), 0), len(pixels) - 1)
        strip = pixels[first : max(int(bottom + reach), first + 1)]
        rows, columns = (
            max(round(size / step), 1) if step > ALIASING_STEP else size
            for size, step in zip(strip.shape, (self.row_step, self.column_step), strict=True)
        )
        view = cv2.remap(
            shrink(strip, rows, columns).astype(np.float32),
            np.tile((x + 0.5) * (columns / strip.shape[1]) - 0.5, (self.height, 1)),
            (y + (0.5 - first)) * (rows / len(strip)) - 0.5,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        if top < -1 or bottom > len(pixels):
            view[(y < -1) | (y > len(pixels))] = outside
        view[:, (x < -1) | (x > pixels.shape[1])] = outside
        return np.asarray(view)

    def sample_labels(self, labels: Pixels) -> Pixels:
        """Like `sample`, for an image of classes that must not be blended."""
        y, x = self._grid()
        return np.asarray(cv2.remap(labels, np.tile(x, (self.height, 1)), y, cv2.INTER_NEAREST))

    def maps_to_image(self, maps: Floats, shape: tuple[int, ...]) -> Floats:
        """(maps, paired columns, height) as (maps, *shape) in the image; 0 beyond the window."""
        paired, (y, x) = self.paired_columns, np.indices(shape, np.float32, sparse=True)
        rows = (y - np.interp(x, paired, _pair(self.tops)).astype(np.float32)) / self.row_step
        columns = np.tile((x - float(paired[0])) / float(paired[1] - paired[0]), (shape[0], 1))
        return np.array([cv2.remap(one, rows, columns, cv2.INTER_LINEAR) for one in maps])

    def _grid(self) -> tuple[Floats, Floats]:
        depths = np.arange(self.height, dtype=np.float32)[:, None] * np.float32(self.row_step)
        return self.tops.astype(np.float32) + depths, self.columns.astype(np.float32)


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


def _pair(values: Floats) -> Floats:
    return (values[::2] + values[1::2]) / 2
