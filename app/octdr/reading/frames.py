"""What every file format gives to the rest of the reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from octdr.reading.raster import Raster
from octdr.result import ScanInfo

if TYPE_CHECKING:
    from pydicom import Dataset

Samples = NDArray[Any]
"""Decoded pixels of any depth: (rows, columns), or (rows, columns, 3) in RGB."""


@dataclass(frozen=True)
class Frame:
    samples: Samples
    info: ScanInfo
    source: "Dataset | None" = None


class FrameFile(Protocol):
    """May raise whatever its parser raises: `Recording` translates."""

    @property
    def frames(self) -> int: ...

    def frame(self, index: int) -> Frame: ...

    def order(self) -> Sequence[int]: ...

    def raster(self, lateral_um: float) -> Raster | None: ...
