"""Volumes that lie in a folder as several files. Each is read as the ZIP of its files would be."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from octdr.errors import InputError
from octdr.reading import limits
from octdr.reading.recording import parsing
from octdr.signatures import Format


def read_scan(source: str | Path | bytes) -> bytes:
    """A file's bytes, or everything in a folder as one ZIP."""
    if isinstance(source, bytes):
        return source
    path = Path(source)
    if not path.is_dir():
        return path.read_bytes()
    return pack([file for file in path.rglob("*") if file.is_file()], path)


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
