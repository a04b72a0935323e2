"""What a caller names or holds, as one file's bytes, so that all take the path of an upload.

A volume that lies in a folder as several files is read as the ZIP of those files.
"""

import io
import zipfile
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps, ImageSequence

from octdr.errors import InputError
from octdr.reading import limits
from octdr.reading.pictures.cleaning import to_eight_bits
from octdr.reading.recording import parsing
from octdr.signatures import Format

ScanLike = str | PathLike[str] | bytes | BinaryIO | Image.Image | ArrayLike


def read_scan(scan: ScanLike) -> bytes:
    """A file as it is, a folder as a ZIP, and an image or an array as a TIFF."""
    if isinstance(scan, str | PathLike):
        path = Path(scan)
        if not path.is_dir():
            return path.read_bytes()
        return pack([file for file in path.rglob("*") if file.is_file()], path)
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
    frame_axes = 3 if array.ndim > 2 and array.shape[-1] in (3, 4) else 2
    if array.dtype.kind not in "buif" or not array.size or not 0 <= array.ndim - frame_axes <= 1:
        raise InputError(
            "Give a path, bytes, an open file, a Pillow image, or an array of numbers as (rows, "
            f"columns), with any frames first and any RGB last; not {array.dtype} of {array.shape}."
        )
    frames = array.reshape(-1, *array.shape[-frame_axes:])
    limits.check_frames(len(frames))
    limits.check_frame(frames.shape[2], frames.shape[1])
    if frame_axes == 3:  # Pillow holds colour in 8 bits only, and grey in few types.
        return [Image.fromarray(to_eight_bits(frame)) for frame in frames]
    dtype = array.dtype if array.dtype in (np.uint8, np.uint16) else np.float32
    return [Image.fromarray(frame.astype(dtype, copy=False)) for frame in frames]


def pack(files: Sequence[Path], folder: Path) -> bytes:
    limits.check_members(len(files))
    limits.check_bytes(sum(file.stat().st_size for file in files))
    return zipped((str(file.relative_to(folder)), file.read_bytes()) for file in files)


def zipped(members: Iterable[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members:
            archive.writestr(name.encode(errors="replace").decode(), data)
    return buffer.getvalue()


def dicom_volumes(files: Sequence[Path]) -> list[list[Path]]:
    """The sets of files that are parts of one series, of one eye and patient.

    A file that cannot be read is in none, so that it gets its own error.
    """
    from octdr.reading.dicom.series import volume_key  # pydicom is slow to import.

    volumes: dict[Hashable, list[Path]] = defaultdict(list)
    for file in files:
        with suppress(InputError), parsing(Format.DICOM), file.open("rb") as stream:
            if key := volume_key(stream):
                volumes[key].append(file)
    return [volume for volume in volumes.values() if len(volume) > 1]


def heyex_export(xml: Path, files: Sequence[Path]) -> list[Path]:
    """The XML file, then those of `files` that it lists."""
    from octdr.reading.heidelberg import listed_images

    names = set()
    with suppress(InputError), parsing(Format.ZIP), xml.open("rb") as stream:
        names = {name.lower() for name in listed_images(stream)}
    return [xml, *(file for file in files if file.name.lower() in names)]
