"""The folder that takes a report for each scan."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from octdr.options import ReportFormat
from octdr.reporting.report import WRITERS
from octdr.workers.archive.listing import Item, location
from octdr.workers.errors import OutputError

SOURCES = ".octdr-sources"
"""A line for each report written: its name, then its scan's path. Both are hashed, since a path
may name a patient."""


@dataclass(frozen=True)
class Reports:
    folder: Path
    format: ReportFormat

    def path(self, item: Item) -> Path:
        return self.folder / self._name(item)

    def check_free(self, items: Iterable[Item]) -> None:
        """Scans in different folders often share a name, and must never share a report."""
        index = self.folder / SOURCES
        lines = index.read_text().splitlines() if index.exists() else []
        sources = dict(line.partition(" ")[::2] for line in lines)
        for item in items:
            name, source = self._hashes(item)
            if sources.get(name) != source and self.path(item).exists():
                raise OutputError(
                    f"{self.path(item)} exists, and was not made from {item.path}. "
                    "Give --out another folder, or move that file away."
                )

    def write(self, item: Item, content: bytes) -> None:
        """In one step, since a resumed run trusts a report that exists."""
        path = self.path(item)
        path.parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / SOURCES).open("a") as index:
            print(*self._hashes(item), file=index)
        draft = path.with_name(f".{os.getpid()}.draft")
        draft.write_bytes(content)
        draft.replace(path)

    def _name(self, item: Item) -> str:
        return f"{item.name}{WRITERS[self.format].suffix}"

    def _hashes(self, item: Item) -> list[str]:
        paths = self._name(item), location(item.path)
        return [hashlib.sha256(os.fsencode(path)).hexdigest()[:32] for path in paths]
