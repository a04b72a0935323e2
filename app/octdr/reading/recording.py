"""An opened file. Its parsers' errors are translated here, and nowhere else."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from octdr.errors import InputError, NoSuchFrameError, SeveralScansError, UnreadableFileError
from octdr.reading import limits
from octdr.reading.frames import FrameFile
from octdr.reading.images import IMAGE_FORMATS, ImageFile
from octdr.reading.packing import members_of
from octdr.reading.pictures import to_scan
from octdr.reading.raster import Raster
from octdr.result import QualityIssue
from octdr.scan import Scan
from octdr.signatures import Format, identify, is_heyex_xml, readable_format

CIRCLE_SCAN = QualityIssue(
    code="circle_scan",
    advice="This is a circular scan, as of the optic disc. Send a line or a cube of the macula.",
)
IMAGES_LEFT_OUT = QualityIssue(
    code="images_left_out",
    advice="Images beside the DICOM files were not examined. If any is a scan, send it by itself.",
)


class Recording:
    """A file's frames, numbered from 0 as they are stored. Each is decoded when it is asked for."""

    def __init__(self, file: FrameFile, format: Format, notes: Sequence[QualityIssue] = ()) -> None:
        self._file, self._format, self._notes = file, format, tuple(notes)
        self.frames = file.frames

    def scan(self, frame: int) -> Scan:
        if not 0 <= frame < self.frames:
            raise NoSuchFrameError(
                f"There is no frame {frame}. Ask for one from 0 to {self.frames - 1}, "
                "or leave `frame` out."
            )
        with parsing(self._format):
            decoded = self._file.frame(frame)
        scan = to_scan(decoded)
        scan = replace(scan, notes=scan.notes + self._notes)
        return replace(scan, problems=(CIRCLE_SCAN,)) if decoded.is_circle else scan

    def order(self) -> Sequence[int]:
        """The frames from one side of the volume to the other."""
        with parsing(self._format):
            return self._file.order()

    def raster(self, lateral_um: float) -> Raster | None:
        """None unless the file shows that its frames are parallel lines, and says where."""
        with parsing(self._format):
            return self._file.raster(lateral_um)


def open_recording(data: bytes) -> Recording:
    """Reads the headers only, and never copies `data`. Raises `InputError`."""
    limits.check_bytes(len(data))
    format = identify(data)
    with parsing(format):
        if format in IMAGE_FORMATS:
            return Recording(ImageFile(data, format), format)
        return _open_export(data, format)


def _open_export(data: bytes, format: Format) -> Recording:
    # These import pydicom, which is slow to import.
    from octdr.reading.dicom.series import Series
    from octdr.reading.heidelberg import VolFile, XmlExport

    if format is Format.DICOM:
        return Recording(Series([lambda: io.BytesIO(data)], whole=False), format)
    if format is Format.VOL:
        return Recording(VolFile(data), format)

    members = members_of(data)
    formats = [readable_format(member.lead) for member in members]
    exports = [member for member in members if is_heyex_xml(member.lead)]
    dicoms = [member for member, its in zip(members, formats, strict=True) if its is Format.DICOM]
    if Format.ZIP in formats or Format.VOL in formats or not (exports or dicoms):
        raise UnreadableFileError(
            "A ZIP must hold one series of DICOM files, or one HEYEX XML export. "
            "Unpack any other scan, and send it by itself."
        )
    if (count := len(exports) + bool(dicoms)) > 1:
        raise SeveralScansError.of(count, "exports")
    if exports:
        return Recording(XmlExport(exports[0], members), format)
    limits.check_frames(len(dicoms))  # Before thousands of headers are parsed.
    notes = [IMAGES_LEFT_OUT] if any(its in IMAGE_FORMATS for its in formats) else []
    return Recording(Series([member.open for member in dicoms], whole=True), format, notes)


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
        raise UnreadableFileError(
            f"This {format} file is damaged or cut short. Export it or copy it again."
        ) from None
