"""Finds the files that a run covers."""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from octdr.errors import NotAScanError, UnreadableFileError

PAPERWORK = (
    *(".csv", ".tsv", ".txt", ".md", ".log", ".ini", ".json", ".jsonl", ".xml", ".htm", ".html"),
    *(".xls", ".xlsx", "thumbs.db"),
)
"""What exports keep beside their scans. A PDF or a ZIP file may hold a scan, so neither is here."""
MAX_HASHED_BYTES = 2**32
"""Well past the largest file that the reader takes."""


@dataclass(frozen=True)
class Item:
    path: Path
    """As the user would write it."""
    name: Path
    """Relative to the folder that holds all of the run's paths, and so unique within the run."""
    named: bool
    """Given on the command line, not found in a folder."""

    @cached_property
    def sha256(self) -> str | None:
        """Of its content. None if it is not a file that can be read."""
        with suppress(OSError):
            if self.path.is_file() and self.path.stat().st_size <= MAX_HASHED_BYTES:
                with self.path.open("rb") as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()
        return None

    def may_skip(self, error_code: str) -> bool:
        """Only once the reader has refused it, so that a scan under any name is diagnosed."""
        paperwork = error_code == UnreadableFileError.code and self.path.name.lower().endswith(
            PAPERWORK
        )
        return not self.named and (paperwork or error_code == NotAScanError.code)


def list_items(paths: Sequence[Path], ignore: Collection[Path] = ()) -> list[Item]:
    """Each file once, less hidden ones and those in `ignore`, which are the run's own output."""
    ignored = {location(path) for path in ignore}
    root = os.path.commonpath([location(p) if p.is_dir() else location(p).parent for p in paths])
    items: dict[Path, Item] = {}
    for path in paths:
        named = not path.is_dir()
        for file in [path] if named else _walk(path, ignored):
            items.setdefault(location(file), Item(file, location(file).relative_to(root), named))
    return list(items.values())


def location(path: Path) -> Path:
    """One spelling for each path, found without a call to what may be a slow network disk."""
    return Path(os.path.normpath(path.absolute()))


def _walk(folder: Path, ignored: Collection[Path], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link has led back to where it lies.
        return
    try:
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or location(path) in ignored:
                continue
            if path.is_dir():
                yield from _walk(path, ignored, (*above, real))
            elif path.is_symlink() or path.is_file():
                yield path
    except OSError:
        yield folder  # Its own line will then say why it could not be opened.
