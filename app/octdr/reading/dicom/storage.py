"""Where each frame's bytes lie inside PixelData, and what a compressed frame says of itself."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from pydicom import Dataset, uid

from octdr.errors import UnreadableFileError, VendorFileError
from octdr.reading import limits
from octdr.signatures import EXPORT_AGAIN

Fragments = list[tuple[int, int]]
"""The offset and length of each piece of one frame."""

_PIXEL_DATA = (0x7FE0, 0x0010)
_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_MAX_FRAGMENTS = 64 * limits.MAX_FRAMES
_JPEG, _J2K, _JP2 = b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  "
_END = b"\xff\xd9"
_START_OF_FRAME = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)
_START_OF_SCAN = 0xDA
_APPLICATION_DATA = (*range(0xE0, 0xF0), 0xFE)


def split_frames(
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


def read_frame(stream: BinaryIO, fragments: Fragments) -> bytes:
    pieces = []
    for offset, length in fragments:
        stream.seek(offset)
        pieces.append(stream.read(length))
    return b"".join(pieces)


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
        if syntax == uid.RLELossless or lead.startswith((_JPEG, _J2K, _JP2)):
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
        yield (offset, length), stream.read(min(length, len(_JP2)))
        stream.seek(offset + length)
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


@dataclass(frozen=True)
class Layout:
    rows: int
    columns: int
    samples: int
    bits: int


def layout_of(stream: bytes) -> Layout:
    """Decoders allocate what a codestream's own header asks for, whatever the DICOM header says,
    and GDCM aborts the process on a malformed one. So it is read first.
    """
    if _END not in stream[-16:]:  # Padding may follow it.
        raise _damaged()
    if not stream.startswith(_JPEG):
        width, height, left, top, samples, depth = struct.unpack_from(
            ">4L16xHB", stream, stream.index(_J2K) + 8
        )
        return Layout(height - top, width - left, samples, (depth & 0x7F) + 1)
    (frame,) = (part for marker, part in _segments(stream) if marker in _START_OF_FRAME)
    bits, rows, columns, samples = struct.unpack_from(">BHHB", frame, 4)
    return Layout(rows, columns, samples, bits)


def without_application_data(jpeg: bytes) -> bytes:
    """GDCM also aborts on a JFIF segment that it does not expect, and needs none."""
    kept = (part for marker, part in _segments(jpeg) if marker not in _APPLICATION_DATA)
    return jpeg[:2] + b"".join(kept)


def _segments(jpeg: bytes) -> Iterator[tuple[int, memoryview]]:
    """Each marker with its bytes. The first scan takes all that is left."""
    view, position = memoryview(jpeg), 2
    while True:
        lead, marker, length = struct.unpack_from(">BBH", jpeg, position)
        if lead != 0xFF or length < 2:
            raise _damaged()
        if marker == _START_OF_SCAN:
            yield marker, view[position:]
            return
        yield marker, view[position : position + 2 + length]
        position += 2 + length


def _damaged() -> UnreadableFileError:
    return UnreadableFileError(
        "A compressed frame of this DICOM file is damaged or cut short. Export it or copy it again."
    )
