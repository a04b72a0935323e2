"""Labelled scans in the frame that all are aligned to: BM level, and the fovea in the middle."""

import io
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats, Ints, Pixels
from octdr.errors import BundleError

ROWS, COLUMNS = 160, 256
BM_ROW = 143.5
MAX_THICKNESS_ROWS = 124
"""The mean retina at its thickest, which makes a row about 2.7 µm."""
GREY_LEVELS = 64
LABELS = len(Layer) + 2
"""The vitreous is label 0, then come the layers, then the choroid."""


@dataclass(frozen=True, eq=False)
class ShapeDatabase:
    thickness: Floats
    """(COLUMNS,): the mean retina in frame rows, to which every outline is registered."""
    greys: Pixels
    """(scans, ROWS, COLUMNS)"""
    boundaries: Floats
    """(scans, 13, COLUMNS), in frame rows."""

    def __post_init__(self) -> None:
        scans = self.greys.shape[:1]
        shapes = (self.thickness.shape, self.greys.shape, self.boundaries.shape)
        expected = ((COLUMNS,), (*scans, ROWS, COLUMNS), (*scans, len(Boundary), COLUMNS))
        if shapes != expected or not self.greys.size:
            raise BundleError("The shape database's arrays have the wrong sizes. Build it again.")

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "ShapeDatabase":
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as arrays:
                return cls(arrays["thickness"], arrays["greys"], arrays["boundaries"])
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
            raise BundleError("The shape database is damaged. Build it again.") from error


def label_map(boundaries: Floats) -> Ints:
    """(..., 13, columns) in frame rows, as labels (..., ROWS, columns)."""
    below = boundaries[..., None, :] < np.arange(ROWS)[:, None]
    return np.asarray(below.sum(axis=-3, dtype=np.uint8))
