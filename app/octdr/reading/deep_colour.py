"""Colour PNG and TIFF of 16 bits a sample, of which Pillow keeps only the high 8.

A scan that uses 12 of the bits would be left with 16 greys, and one that uses 8 with none.
"""

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from octdr.errors import UnreadableFileError
from octdr.reading.frames import Samples

BITS = 16
_PNG_DEPTH_OFFSET = 24
_STRIP_ROWS = 256


def is_deep_colour(image: Image.Image, data: bytes) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return BITS in image.tag_v2[TiffImagePlugin.BITSPERSAMPLE]
    return image.format == "PNG" and data[_PNG_DEPTH_OFFSET] == BITS


def decode_deep_colour(image: Image.Image, data: bytes) -> Samples:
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
