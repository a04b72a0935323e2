"""PNG, JPEG, TIFF and BMP files."""

import io
from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np
import simplejpeg  # type: ignore[import-untyped]
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from octdr.arrays import Samples
from octdr.errors import UnreadableFileError
from octdr.reading import limits
from octdr.reading.recording import Frame, Recording
from octdr.signatures import Format

# Not Image.open: its own size check would refuse a huge image without naming our limit.
_PARSERS: dict[Format, Callable[[io.BytesIO], Image.Image]] = {
    Format.PNG: PngImagePlugin.PngImageFile,
    Format.JPEG: JpegImagePlugin.JpegImageFile,
    Format.TIFF: TiffImagePlugin.TiffImageFile,
    Format.BMP: BmpImagePlugin.BmpImageFile,
}
_PLAIN_MODES = ("L", "RGB", "I", "F", "I;16", "I;16B", "I;16L")
_PNG_DEPTH_OFFSET = 24
_STRIP_ROWS = 256
_TRANSPOSED, _UPSIDE_DOWN, _MIRRORED = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)
"""EXIF orientations. Undoing these three, in this order, sets each upright."""


class ImageFile(Recording):
    def __init__(self, data: bytes, format: Format) -> None:
        self._data, self._image = data, _PARSERS[format](io.BytesIO(data))
        limits.check_frame(*self._image.size)
        if format is Format.PNG:
            # Decoding alone skips the checksums.
            PngImagePlugin.PngImageFile(io.BytesIO(data)).verify()
            if getattr(self._image, "is_animated", False):
                raise UnreadableFileError(
                    "This PNG is an animation. Send the foveal B-scan alone, or the volume as "
                    "DICOM or TIFF."
                )
        super().__init__(format, _count_pages(self._image) if format is Format.TIFF else 1)

    def decode(self, index: int) -> Frame:
        self._image.seek(index)
        limits.check_frame(*self._image.size)
        if self.format is Format.JPEG and self._image.mode != "CMYK":
            samples = decode_jpeg(self._data)
        elif _is_deep_colour(self._image, self._data):
            samples = _decode_deep_colour(self._image, self._data)
        else:
            samples = _flatten(self._image)
        # Pillow has turned a TIFF page by now, and has dropped its orientation.
        orientation = self._image.getexif().get(ExifTags.Base.Orientation, 1)
        samples = samples.swapaxes(0, 1) if orientation in _TRANSPOSED else samples
        down, across = (-1 if orientation in each else 1 for each in (_UPSIDE_DOWN, _MIRRORED))
        return Frame(samples[::down, ::across])


def _count_pages(image: Image.Image) -> int:
    """Unlike `n_frames`, this stops at the limit."""
    pages = 1
    with suppress(EOFError):
        while True:
            image.seek(pages)
            pages += 1
            limits.check_frames(pages)
    return pages


def _flatten(image: Image.Image) -> Samples:
    """Grey or RGB, with anything transparent shown on black."""
    if image.mode in _PLAIN_MODES:
        return np.asarray(image)
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    premultiplied = np.asarray(image.convert("RGBA").convert("RGBa"))
    return cv2.cvtColor(premultiplied, cv2.COLOR_RGBA2RGB)


def _is_deep_colour(image: Image.Image, data: bytes) -> bool:
    """Pillow keeps only the high 8 of such samples' 16 bits: a 12-bit scan would have 16 greys."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return 16 in image.tag_v2[TiffImagePlugin.BITSPERSAMPLE]
    return image.format == "PNG" and data[_PNG_DEPTH_OFFSET] == 16


def _decode_deep_colour(image: Image.Image, data: bytes) -> Samples:
    """The page that `image` is at, in RGB, with anything transparent shown on black."""
    image.load()  # This turns a TIFF upright, which may swap its sides.
    page = image.tell()
    _, (decoded,) = cv2.imdecodemulti(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED, range=(page, page + 1)
    )
    rgb: Samples = decoded[..., 2::-1]
    for top in range(0, image.height, _STRIP_ROWS):  # Whole, each step would copy the image.
        strip = rgb[top : top + _STRIP_ROWS]
        high_bytes = np.asarray(image.crop((0, top, image.width, top + len(strip))))
        # OpenCV scrambles some layouts of TIFF, and says nothing.
        if not np.array_equal(strip >> 8, high_bytes[..., :3]):
            raise UnreadableFileError(
                "This layout of 16-bit colour cannot be read. Export the B-scan in grey."
            )
        if image.mode == "RGBA":
            strip[:] = np.rint(strip * (high_bytes[..., 3:] / np.float32(255)))
    return rgb


def decode_jpeg(stream: bytes) -> Samples:
    """Raises on damaged data, where Pillow and OpenCV return a partly scrambled picture."""
    is_grey = simplejpeg.decode_jpeg_header(stream, strict=True)[2] == "Gray"
    samples: Samples = simplejpeg.decode_jpeg(stream, "GRAY" if is_grey else "RGB", strict=True)
    return samples[..., 0] if is_grey else samples
