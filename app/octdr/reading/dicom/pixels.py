"""Decodes one frame of a DICOM file, guarding the decoders against what would crash them."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import simplejpeg  # type: ignore[import-untyped]
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from octdr.arrays import Samples
from octdr.errors import UnreadableFileError
from octdr.reading.images import decode_jpeg
from octdr.reading.recording import damaged

_PLUGINS = {
    **dict.fromkeys(uid.UncompressedTransferSyntaxes, ""),
    uid.RLELossless: "pydicom",
    uid.JPEGBaseline8Bit: "pillow",
    **dict.fromkeys((uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), "gdcm"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys((uid.JPEG2000Lossless, uid.JPEG2000), "pylibjpeg"),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), "pylibjpeg"),
}
"""Named, because pydicom's first choice is GDCM, which damaged data can crash."""
JPEG, J2K, JP2 = b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  "
"""How each kind of codestream starts."""
_END = b"\xff\xd9"
_START_OF_FRAME = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)
_START_OF_SCAN = 0xDA
_APPLICATION_DATA = (*range(0xE0, 0xF0), 0xFE)
_DAMAGED = "A compressed frame of this DICOM file is damaged or cut short"
_BLANK_BYTES_PER_PIXEL = 0.02
"""A frame that is truly all zeros compresses to less than this."""
_COLUMN_STEP = 8
_MAX_OVERLAY_EDGES = 0.03
"""The share of pixels at the edge of a white mark. Noise that dips below zero has far more."""


def check_syntax(syntax: uid.UID) -> None:
    if syntax not in _PLUGINS:
        raise UnreadableFileError(
            f"This DICOM file's transfer syntax ({syntax.name}) cannot be read. Export it "
            "uncompressed, or as RLE, JPEG, JPEG Lossless, JPEG-LS or JPEG 2000."
        )


