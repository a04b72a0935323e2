"""PNG, JPEG, TIFF and BMP files."""

import io
from collections.abc import Callable, Sequence
from contextlib import suppress

import cv2
import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from octdr.errors import UnreadableFileError
from octdr.reading import limits
from octdr.reading.deep_colour import decode_deep_colour, is_deep_colour
from octdr.reading.frames import Frame, Samples
from octdr.reading.jpeg import decode_jpeg
from octdr.reading.signatures import Format
from octdr.result import ScanInfo

# Not Image.open: its own size check would refuse a huge image without naming our limit.
_PARSERS: dict[Format, Callable[[io.BytesIO], Image.Image]] = {
    Format.PNG: PngImagePlugin.PngImageFile,
    Format.JPEG: JpegImagePlugin.JpegImageFile,
    Format.TIFF: TiffImagePlugin.TiffImageFile,
    Format.BMP: BmpImagePlugin.BmpImageFile,
}
_PLAIN_MODES = ("L", "RGB", "I", "F", "I;16", "I;16B", "I;16L")
_UPRIGHT = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}
"""For each EXIF orientation: whether to mirror, then the quarter turns anticlockwise."""


class ImageFile:
    def __init__(self, data: bytes, format: Format) -> None:
        self._data, self._format = data, format
        self._image = _PARSERS[format](io.BytesIO(data))
        limits.check_frame(*self._image.size)
        if format is Format.PNG:
            # Decoding alone skips the checksums.
            PngImagePlugin.PngImageFile(io.BytesIO(data)).verify()
            if getattr(self._image, "is_animated", False):
                raise UnreadableFileError(
                    "This PNG is an animation. Send the foveal B-scan alone, or the volume as "
                    "DICOM or TIFF."
                )
        self.frames = _count_pages(self._image) if format is Format.TIFF else 1

    def frame(self, index: int) -> Frame:
        self._image.seek(index)
        limits.check_frame(*self._image.size)
        if self._format is Format.JPEG and self._image.mode != "CMYK":
            samples = decode_jpeg(self._data)
        elif is_deep_colour(self._image, self._data):
            samples = decode_deep_colour(self._image, self._data)
        else:
            samples = _flatten(self._image)
        # Pillow has turned a TIFF page by now, and has dropped its orientation.
        mirror, turns = _UPRIGHT.get(
            self._image.getexif().get(ExifTags.Base.Orientation, 1), (0, 0)
        )
        samples = np.rot90(samples[:, ::-1] if mirror else samples, turns)
        height, width = samples.shape[:2]
        return Frame(samples, ScanInfo(width=width, height=height, frames=self.frames, frame=index))

    def order(self) -> Sequence[int]:
        return range(self.frames)

    def raster(self, lateral_um: float) -> None:
        """No image format says where its pages lie on the retina."""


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
