"""An opened file of any format, and the one place where its parser's errors are translated."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from octdr.arrays import Samples
from octdr.errors import InputError, LateralityConflictError, NoSuchFrameError, UnreadableFileError
from octdr.options import Laterality
from octdr.reading.pictures.cleaning import to_scan
from octdr.reading.raster import UM_PER_MM, Raster
from octdr.result import QualityIssue, ScanInfo
from octdr.scan import Scan
from octdr.signatures import IMAGE_FORMATS, Format

if TYPE_CHECKING:
    from pydicom import Dataset

CIRCLE_SCAN = QualityIssue(
    code="circle_scan",
    advice="This is a circular scan, as of the optic disc. Send a line or a cube of the macula.",
)
IMAGES_LEFT_OUT = QualityIssue(
    code="images_left_out",
    advice="Images beside this export were not examined. If any is a scan, send it by itself.",
)
_EYES: dict[str, Laterality] = {"R": "R", "OD": "R", "L": "L", "OS": "L"}


@dataclass(frozen=True)
class Frame:
    """Decoded pixels, and what their file says of them."""

    samples: Samples
    spacing_um: tuple[float, float] | None = None
    """Axial, then lateral."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Other fields of `ScanInfo`."""
    header: "Dataset | None" = None
    is_circle: bool = False


class Recording(ABC):
    """A file's frames, numbered from 0 as they are stored. Each is decoded when it is asked for."""

    _scale_source: str | None = None

    def __init__(self, format: Format, frames: int, notes: tuple[QualityIssue, ...] = ()) -> None:
        self.format, self.frames, self._notes = format, frames, notes

    @abstractmethod
    def decode(self, index: int) -> Frame:
        """May raise whatever the format's parser raises."""

    def scan(self, frame: int) -> Scan:
        if not 0 <= frame < self.frames:
            raise NoSuchFrameError(
                f"There is no frame {frame}. Ask for one from 0 to {self.frames - 1}, "
                "or leave `frame` out."
            )
        with parsing(self.format):
            decoded = self.decode(frame)
            height, width = decoded.samples.shape[:2]
            facts = dict(decoded.facts, frames=self.frames, frame=frame)
            if decoded.spacing_um:
                facts["axial_um"], facts["lateral_um"] = decoded.spacing_um
                facts["scale_source"] = self._scale_source
            info = ScanInfo(width=width, height=height, **facts)
        scan = to_scan(decoded.samples, info)
        problems = (CIRCLE_SCAN,) if decoded.is_circle else scan.problems
        notes = scan.notes + self._notes
        return replace(scan, problems=problems, notes=notes, source=decoded.header)

    def order(self) -> Sequence[int]:
        """The frames from one side of the volume to the other."""
        return range(self.frames)

    def raster(self, lateral_um: float) -> Raster | None:
        """None unless the file shows that its frames are parallel lines, and says where."""
        return None


@contextmanager
def parsing(format: Format) -> Iterator[None]:
    """On damaged input, Pillow and pydicom raise nearly every built-in exception.

    Their messages and warnings can quote the file, patient's name included, so none is kept.
    """
    quiet: AbstractContextManager[None] = warnings.catch_warnings(action="ignore")
    if format not in IMAGE_FORMATS:
        from octdr.reading.dicom.facts import unvalidated

        quiet = unvalidated()
    try:
        with quiet:
            yield
    except InputError:
        raise
    except Exception:
        raise damaged(f"This {format} file is damaged or cut short") from None


def damaged(fault: str) -> UnreadableFileError:
    return UnreadableFileError(f"{fault}. Export it or copy it again.")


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
