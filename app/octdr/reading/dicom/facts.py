"""What a DICOM header says: its text, and where each frame lies on the retina."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydicom import Dataset, config
from pydicom.multival import MultiValue
from pydicom.uid import UID

from octdr.arrays import Floats
from octdr.reading.raster import UM_PER_MM, Raster, raster_of
from octdr.reading.recording import damaged, stated_spacing

STRAIGHT_TOLERANCE = 0.02
"""How far a line's points may stray from it, as a share of its length."""
MIN_DEPTH_COSINE = 0.9
"""Depth must point along the patient's front-to-back axis, or the axes are a script's defaults."""
CONVERTER_STEP_MM = 0.05
_NOT_PARALLEL = {"128282", "128283", "128284", "128285", "128286", "128287", "128288"}
"""Radial, cross, circle and grid scan patterns, and their mixtures (PS3.16 CID 4272)."""
_TO_FUNDUS = np.array([[1, 0], [0, 0], [0, -1]])
"""The patient's x is to the left and z is up; y, the depth, is dropped."""
_UID = re.compile(r"[0-9]+(\.[0-9]+)+")
_MAX_UID_LENGTH = 64
_SETTINGS = threading.RLock()


@contextmanager
def unvalidated() -> Iterator[None]:
    """Real files break the rules for values all the time, and each complaint logs the value.

    pydicom parses a value when it is first read. Its setting is the whole program's.
    """
    with _SETTINGS, config.disable_value_validation(), warnings.catch_warnings(action="ignore"):
        yield


def header_text(header: Dataset, keyword: str) -> str:
    """A tag's value as written, without the junk that Zeiss leaves after a NUL; empty if absent."""
    try:
        with unvalidated():
            value = header.get(keyword) or ""
            parts = [str(part) for part in (value if isinstance(value, MultiValue) else [value])]
    except Exception:  # The error could quote the patient's name.
        raise damaged(f"This DICOM file's {keyword} is damaged") from None
    return "\\".join(parts).partition("\0")[0].strip()


def clean_uid(header: Dataset, keyword: str) -> UID | None:
    """None unless it is well formed: free text there may be a name."""
    text = header_text(header, keyword)
    is_uid = _UID.fullmatch(text) and len(text) <= _MAX_UID_LENGTH
    return UID(text, validation_mode=config.IGNORE) if is_uid else None


def named_patient(**texts: str) -> Dataset:
    """A header for a file that is not DICOM, from DICOM keywords."""
    header = Dataset()
    with unvalidated():
        for keyword, text in texts.items():
            setattr(header, keyword, text)
    return header


@dataclass(frozen=True)
class FrameTags:
    header: Dataset = field(repr=False)
    index: int
    """Within its own file."""

    def get(self, macro: str, keyword: str) -> Any:
        """From the frame's functional group, else the shared one, else the top level, else None."""
        own = self.header.get("PerFrameFunctionalGroupsSequence", ())[self.index : self.index + 1]
        groups = (*own, *self.header.get("SharedFunctionalGroupsSequence", ()), self.header)
        for item in (*(item for group in groups for item in group.get(macro, ())), self.header):
            if (value := item.get(keyword)) not in (None, ""):
                return value
        return None

    def numbers(self, macro: str, keyword: str) -> Floats:
        """Empty if the tag is absent, or holds no numbers."""
        with suppress(TypeError, ValueError):
            if (value := self.get(macro, keyword)) is not None:
                return np.array(value, float).ravel()
        return np.empty(0)

    @property
    def spacing_um(self) -> tuple[float, float] | None:
        return stated_spacing(self.numbers("PixelMeasuresSequence", "PixelSpacing"))

    @property
    def eyes(self) -> tuple[object, ...]:
        own = self.get("FrameAnatomySequence", "FrameLaterality")
        return self.header.get("ImageLaterality"), own, self.header.get("Laterality")

    @property
    def stack_number(self) -> Any:
        return self.get("FrameContentSequence", "InStackPositionNumber")

    @property
    def position(self) -> Floats:
        return self.numbers("PlanePositionSequence", "ImagePositionPatient")

    @property
    def path(self) -> Floats:
        """(points, 2) as (x, y) on the localizer. The file has (row, column) pairs."""
        numbers = self.numbers("OphthalmicFrameLocationSequence", "ReferenceCoordinates")
        return np.empty((0, 2)) if len(numbers) % 2 else numbers.reshape(-1, 2)[:, ::-1]

    @property
    def is_circle(self) -> bool:
        """Whether the ends of its path are closer together than the rest of it."""
        if len(path := self.path) <= 2:
            return False
        return bool(np.hypot(*(path[-1] - path[0])) < np.ptp(path, axis=0).min() / 2)

    @property
    def fundus_order(self) -> tuple[float, ...]:
        """Sorts a raster's frames from the top of the fundus, or from its left."""
        path, position = self.path, self.position
        start = path[0] if len(path) else position @ _TO_FUNDUS if len(position) == 3 else ()
        return tuple(map(float, reversed(start)))


def find_raster(frames: list[FrameTags], lateral_um: float) -> Raster | None:
    """Lines on the localizer outrank plane positions, which are nominal (PS3.3 A.52.4.3.1)."""
    header = frames[0].header
    patterns = {code.get("CodeValue") for code in header.get("ScanPatternTypeCodeSequence", ())}
    sizes = {(tags.spacing_um, tags.header.Columns) for tags in frames}
    if patterns & _NOT_PARALLEL or len(sizes) > 1:
        return None
    paths = [tags.path for tags in frames]
    if not any(map(len, paths)):
        return _raster_from_planes(frames)
    if not all(len(path) > 1 and _is_straight(path) for path in paths):
        return None
    starts = np.array([path[0] for path in paths])
    spans = np.array([path[-1] for path in paths]) - starts
    # The scan's own length gives the localizer's scale.
    return raster_of(starts * (header.Columns * lateral_um) / np.linalg.norm(spans[0]), spans)


def _is_straight(line: Floats) -> bool:
    stray = np.abs(line - np.linspace(line[0], line[-1], len(line))).max()
    return bool(stray < STRAIGHT_TOLERANCE * np.linalg.norm(line[-1] - line[0]))


def _raster_from_planes(frames: list[FrameTags]) -> Raster | None:
    positions = [tags.position for tags in frames]
    axes = [tags.numbers("PlaneOrientationSequence", "ImageOrientationPatient") for tags in frames]
    if any(len(position) != 3 for position in positions):
        return None
    if any(len(pair) != 6 or abs(pair[4]) < MIN_DEPTH_COSINE for pair in axes):
        return None
    # oct-converter stacks any scan, radial or not, upward from the origin by its slice thickness.
    # That says neither which way is up nor, at its default, how far apart the lines are.
    stack = np.outer(np.arange(len(frames)), [0, 0, 1])
    steps = (CONVERTER_STEP_MM, *frames[0].numbers("PixelMeasuresSequence", "SliceThickness"))
    if any(np.allclose(positions, step * stack, atol=1e-4) for step in steps):
        return None
    starts = np.array(positions) @ _TO_FUNDUS * UM_PER_MM
    return raster_of(starts, np.array(axes)[:, :3] @ _TO_FUNDUS)
