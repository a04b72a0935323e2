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


def is_deep_colour(image: Image.Image, data: bytes) -> bool:
    if image.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return BITS in image.tag_v2[TiffImagePlugin.BITSPERSAMPLE]
    return image.format == "PNG" and data[_PNG_DEPTH_OFFSET] == BITS


def decode_deep_colour(image: Image.Image, data: bytes) -> Samples:
    """The page that `image` is at, in RGB, with anything transparent shown on black."""
    high_bytes, page = np.asarray(image), image.tell()
    _, (bgr,) = cv2.imdecodemulti(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED, range=(page, page + 1)
    )
    rgb: Samples = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    # OpenCV scrambles some layouts of TIFF, and says nothing.
    if not np.array_equal(rgb >> 8, high_bytes[..., :3]):
        raise UnreadableFileError(
            "This layout of 16-bit colour cannot be read. Export the B-scan in grey."
        )
    return rgb * (high_bytes[..., 3:] / np.float32(255)) if image.mode == "RGBA" else rgb
