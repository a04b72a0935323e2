"""What a DICOM header says about one frame, leaving out who the patient is."""

import math
import re
from contextlib import suppress
from typing import Any

from pydicom import Dataset
from pydicom.uid import UID

from octdr.errors import LateralityConflictError
from octdr.options import Laterality
from octdr.result import ScanInfo

UM_PER_MM = 1000
_UID = re.compile(r"[0-9]+(\.[0-9]+)+")
_MAX_UID_LENGTH = 64
_EYES: dict[str, Laterality] = {"R": "R", "OD": "R", "L": "L", "OS": "L"}


def describe(header: Dataset, frame: int, frames: int) -> ScanInfo:
    axial_um, lateral_um = spacing_um(header, frame) or (None, None)
    return ScanInfo(
        width=header.Columns,
        height=header.Rows,
        frames=frames,
        frame=frame,
        laterality=_laterality(header, frame),
        axial_um=axial_um,
        lateral_um=lateral_um,
        scale_source="dicom" if axial_um else None,
        study_uid=clean_uid(header, "StudyInstanceUID"),
        series_uid=clean_uid(header, "SeriesInstanceUID"),
        instance_uid=clean_uid(header, "SOPInstanceUID"),
    )


def clean_uid(dataset: Dataset, keyword: str) -> UID | None:
    """Without the junk that Zeiss leaves after a NUL. Free text, which may be a name, is None."""
    text = str(dataset.get(keyword, "")).partition("\0")[0].strip()
    return UID(text) if _UID.fullmatch(text) and len(text) <= _MAX_UID_LENGTH else None


def frame_value(header: Dataset, frame: int, macro: str, keyword: str) -> Any:
    """From the frame's own functional group, else from the shared one, else None."""
    own = header.get("PerFrameFunctionalGroupsSequence", ())[frame : frame + 1]
    for group in (*own, *header.get("SharedFunctionalGroupsSequence", ())):
        for item in group.get(macro, ()):
            if (value := item.get(keyword)) not in (None, ""):
                return value
    return None


def spacing_um(header: Dataset, frame: int) -> tuple[float, float] | None:
    """(axial, lateral), if the file states two positive numbers."""
    with suppress(TypeError, ValueError):
        stated = frame_value(header, frame, "PixelMeasuresSequence", "PixelSpacing")
        axial, lateral = (
            round(float(mm) * UM_PER_MM, 4) for mm in stated or header.get("PixelSpacing")
        )
        if 0 < axial < math.inf and 0 < lateral < math.inf:
            return axial, lateral
    return None


def _laterality(header: Dataset, frame: int) -> Laterality | None:
    stated = (
        header.get("ImageLaterality"),
        frame_value(header, frame, "FrameAnatomySequence", "FrameLaterality"),
        header.get("Laterality"),
    )
    eyes = {_EYES[side] for value in stated if (side := str(value).strip().upper()) in _EYES}
    if len(eyes) > 1:
        raise LateralityConflictError(
            "The file's laterality tags name both the right eye and the left. "
            "Check which eye was scanned, and export it again."
        )
    return eyes.pop() if eyes else None
