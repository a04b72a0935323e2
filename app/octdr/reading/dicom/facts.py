"""What a DICOM header says."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydicom import Dataset, config
from pydicom.multival import MultiValue
from pydicom.uid import UID

from octdr.errors import UnreadableFileError
from octdr.reading.frames import stated_spacing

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
        raise UnreadableFileError(
            f"This DICOM file's {keyword} is damaged. Export it or copy it again."
        ) from None
    return "\\".join(parts).partition("\0")[0].strip()


def clean_uid(header: Dataset, keyword: str) -> UID | None:
    """Free text, which may be a name, is None."""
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

    @property
    def spacing_um(self) -> tuple[float, float] | None:
        try:
            return stated_spacing(self.get("PixelMeasuresSequence", "PixelSpacing"))
        except ValueError:  # Not a number.
            return None

    @property
    def eyes(self) -> tuple[object, ...]:
        own = self.get("FrameAnatomySequence", "FrameLaterality")
        return self.header.get("ImageLaterality"), own, self.header.get("Laterality")

    @property
    def place(self) -> int | None:
        number: int | None = self.get("FrameContentSequence", "InStackPositionNumber")
        return number
