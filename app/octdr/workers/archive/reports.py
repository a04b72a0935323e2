"""The folder that takes a report for each scan."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from octdr.errors import OutputError
from octdr.reporting import WRITERS
from octdr.workers.archive.listing import Item, location
from octdr.workers.archive.results import provenance
from octdr.workers.jobs import Diagnose

SOURCES = ".octdr-sources"
"""A line for each report written: its name, its scan's path, and what it was made from. All are
hashed, since they may name a patient."""


class Reports:
    def __init__(self, folder: Path, model_sha256: str, job: Diagnose) -> None:
        self._folder, self._suffix = folder, WRITERS[job.format].suffix
        self._made_with = f"{provenance(model_sha256, job)} {job.subject}"
        index = folder / SOURCES
        lines = index.read_text().splitlines() if index.exists() else []
        self._sources = {name: rest for name, *rest in (line.split(" ") for line in lines)}

    def path(self, item: Item) -> Path:
        return self._folder / self._name(item)

    def check_free(self, items: Iterable[Item]) -> None:
        """Scans in different folders often share a name, and must never share a report."""
        for item in items:
            if self._stored(item)[:1] != [_hash(location(item.path))] and self.path(item).exists():
                raise OutputError(
                    f"{self.path(item)} exists, and was not made from {item.path}. "
                    "Give --out another folder, or move that file away."
                )

    def is_current(self, item: Item) -> bool:
        return self._stored(item) == self._source(item) and self.path(item).exists()

    def write(self, item: Item, content: bytes) -> None:
        """The path is claimed first, and the report is marked as current only once it is whole."""
        path, source = self.path(item), self._source(item)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{os.getpid()}.draft")
        with (self._folder / SOURCES).open("a") as index:
            print(_hash(self._name(item)), source[0], file=index, flush=True)
            draft.write_bytes(content)
            draft.replace(path)
            print(_hash(self._name(item)), *source, file=index)

    def _name(self, item: Item) -> str:
        return f"{item.name}{self._suffix}"

    def _stored(self, item: Item) -> list[str]:
        return self._sources.get(_hash(self._name(item)), [])

    def _source(self, item: Item) -> list[str]:
        return [_hash(location(item.path)), _hash(f"{item.sha256} {self._made_with}")]


def _hash(text: str | Path) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
