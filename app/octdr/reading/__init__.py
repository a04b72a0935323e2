"""From a file's bytes to B-scans. The DICOM readers are imported late, since pydicom is slow to."""

import io

from octdr.errors import SeveralScansError, UnreadableFileError
from octdr.reading import limits
from octdr.reading.images import ImageFile
from octdr.reading.packing import ZipMember, members_of
from octdr.reading.recording import IMAGES_LEFT_OUT, Recording, parsing
from octdr.signatures import IMAGE_FORMATS, Format, identify, is_heyex_xml, readable_format

__all__ = ["Recording", "open_recording"]


def open_recording(data: bytes) -> Recording:
    """Reads the headers only, and never copies `data`. Raises `InputError`."""
    limits.check_bytes(len(data))
    format = identify(data)
    with parsing(format):
        if format in IMAGE_FORMATS:
            return ImageFile(data, format)
        from octdr.reading.dicom.series import Series
        from octdr.reading.heidelberg import VolFile

        if format is Format.DICOM:
            return Series([lambda: io.BytesIO(data)], format)
        return VolFile(data) if format is Format.VOL else _open_zip(members_of(data))


def _open_zip(members: list[ZipMember]) -> Recording:
    from octdr.reading.dicom.series import Series
    from octdr.reading.heidelberg import XmlExport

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
        return XmlExport(exports[0], members)
    limits.check_frames(len(dicoms))  # Before thousands of headers are parsed.
    notes = (IMAGES_LEFT_OUT,) if IMAGE_FORMATS.intersection(formats) else ()
    return Series([member.open for member in dicoms], Format.ZIP, notes)