def decode_frame(stored: bytes, header: Dataset, syntax: uid.UID) -> Samples:
    """Grey with high values bright, or RGB."""
    bits = header.BitsAllocated
    if syntax.is_encapsulated and syntax != uid.RLELossless:
        bits = _precision(stored, header)
        words = _decode_codestream(stored, bits, header, syntax)
    else:
        words = _decode(stored, bits, header, syntax)
    samples = _unwrapped(words, bits, header)

    photometric = header.get("PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        return apply_color_lut(samples, header)[..., :3]
    if photometric == "MONOCHROME1":
        used = max(header.BitsStored, int(samples.max()).bit_length())
        return ~samples if samples.dtype.kind == "i" else ~samples & (2**used - 1)
    return samples


def _precision(stream: bytes, header: Dataset) -> int:
    """The codestream's bits a sample, once its shape is known to be the declared one.

    Decoders allocate what a codestream asks for, whatever the DICOM header says.
    """
    if _END not in stream[-16:]:  # Padding may follow it.
        raise damaged(_DAMAGED)
    if stream.startswith(JPEG):
        (frame,) = (part for marker, part in _segments(stream) if marker in _START_OF_FRAME)
        bits, *shape = struct.unpack_from(">BHHB", frame, 4)
    else:
        size = struct.unpack_from(">4L16xHB", stream, stream.index(J2K) + 8)
        right, bottom, left, top, samples, depth = size
        bits, shape = (depth & 0x7F) + 1, [bottom - top, right - left, samples]
    declared = [header.Rows, header.Columns, header.SamplesPerPixel]
    if shape != declared or not 2 <= bits <= header.BitsAllocated:
        raise damaged("A frame of this DICOM file is not the size that its header declares")
    return int(bits)


def _segments(jpeg: bytes) -> Iterator[tuple[int, memoryview]]:
    """Each marker with its bytes. The first scan takes all that is left."""
    view, position = memoryview(jpeg), 2
    while True:
        lead, marker, length = struct.unpack_from(">BBH", jpeg, position)
        if lead != 0xFF or length < 2:
            raise damaged(_DAMAGED)
        if marker == _START_OF_SCAN:
            yield marker, view[position:]
            return
        yield marker, view[position : position + 2 + length]
        position += 2 + length


def _decode_codestream(stream: bytes, bits: int, header: Dataset, syntax: uid.UID) -> Samples:
    # Only the DICOM header can say that a JPEG's three planes are RGB and not YCbCr.
    is_plain_jpeg = syntax in uid.JPEGTransferSyntaxes and bits == 8
    if is_plain_jpeg and header.PhotometricInterpretation != "RGB":
        return decode_jpeg(stream)
    decode = _decode_with_gdcm if _PLUGINS[syntax] == "gdcm" else _decode
    words = decode(stream, bits, header, syntax)
    if not words.any() and len(stream) > 1024 + _BLANK_BYTES_PER_PIXEL * words.size:
        raise damaged("A frame of this DICOM file decodes to nothing")
    return words


def _decode_with_gdcm(stream: bytes, bits: int, header: Dataset, syntax: uid.UID) -> Samples:
    """Always as JPEG Lossless: pydicom keeps 12-bit lossy JPEG from GDCM, which reads it well."""
    # GDCM aborts the process on an unexpected JFIF segment, a malformed header or these depths.
    kept = (part for marker, part in _segments(stream) if marker not in _APPLICATION_DATA)
    stream = stream[:2] + b"".join(kept)
    simplejpeg.decode_jpeg_header(stream, strict=True)
    if header.BitsAllocated > 16 or (bits < 8 and header.SamplesPerPixel > 1):
        raise damaged("This DICOM file's bit depth is damaged")
    if (syntax, bits, header.SamplesPerPixel) != (uid.JPEGExtended12Bit, 12, 1):
        return _decode(stream, bits, header, uid.JPEGLossless)
    # Told of 16-bit words, GDCM tries the wrong codec first, and prints that codec's error.
    options: dict[str, Any] = _options(bits, header) | {"bits_allocated": bits}
    frames = get_decoder(uid.JPEGLossless).iter_buffer(
        encapsulate([stream]), validate=False, decoding_plugin="gdcm", **options
    )
    buffer, _ = next(frames)
    return np.frombuffer(buffer, np.uint16).reshape(header.Rows, header.Columns)


def _decode(stored: bytes, bits: int, header: Dataset, syntax: uid.UID) -> Samples:
    value = encapsulate([stored]) if syntax.is_encapsulated else stored
    options = _options(bits, header)
    words, _ = get_decoder(syntax).as_array(value, decoding_plugin=_PLUGINS[syntax], **options)
    return np.asarray(words)


def _options(bits: int, header: Dataset) -> dict[str, Any]:
    """For one frame of unsigned words, with every bit kept for `_unwrapped` to judge."""
    return {
        "samples_per_pixel": 1,
        "photometric_interpretation": "MONOCHROME2",
        "planar_configuration": 0,
        **as_pixel_options(header),
        "pixel_representation": 0,
        "bits_stored": bits,
        "number_of_frames": 1,
        "pixel_keyword": "PixelData",
        "extended_offsets": None,
    }


def _unwrapped(words: Samples, bits: int, header: Dataset) -> Samples:
    """The smoothest reading of unsigned words of `bits`: as declared, whole, or with another sign.

    A script that keeps a template's BitsStored or PixelRepresentation makes the brightest layers
    wrap round to black, or the darkest to white, and a healthy retina then looks diseased.
    Wrapping adds jumps. So do true negative values or junk in the unused bits, when read whole.
    """
    signed = bool(header.get("PixelRepresentation"))
    stored = min(header.get("BitsStored") or bits, bits)
    readings = [(stored, signed), (bits, signed), (bits, False)]
    sample = words[:, ::_COLUMN_STEP]
    if not signed:
        readings += [(depth, True) for depth in (stored, bits) if _may_be_signed(sample, depth)]
    if len(set(readings)) == 1:
        return _low_bits(words, stored, signed)
    smoothest = min(readings, key=lambda reading: _roughness(_low_bits(sample, *reading)))
    return _low_bits(words, *smoothest)


def _may_be_signed(words: Samples, bits: int) -> bool:
    """White marks on a dark scan are also smoother when read as just below zero.

    They have one level and few edges. In bytes, JPEG blurs that level, so bytes stay unsigned.
    """
    if bits <= 8:
        return False
    samples = _low_bits(words, bits, signed=True)
    negative = samples < 0
    if not negative.any():
        return False
    return bool(np.ptp(samples[negative]) or np.diff(negative, axis=0).mean() > _MAX_OVERLAY_EDGES)


def _low_bits(words: Samples, bits: int, signed: bool) -> Samples:
    unused = 8 * words.itemsize - bits
    high: Samples = (words << unused).view(f"{'i' if signed else 'u'}{words.itemsize}")
    return high >> unused


def _roughness(samples: Samples) -> float:
    return float(np.abs(np.diff(samples.astype(float), axis=0)).sum())
