"""Decodes one stored frame."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from octdr.errors import UnreadableFileError
from octdr.reading.dicom.codestreams import layout_of, without_application_data
from octdr.reading.dicom.storage import Fragments
from octdr.reading.dicom.wrapping import unwrapped
from octdr.reading.frames import Samples
from octdr.reading.jpeg import colour_space, decode_jpeg

_PLUGINS = {
    uid.ImplicitVRLittleEndian: "",
    uid.ExplicitVRLittleEndian: "",
    uid.ExplicitVRBigEndian: "",
    uid.RLELossless: "pydicom",
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "gdcm",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.JPEG2000Lossless: "pylibjpeg",
    uid.JPEG2000: "pylibjpeg",
    uid.HTJ2KLossless: "pylibjpeg",
    uid.HTJ2KLosslessRPCL: "pylibjpeg",
    uid.HTJ2K: "pylibjpeg",
}
"""Named, because pydicom's first choice is GDCM, which damaged data can crash."""
_BLANK_BYTES_PER_PIXEL = 0.02
"""A frame that is truly all zeros compresses to less than this."""


def check_syntax(syntax: uid.UID) -> None:
    if syntax not in _PLUGINS:
        raise UnreadableFileError(
            f"This DICOM file's transfer syntax ({syntax.name}) cannot be read. Export it "
            "uncompressed, or as RLE, JPEG, JPEG Lossless, JPEG-LS or JPEG 2000."
        )


def decode_frame(fragments: Fragments, header: Dataset, syntax: uid.UID) -> Samples:
    """Grey with high values bright, or RGB."""
    if not syntax.is_encapsulated:
        stored = bytes(fragments[0])
        samples = unwrapped(_decode(stored, header, syntax), stored, syntax.is_little_endian)
    elif syntax == uid.RLELossless:
        samples = _decode(encapsulate([bytes(fragments[0])]), header, syntax)
    else:
        samples = _decode_codestream(b"".join(fragments), header, syntax)

    photometric = header.get("PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        return apply_color_lut(samples, header)[..., :3]
    if photometric == "MONOCHROME1":
        bits = max(header.BitsStored, int(samples.max()).bit_length())
        return ~samples if samples.dtype.kind == "i" else ~samples & (2**bits - 1)
    return samples


def _decode_codestream(stream: bytes, header: Dataset, syntax: uid.UID) -> Samples:
    layout = layout_of(stream)
    declared = (header.Rows, header.Columns, header.SamplesPerPixel)
    if (layout.rows, layout.columns, layout.samples) != declared or not (
        2 <= layout.bits <= header.BitsAllocated
    ):
        raise UnreadableFileError(
            "A compressed frame of this DICOM file is not the size that its header declares. "
            "Export it again."
        )
    # Only the DICOM header can say that a JPEG's three planes are RGB and not YCbCr.
    self_describing = header.PhotometricInterpretation != "RGB" and not header.PixelRepresentation
    if syntax in uid.JPEGTransferSyntaxes and layout.bits == 8 and self_describing:
        return decode_jpeg(stream)
    if _PLUGINS[syntax] == "gdcm":
        stream = without_application_data(stream)
        colour_space(stream)  # For its check: libjpeg-turbo raises where GDCM would abort.
        # pydicom keeps 12-bit lossy JPEG from GDCM, which goes by the stream and reads it well.
        syntax = uid.JPEGLossless
    samples = _decode(encapsulate([stream]), header, syntax)
    if not samples.any() and len(stream) > 1024 + _BLANK_BYTES_PER_PIXEL * samples.size:
        raise UnreadableFileError("A frame of this DICOM file decodes to nothing. Export it again.")
    return samples


def _decode(value: bytes, header: Dataset, syntax: uid.UID) -> Samples:
    options = {
        "samples_per_pixel": 1,
        "photometric_interpretation": "MONOCHROME2",
        "pixel_representation": 0,
        "planar_configuration": 0,
        "bits_stored": header.BitsAllocated,
        **as_pixel_options(header),
        "number_of_frames": 1,
        "pixel_keyword": "PixelData",
        "extended_offsets": None,
    }
    samples, _ = get_decoder(syntax).as_array(value, decoding_plugin=_PLUGINS[syntax], **options)
    return np.asarray(samples)
