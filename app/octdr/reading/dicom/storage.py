"""Finds each frame's bytes inside the PixelData element, without copying them."""

import struct
from collections.abc import Iterator

from pydicom import Dataset, uid

from octdr.errors import UnreadableFileError, VendorFileError
from octdr.reading import limits
from octdr.reading.dicom.codestreams import SIGNATURES
from octdr.reading.signatures import EXPORT_AGAIN

Fragments = list[memoryview]

_PIXEL_DATA = (0x7FE0, 0x0010)
_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_MAX_FRAGMENTS = 64 * limits.MAX_FRAMES


def split_frames(
    element: memoryview, header: Dataset, syntax: uid.UID, declared: int
) -> list[Fragments]:
    order = "<" if syntax.is_little_endian else ">"
    if struct.unpack_from(f"{order}HH", element) != _PIXEL_DATA:
        raise UnreadableFileError(f"This DICOM file has floating-point pixels. {EXPORT_AGAIN}")
    start = 12 if bytes(element[4:6]) in (b"OB", b"OW", b"UN") else 8
    (length,) = struct.unpack_from(f"{order}L", element, start - 4)
    if (length == _UNDEFINED_LENGTH) != syntax.is_encapsulated:
        raise UnreadableFileError(
            f"This DICOM file's pixels are not stored as its transfer syntax says. {EXPORT_AGAIN}"
        )
    if syntax.is_encapsulated:
        return _compressed_frames(element[start:], header, syntax, declared)
    if order == ">" and header.BitsAllocated == 8 and bytes(element[4:6]) == b"OW":
        raise UnreadableFileError(
            "This DICOM file packs 8-bit pixels into big-endian words. Export it little-endian."
        )
    return _native_frames(element[start : start + length], header, declared)


def _native_frames(value: memoryview, header: Dataset, declared: int) -> list[Fragments]:
    subsampled = header.get("PhotometricInterpretation") == "YBR_FULL_422"
    samples = 2 if subsampled else header.get("SamplesPerPixel", 1)
    size = header.Rows * header.Columns * samples * header.BitsAllocated // 8
    padding = len(value) - declared * size
    if not 0 <= padding <= size // header.Rows:  # Any more would mean a wrong shape.
        _check_count(len(value) // size, declared)
        raise UnreadableFileError(
            f"This DICOM file holds more pixels than its header describes. {EXPORT_AGAIN}"
        )
    return [[value[index * size : (index + 1) * size]] for index in range(declared)]


def _compressed_frames(
    value: memoryview, header: Dataset, syntax: uid.UID, declared: int
) -> list[Fragments]:
    """A frame starts where a codestream does. Offset tables are optional, and often wrong."""
    _, *fragments = _items(value)
    frames: list[Fragments] = []
    for fragment in fragments:
        if syntax == uid.RLELossless or bytes(fragment[:12]).startswith(SIGNATURES):
            frames.append([fragment])
        elif frames:
            frames[-1].append(fragment)
        elif syntax in uid.JPEG2000TransferSyntaxes and _is_from_zeiss(header):
            raise VendorFileError(
                f"This is a Zeiss proprietary export, whose images are scrambled. {EXPORT_AGAIN}"
            )
    _check_count(len(frames), declared)
    return frames


def _items(value: memoryview) -> Iterator[memoryview]:
    position = 0
    for _ in range(_MAX_FRAGMENTS):
        tag, length = struct.unpack_from("<4sL", value, position)
        if tag == _END_OF_ITEMS:
            return
        if tag != _ITEM:
            break
        yield value[position + 8 : position + 8 + length]
        position += 8 + length
    raise UnreadableFileError("This DICOM file's frames are damaged. Export it or copy it again.")


def _is_from_zeiss(header: Dataset) -> bool:
    """An anonymiser may have removed the maker's name, but not the junk in the UIDs."""
    uids = (str(header.get(keyword, "")) for keyword in ("SOPClassUID", "SOPInstanceUID"))
    return "zeiss" in str(header.get("Manufacturer")).lower() or any("\0" in u for u in uids)


def _check_count(found: int, declared: int) -> None:
    if found != declared or not found:
        raise UnreadableFileError(
            f"This DICOM file declares {declared} frame(s) but holds {found}: "
            "it is damaged or cut short. Export it or copy it again."
        )
