"""One DICOM file: its header, and where each frame's bytes lie. They are read only when wanted."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO

import pydicom
from pydicom import Dataset, filereader, uid
from pydicom.tag import BaseTag, Tag

from octdr.errors import NotAScanError, UnreadableFileError, VendorFileError
from octdr.reading import limits
from octdr.reading.dicom.facts import FrameTags, clean_uid
from octdr.reading.dicom.pixels import J2K, JP2, JPEG, check_syntax
from octdr.reading.packing import Opener, inflate
from octdr.reading.recording import damaged
from octdr.signatures import EXPORT_AGAIN

Fragments = list[tuple[int, int]]
"""The offset and length of each piece of one frame."""

_META_GROUP = 2
_PIXEL_DATA = 0x7FE0, 0x0010
_ANY_PIXEL_DATA = Tag("FloatPixelData"), Tag("DoubleFloatPixelData"), Tag("PixelData")
_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_MAX_FRAGMENTS = 64 * limits.MAX_FRAMES
_SEND_THE_SCAN = "Send the Ophthalmic Tomography image of the same visit."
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
        sop_class = _sop_class(parsed, "SOPClassUID")
        _check_sop_class(sop_class)
        self.header = Dataset(parsed)  # A FileDataset would keep the whole file alive.
        # Where no syntax is named only the byte order matters, not whether the VRs are explicit.
        _, is_little = parsed.original_encoding
        native = uid.ExplicitVRLittleEndian if is_little else uid.ExplicitVRBigEndian
        self.syntax = syntax or native

        if not stream.read(1):
            # An image that was cut short lacks its pixels too, and must not be skipped in silence.
            if "Rows" in parsed or not (sop_class and sop_class.is_private):
                raise damaged("This DICOM file ends before its pixels")
            raise NotAScanError(f"This DICOM object holds no image. {_SEND_THE_SCAN}")
        stream.seek(-1, io.SEEK_CUR)
        limits.check_frame(int(parsed.Columns), int(parsed.Rows))
        frames = int(parsed.get("NumberOfFrames") or 1)
        limits.check_frames(frames)
        self.stored = _split_frames(stream, self.header, self.syntax, frames)
        self.tags = [FrameTags(self.header, index) for index in range(frames)]


def _is_pixels(tag: BaseTag, vr: str | None, length: int) -> bool:
    return tag in _ANY_PIXEL_DATA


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
        f"This DICOM object is {kind} ({sop_class.name}), not an OCT B-scan. {_SEND_THE_SCAN}"
    )


def _sop_class(dataset: Dataset, keyword: str) -> uid.UID | None:
    """None if nothing follows it: a UID that was cut short can name another class."""
    is_followed = max(dataset.keys(), default=0) > Tag(keyword)
    return clean_uid(dataset, keyword) if is_followed else None


def _split_frames(
    stream: BinaryIO, header: Dataset, syntax: uid.UID, declared: int
) -> list[Fragments]:
    """`stream` is at the PixelData element. No pixels are kept."""
    offset, element = stream.tell(), stream.read(12)
    order = "<" if syntax.is_little_endian else ">"
    if struct.unpack_from(f"{order}HH", element) != _PIXEL_DATA:
        raise UnreadableFileError(f"This DICOM file has floating-point pixels. {EXPORT_AGAIN}")
    start = 12 if element[4:6] in (b"OB", b"OW", b"UN") else 8
    (length,) = struct.unpack_from(f"{order}L", element, start - 4)
    if (length == _UNDEFINED_LENGTH) != syntax.is_encapsulated:
        raise UnreadableFileError(
            f"This DICOM file's pixels are not stored as its transfer syntax says. {EXPORT_AGAIN}"
        )
    stream.seek(offset + start)
    if syntax.is_encapsulated:
        return _compressed_frames(stream, header, syntax, declared)
    if order == ">" and header.BitsAllocated == 8 and element[4:6] == b"OW":
        raise UnreadableFileError(
            "This DICOM file packs 8-bit pixels into big-endian words. Export it little-endian."
        )
    return _native_frames(stream, length, header, declared)


def _native_frames(
    stream: BinaryIO, length: int, header: Dataset, declared: int
) -> list[Fragments]:
    subsampled = header.get("PhotometricInterpretation") == "YBR_FULL_422"
    samples = 2 if subsampled else header.get("SamplesPerPixel", 1)
    size = header.Rows * header.Columns * samples * header.BitsAllocated // 8
    limits.check_bytes(declared * size)  # Finding the end of a deflated file inflates it.
    start = stream.tell()
    held = min(length, stream.seek(0, io.SEEK_END) - start)
    padding = held - declared * size
    if not 0 <= padding <= size // header.Rows:  # Any more would mean a wrong shape.
        _check_count(held // size, declared)
        raise UnreadableFileError(
            f"This DICOM file holds more pixels than its header describes. {EXPORT_AGAIN}"
        )
    return [[(start + index * size, size)] for index in range(declared)]


def _compressed_frames(
    stream: BinaryIO, header: Dataset, syntax: uid.UID, declared: int
) -> list[Fragments]:
    """A frame starts where a codestream does. Offset tables are optional, and often wrong."""
    _, *fragments = _items(stream)
    frames: list[Fragments] = []
    for fragment, lead in fragments:
        if syntax == uid.RLELossless or lead.startswith((JPEG, J2K, JP2)):
            frames.append([fragment])
        elif frames:
            frames[-1].append(fragment)
        elif syntax in uid.JPEG2000TransferSyntaxes and _is_from_zeiss(header):
            raise VendorFileError(
                f"This is a Zeiss proprietary export, whose images are scrambled. {EXPORT_AGAIN}"
            )
    _check_count(len(frames), declared)
    return frames


def _items(stream: BinaryIO) -> Iterator[tuple[tuple[int, int], bytes]]:
    """Each fragment's offset and length, with its first bytes."""
    for _ in range(_MAX_FRAGMENTS):
        tag, length = struct.unpack("<4sL", stream.read(8))
        if tag == _END_OF_ITEMS:
            return
        if tag != _ITEM:
            break
        offset = stream.tell()
        yield (offset, length), stream.read(min(length, len(JP2)))
        stream.seek(offset + length)
    raise damaged("This DICOM file's frames are damaged")


def _is_from_zeiss(header: Dataset) -> bool:
    """An anonymiser may have removed the maker's name, but not the junk in the UIDs."""
    uids = (str(header.get(keyword, "")) for keyword in ("SOPClassUID", "SOPInstanceUID"))
    return "zeiss" in str(header.get("Manufacturer")).lower() or any("\0" in u for u in uids)


def _check_count(found: int, declared: int) -> None:
    if found != declared or not found:
        raise damaged(f"This DICOM file declares {declared} frame(s) but holds {found}")
