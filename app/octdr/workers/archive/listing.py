"""Finds the files that a run covers."""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from octdr.errors import NotAScanError, UnreadableFileError
from octdr.signatures import LEAD_BYTES, Format, is_heyex_xml, is_hidden, readable_format

PAPERWORK = (
    *(".csv", ".tsv", ".txt", ".md", ".log", ".ini", ".json", ".jsonl", ".xml", ".htm", ".html"),
    *(".xls", ".xlsx", "thumbs.db"),
)
"""What exports keep beside their scans. A PDF or a ZIP file may hold a scan, so neither is here."""
MAX_HASHED_BYTES = 2**32
"""Well past the largest file that the reader takes."""

Found = tuple[Path, tuple[Path, ...]]
"""A path, and its parts if it stands for a volume of several files."""


@dataclass(frozen=True)
class Item:
    path: Path
    """As the user would write it."""
    name: Path
    """Relative to the folder that holds all of the run's paths, and so unique within the run."""
    named: bool
    """Given on the command line, not found in a folder."""
    parts: tuple[Path, ...] = ()
    """The files of a volume that is exported as several."""

    @property
    def source(self) -> Path | tuple[Path, ...]:
        return tuple(part.absolute() for part in self.parts) or self.path.absolute()

    @cached_property
    def sha256(self) -> str | None:
        """Of its content. None if it is not a file that can be read."""
        if not self.parts:
            return _sha256(self.path)
        listing = [(part.name, _sha256(part)) for part in self.parts]
        readable = all(digest for _, digest in listing)
        return hashlib.sha256(ascii(listing).encode()).hexdigest() if readable else None

    def may_skip(self, error_code: str) -> bool:
        """Only once the reader has refused it, so that a scan under any name is diagnosed."""
        by_name = not self.parts and self.path.name.lower().endswith(PAPERWORK)
        paperwork = by_name and error_code == UnreadableFileError.code
        return not self.named and (paperwork or error_code == NotAScanError.code)


def list_items(paths: Sequence[Path], ignore: Collection[Path] = ()) -> list[Item]:
    """Each file once, less hidden ones and those in `ignore`, which are the run's own output."""
    ignored = {location(path) for path in ignore}
    root = os.path.commonpath([location(p) if p.is_dir() else location(p).parent for p in paths])
    items: dict[Path, Item] = {}
    for path in paths:
        named = not path.is_dir()
        for file, parts in [(path, ())] if named else _walk(path, ignored):
            name = location(file).relative_to(root)
            name = name if name.name else Path(location(file).name)  # The root is itself a volume.
            items.setdefault(location(file), Item(file, name, named, parts))
    return list(items.values())


def location(path: Path) -> Path:
    """One spelling for each path, found without a call to what may be a slow network disk."""
    return Path(os.path.normpath(path.absolute()))


def _walk(folder: Path, ignored: Collection[Path], above: tuple[Path, ...] = ()) -> Iterator[Found]:
    if (real := folder.resolve()) in above:  # A link has led back to where it lies.
        return
    try:
        paths = sorted(
            path
            for path in folder.iterdir()
            if not (is_hidden(path.name) or location(path) in ignored)
        )
        volumes = _volumes([path for path in paths if path.is_file()])
        joined = {part for parts in volumes for part in parts}
        # A folder of one volume goes by its own name, unless that would be another item's too.
        alone = len(volumes) == 1 and not (folder / location(folder).name).exists()
        for parts in volumes:
            yield folder if alone else parts[0], tuple(parts)
        for path in paths:
            if path.is_dir():
                yield from _walk(path, ignored, (*above, real))
            elif path not in joined and (path.is_symlink() or path.is_file()):
                yield path, ()
    except OSError:
        yield folder, ()  # Its own line will then say why it could not be opened.


def _volumes(files: Sequence[Path]) -> list[list[Path]]:
    leads = {file: _lead(file) for file in files}
    xmls = [file for file in files if is_heyex_xml(leads[file])]
    dicoms = [file for file in files if readable_format(leads[file]) is Format.DICOM]
    if not xmls and len(dicoms) < 2:
        return []
    from octdr.reading import sources  # Images alone need no numerical library in this process.

    return [sources.heyex_export(xml, files) for xml in xmls] + sources.dicom_volumes(dicoms)


def _lead(file: Path) -> bytes:
    with suppress(OSError), file.open("rb") as stream:
        return stream.read(LEAD_BYTES)
    return b""


def _sha256(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_HASHED_BYTES:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None
