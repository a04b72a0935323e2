"""One DICOM file. Its pixels stay where they are until a frame is wanted."""

from typing import BinaryIO

import pydicom
from pydicom import Dataset, filereader, uid
from pydicom.tag import Tag

from octdr.errors import NotAScanError, UnreadableFileError, VendorFileError
from octdr.reading import limits
from octdr.reading.dicom.facts import clean_uid
from octdr.reading.dicom.pixels import check_syntax
from octdr.reading.dicom.storage import split_frames
from octdr.reading.packing import Opener, inflate
from octdr.signatures import EXPORT_AGAIN

_META_GROUP, _PIXEL_GROUP = 2, 0x7FE0
_PIXEL_ELEMENTS = (0x0008, 0x0009, 0x0010)
_READABLE = (
    uid.OphthalmicTomographyImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
_PLAIN_NAMES = {
    uid.MediaStorageDirectoryStorage: "a DICOMDIR index",
    uid.OphthalmicPhotography8BitImageStorage: "a fundus photograph or localizer",
    uid.OphthalmicPhotography16BitImageStorage: "a fundus photograph or localizer",
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage: "an en-face image",
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage: "OCT angiography",
    uid.SurfaceSegmentationStorage: "a set of segmented surfaces",
    uid.UID("1.2.840.10008.5.1.4.1.1.66.8"): "a height map segmentation",
    uid.EncapsulatedPDFStorage: "a PDF report",
}


class Instance:
    """A header, and where each frame's bytes lie in the stream that `open` gives."""

    def __init__(self, open: Opener) -> None:
        stream = open()
        # The meta group comes first, so that a large object of another kind is never parsed.
        filereader.read_preamble(stream, force=True)
        meta = filereader.read_dataset(
            stream, False, True, stop_when=lambda tag, vr, length: tag.group != _META_GROUP
        )
        _check_sop_class(_sop_class(meta, "MediaStorageSOPClassUID"))
        syntax = clean_uid(meta, "TransferSyntaxUID")
        if syntax:
            check_syntax(syntax)

        if syntax == uid.DeflatedExplicitVRLittleEndian:
            # pydicom would inflate the whole file at once, however large it grew.
            start = stream.tell()
            self.open: Opener = lambda: inflate(open(), start)
            stream = self.open()
            parsed = filereader.read_dataset(stream, False, True, stop_when=_is_pixels)
        else:
            self.open = open
            stream.seek(0)
            parsed = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        _check_sop_class(_sop_class(parsed, "SOPClassUID"))
        self.header = Dataset(parsed)  # A FileDataset would keep the whole file alive.
        self.syntax = syntax or _native_syntax(parsed)
        _check_pixels(parsed, stream)
        frames = int(parsed.get("NumberOfFrames") or 1)
        limits.check_frames(frames)
        self.stored = split_frames(stream, self.header, self.syntax, frames)


def _is_pixels(tag: pydicom.tag.BaseTag, vr: str | None, length: int) -> bool:
    return tag.group == _PIXEL_GROUP and tag.element in _PIXEL_ELEMENTS


def _check_sop_class(sop_class: uid.UID | None) -> None:
    """A missing or private class passes: scripts write those around ordinary B-scans.

    Modality is no guide: scanners and scripts misuse it.
    """
    if sop_class is None or sop_class.is_private or sop_class in _READABLE:
        return
    if sop_class == uid.RawDataStorage:
        raise VendorFileError(
            f"This is DICOM Raw Data, which only the scanner's software reads. {EXPORT_AGAIN}"
        )
    kind = _PLAIN_NAMES.get(sop_class, "of another kind")
    raise NotAScanError(
        f"This DICOM object is {kind} ({sop_class.name}), not an OCT B-scan. "
        "Send the Ophthalmic Tomography image of the same visit."
    )


def _sop_class(dataset: Dataset, keyword: str) -> uid.UID | None:
    """None if nothing follows it: a UID that was cut short can name another class."""
    is_followed = max(dataset.keys(), default=0) > Tag(keyword)
    return clean_uid(dataset, keyword) if is_followed else None


def _native_syntax(header: Dataset) -> uid.UID:
    """For a file that names none. The two little-endian syntaxes store pixels alike."""
    _, little_endian = header.original_encoding
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian


def _check_pixels(header: Dataset, stream: BinaryIO) -> None:
    position, has_pixels = stream.tell(), bool(stream.read(1))
    stream.seek(position)
    if not has_pixels:
        # An image class cut short lacks its pixels too, and must not be skipped in silence.
        if "Rows" in header or not _is_of_a_private_class(header):
            raise UnreadableFileError(
                "This DICOM file ends before its pixels. Export it or copy it again."
            )
        raise NotAScanError("This DICOM object holds no image. Send the B-scan of the same visit.")
    limits.check_frame(int(header.Columns), int(header.Rows))


def _is_of_a_private_class(header: Dataset) -> bool:
    sop_class = _sop_class(header, "SOPClassUID")
    return sop_class is not None and sop_class.is_private
