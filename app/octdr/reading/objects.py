"""What a Python caller holds, as a file, so that it takes the same path as an upload."""

import io
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps, ImageSequence

from octdr.errors import InputError
from octdr.reading import limits
from octdr.reading.folders import read_scan
from octdr.reading.pictures.tone import to_eight_bits

ScanLike = str | PathLike[str] | bytes | BinaryIO | Image.Image | ArrayLike

_CHANNELS = (3, 4)


def as_file(scan: ScanLike) -> bytes:
    if isinstance(scan, str | PathLike):
        return read_scan(Path(scan))
    if isinstance(scan, bytes | bytearray | memoryview):
        return bytes(scan)
    if isinstance(scan, io.TextIOBase):
        raise InputError('The file is open as text. Open it with mode "rb".')
    if hasattr(scan, "read"):
        return bytes(scan.read())
    first, *rest = _image_pages(scan) if isinstance(scan, Image.Image) else _array_pages(scan)
    tiff = io.BytesIO()
    first.save(tiff, "TIFF", save_all=True, append_images=rest, compression="raw")
    return tiff.getvalue()


def _image_pages(image: Image.Image) -> list[Image.Image]:
    """Every page, since disease may lie on any. The image stays at the page that it was at."""
    page = image.tell()
    pages = ImageSequence.all_frames(image, ImageOps.exif_transpose)
    image.seek(page)
    return pages


def _array_pages(scan: ArrayLike) -> list[Image.Image]:
    array = np.asarray(scan).squeeze()
    frame_axes = 3 if array.ndim > 2 and array.shape[-1] in _CHANNELS else 2
    if array.dtype.kind not in "buif" or not array.size or not 0 <= array.ndim - frame_axes <= 1:
        raise InputError(
            "Give a path, bytes, an open file, a Pillow image, or an array of numbers as (rows, "
            f"columns), with any frames first and any RGB last; not {array.dtype} of {array.shape}."
        )
    frames = array.reshape(-1, *array.shape[-frame_axes:])
    limits.check_frames(len(frames))
    limits.check_frame(frames.shape[2], frames.shape[1])
    return [Image.fromarray(_storable(frame)) for frame in frames]


def _storable(frame: NDArray[Any]) -> NDArray[Any]:
    """Pillow holds colour in 8 bits only, and grey in few types."""
    if frame.ndim == 3:
        return to_eight_bits(frame)
    return frame if frame.dtype in (np.uint8, np.uint16) else frame.astype(np.float32)
