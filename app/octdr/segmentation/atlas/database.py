"""Labelled scans in the common frame."""

import io
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np

from octdr.anatomy import Boundary
from octdr.arrays import Floats, Pixels
from octdr.errors import BundleError
from octdr.segmentation.atlas.frame import COLUMNS, ROWS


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
