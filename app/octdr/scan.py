"""One B-scan, as read from a file."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from octdr.arrays import Mask, Pixels
from octdr.result import QualityIssue, ScanInfo

if TYPE_CHECKING:
    from pydicom import Dataset


@dataclass(frozen=True)
class Scan:
    pixels: Pixels = field(repr=False)
    """The B-scan alone: `info.crop` of the uploaded image, if there is a crop."""
    info: ScanInfo
    """What the file says. The pipeline adds the fovea."""
    problems: tuple[QualityIssue, ...] = ()
    """Reasons, seen while reading, why this scan cannot be graded."""
    notes: tuple[QualityIssue, ...] = ()
    source: "Dataset | None" = field(default=None, repr=False, compare=False)
    """A DICOM file's header, without its pixels. It names the patient: keep it out of logs."""
    inpainted: Mask | None = field(default=None, repr=False, compare=False)
    """The pixels that were under coloured marks."""

    @property
    def origin(self) -> tuple[int, int]:
        return self.info.origin
