"""What every file format gives to the rest of the reader."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from octdr.errors import LateralityConflictError
from octdr.options import Laterality
from octdr.reading.raster import UM_PER_MM, Raster
from octdr.result import ScanInfo

if TYPE_CHECKING:
    from pydicom import Dataset

Samples = NDArray[Any]
"""Decoded pixels of any depth: (rows, columns), or (rows, columns, 3) in RGB."""
_EYES: dict[str, Laterality] = {"R": "R", "OD": "R", "L": "L", "OS": "L"}


@dataclass(frozen=True)
class Frame:
    samples: Samples
    info: ScanInfo
    source: "Dataset | None" = None
    is_circle: bool = False


class FrameFile(Protocol):
    """May raise whatever its parser raises: `Recording` translates."""

    @property
    def frames(self) -> int: ...

    def frame(self, index: int) -> Frame: ...

    def order(self) -> Sequence[int]: ...

    def raster(self, lateral_um: float) -> Raster | None: ...


def stated_eye(statements: Iterable[object]) -> Laterality | None:
    """The one eye that a file names, in any number of places."""
    eyes = {_EYES[side] for value in statements if (side := str(value).strip().upper()) in _EYES}
    if len(eyes) > 1:
        raise LateralityConflictError(
            "The file's laterality tags name both the right eye and the left. "
            "Check which eye was scanned, and export each eye by itself."
        )
    return eyes.pop() if eyes else None


def stated_spacing(sizes_mm: Any) -> tuple[float, float] | None:
    """(axial, lateral) in µm, if the file states two positive numbers."""
    with suppress(TypeError, ValueError):
        axial, lateral = (round(float(mm) * UM_PER_MM, 4) for mm in sizes_mm)
        if 0 < axial < math.inf and 0 < lateral < math.inf:
            return axial, lateral
    return None
