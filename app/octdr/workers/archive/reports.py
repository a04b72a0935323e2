"""The folder that takes a report for each scan."""

import os
from dataclasses import dataclass
from pathlib import Path

from octdr.options import ReportFormat
from octdr.reporting.report import WRITERS
from octdr.workers.archive.listing import Item


@dataclass(frozen=True)
class Reports:
    folder: Path
    format: ReportFormat

    def path(self, item: Item) -> Path:
        return self.folder / f"{item.name}{WRITERS[self.format].suffix}"

    def write(self, item: Item, content: bytes) -> None:
        """In one step, since a resumed run trusts a report that exists."""
        path = self.path(item)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{os.getpid()}.draft")
        draft.write_bytes(content)
        draft.replace(path)
