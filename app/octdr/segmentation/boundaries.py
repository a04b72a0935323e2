"""What every segmenter returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from octdr.anatomy import OUTER_RETINA_UM, Boundary
from octdr.arrays import Floats, Mask, Pixels
from octdr.segmentation.curves import resample


@dataclass(frozen=True)
class Boundaries:
    """Thirteen ordered curves, sampled at evenly spaced columns of the image."""

    columns: Floats
    rows: Floats
    """(13, columns). A column without retina is NaN throughout."""
    confidence: Floats
    """Like `rows`, from 0 to 1."""

    @classmethod
    def absent(cls) -> "Boundaries":
        nothing = np.full((13, 2), np.nan)
        return cls(np.arange(2.0), nothing, nothing)

    @cached_property
    def present(self) -> Mask:
        return np.asarray(~np.isnan(self.rows[0]))

    @property
    def column_step(self) -> float:
        return float(self.columns[1] - self.columns[0])

    def at(self, columns: Floats) -> "Boundaries":
        """The same curves at other columns; NaN beyond the traced ones."""
        positions = (columns - self.columns[0]) / self.column_step
        outside = np.where((positions < -0.51) | (positions > len(self.columns) - 0.49), np.nan, 0)
        rows, confidence = (resample(c, positions) + outside for c in (self.rows, self.confidence))
        return Boundaries(columns, rows, confidence)

    def rows_over(self, pixels: Pixels) -> Floats:
        """(13, the image's columns)"""
        return self.at(np.arange(pixels.shape[1], dtype=float)).rows


class Segmenter(Protocol):
    def boundaries(self, pixels: Pixels) -> Boundaries: ...


def ruler_axial_um(boundaries: Boundaries) -> float:
    """The outer retina varies little between eyes, and disease mostly thickens it in places,
    so its thinner columns are the ruler. Needs a column with retina.
    """
    rows = boundaries.rows[:, boundaries.present]
    depths = np.sort(rows[Boundary.BM] - rows[Boundary.ONL_ELM])
    thinner = depths[len(depths) // 8 : len(depths) // 2 + 1]
    return OUTER_RETINA_UM / max(float(thinner.mean()), 1.0)
