"""Tells a file's format from its first bytes, and names the ones that cannot be read."""

from enum import StrEnum

from octdr.errors import UnreadableFileError, VendorFileError

DICOM_PREAMBLE_BYTES = 128
LEAD_BYTES = 1024
"""Enough of a file to tell its format."""
SEND_INSTEAD = "Send the B-scan as DICOM, PNG, JPEG, TIFF, BMP or .vol."
EXPORT_AGAIN = (
    "Export the scan from the scanner's software as standard DICOM (Ophthalmic Tomography), "
    "or its foveal B-scan as a grey PNG."
)


class Format(StrEnum):
    DICOM = "DICOM"
    PNG = "PNG"
    JPEG = "JPEG"
    TIFF = "TIFF"
    BMP = "BMP"
    VOL = ".vol"
    ZIP = "ZIP"


IMAGE_FORMATS = frozenset({Format.PNG, Format.JPEG, Format.TIFF, Format.BMP})
_READABLE = {
    Format.PNG: (b"\x89PNG",),
    Format.JPEG: (b"\xff\xd8\xff",),
    Format.TIFF: (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    Format.BMP: (b"BM",),
    Format.VOL: (b"HSF-OCT",),
    Format.ZIP: (b"PK\x03\x04", b"PK\x05\x06"),
    # Without a preamble, a file starts with an element of the meta group or of group 8.
    Format.DICOM: (b"\x02\0\0\0", b"\x02\0\x01\0", b"\x08\0"),
}
_VENDOR = {
    b"CMDb": "a Heidelberg .e2e file",
    b"FOCT": "a Topcon .fda or .fds file",
}
_OTHER = {
    (0, b"%PDF"): "a PDF document",
    (0, b"\x1f\x8b"): "a gzip archive",
    (0, b"GIF8"): "a GIF image",
    (8, b"WEBP"): "a WebP image",
    (4, b"jP  "): "a JPEG 2000 image",
    (4, b"ftyp"): "a HEIC or AVIF image, or a video",
    (8, b"AVI "): "an AVI video",
}


def readable_format(data: bytes) -> Format | None:
    # DICOM comes first because its preamble may hold a TIFF header.
    if data.startswith(b"DICM", DICOM_PREAMBLE_BYTES):
        return Format.DICOM
    return next((format for format, marks in _READABLE.items() if data.startswith(marks)), None)


def is_heyex_xml(data: bytes) -> bool:
    return b"<HEDX" in data[:LEAD_BYTES]


def is_hidden(name: str) -> bool:
    """As the files and folders are that macOS adds to an export."""
    return name == "__MACOSX" or (name.startswith(".") and name != "..")


def identify(data: bytes) -> Format:
    if format := readable_format(data):
        return format
    if is_heyex_xml(data):
        raise UnreadableFileError(
            "This is the XML file of a HEYEX export, without its images. "
            "Send the whole folder as a ZIP."
        )
    for signature, name in _VENDOR.items():
        if data.startswith(signature):
            raise VendorFileError(f"This is {name}, a closed format. {EXPORT_AGAIN}")
    names = (name for (offset, mark), name in _OTHER.items() if data.startswith(mark, offset))
    kind = next(names, "not an image" if data else "empty")
    raise UnreadableFileError(f"This file is {kind}. {SEND_INSTEAD}")
