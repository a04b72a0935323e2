"""The header inside a compressed frame.

Decoders allocate what this header asks for, whatever the DICOM header says, and GDCM aborts the
process on a malformed one. So it is checked first.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from octdr.errors import UnreadableFileError

_JPEG, _J2K, _JP2 = b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  "
SIGNATURES = (_JPEG, _J2K, _JP2)
_END = b"\xff\xd9"
_START_OF_FRAME = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)
_START_OF_SCAN = 0xDA
_APPLICATION_DATA = (*range(0xE0, 0xF0), 0xFE)


@dataclass(frozen=True)
class Layout:
    rows: int
    columns: int
    samples: int
    bits: int


def layout_of(stream: bytes) -> Layout:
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
