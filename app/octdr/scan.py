"""One B-scan, as read from a file."""

from dataclasses import dataclass, field

from octdr.arrays import Pixels
from octdr.result import Finding, ScanInfo


@dataclass(frozen=True)
class Scan:
    pixels: Pixels = field(repr=False)
    """The B-scan alone: `info.crop` of the uploaded image, if there is a crop."""
    info: ScanInfo
    """What the file says. The pipeline adds the fovea."""
    problems: tuple[Finding, ...] = ()
    """Reasons, seen while reading, why this scan cannot be graded."""
    notes: tuple[Finding, ...] = ()

    @property
    def origin(self) -> tuple[int, int]:
        """The (column, row) in the uploaded image of `pixels[0, 0]`."""
        crop = self.info.crop
        return (crop.left, crop.top) if crop else (0, 0)
