"""The results file: written as the run goes, and read back to resume it."""

import csv
import io
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TextIO, cast

from octdr.workers.archive.entry import COLUMNS, Cell, Entry
from octdr.workers.archive.listing import location
from octdr.workers.errors import (
    FileAccessError,
    InternalError,
    NotReadyError,
    OutputError,
    TimedOutError,
    WorkerLostError,
)

MAY_PASS = {
    error.code
    for error in (FileAccessError, InternalError, NotReadyError, TimedOutError, WorkerLostError)
}


class Row(NamedTuple):
    text: str
    path: str
    error_code: str | None


class Layout(Protocol):
    header: str

    def text(self, entry: Entry) -> str: ...

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """A last row that was cut short is left out."""


class JsonLines:
    header = ""

    def text(self, entry: Entry) -> str:
        return entry.json_line()

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        for line in lines:
            if line.endswith("\n"):
                body = json.loads(line)
                yield Row(line, body["path"], None if "outcome" in body else body["code"])


class Csv:
    header = ",".join(COLUMNS) + "\r\n"

    def text(self, entry: Entry) -> str:
        row, text = entry.csv_row(), io.StringIO()
        cells: list[Cell] = [row.get(column) for column in COLUMNS]
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        return text.getvalue()

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        text = ""
        for line in lines:
            text += line
            if text.endswith("\n") and text.count('"') % 2 == 0:  # Not inside a quoted cell.
                cells = dict(zip(COLUMNS, next(csv.reader([text])), strict=True))
                yield Row(text, cells["path"], cells["code"] or None)
                text = ""


LAYOUTS: dict[str, Layout] = {".csv": Csv(), ".jsonl": JsonLines()}


@dataclass(frozen=True)
class Ledger:
    done: frozenset[Path]
    _file: TextIO
    _layout: Layout

    def add(self, entry: Entry) -> None:
        self._file.write(self._layout.text(entry))
        self._file.flush()


@contextmanager
def open_ledger(path: Path) -> Iterator[Ledger]:
    layout = LAYOUTS.get(path.suffix.lower())
    if layout is None:
        raise OutputError(f"The results file's name must end in {' or '.join(LAYOUTS)}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    done = _keep_final_rows(path, layout)
    with _open(path, "a") as file:
        yield Ledger(done, file, layout)


def _keep_final_rows(path: Path, layout: Layout) -> frozenset[Path]:
    """Drop a row that was cut short, and the errors that another try may mend."""
    draft, done = path.with_name(f".{path.name}.draft"), set()
    try:
        with _open(path, "r") as old, _open(draft, "w") as new:
            shutil.copymode(path, draft)
            new.write(layout.header)
            for row in _read_rows(old, layout):
                if row.error_code not in MAY_PASS:
                    new.write(row.text)
                    done.add(location(Path(row.path)))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return frozenset(done)


def _read_rows(file: TextIO, layout: Layout) -> Iterator[Row]:
    foreign = OutputError(f"{file.name} holds something other than results. Choose another name.")
    opening = layout.header or '{"path": '
    if not opening.startswith(file.read(len(opening))):
        raise foreign
    file.seek(len(layout.header))
    try:
        yield from layout.rows(file)
    except (ValueError, LookupError, TypeError, csv.Error) as error:
        raise foreign from error


def _open(path: Path, mode: str) -> TextIO:
    """A file's name need not be valid UTF-8."""
    return cast(TextIO, path.open(mode, encoding="utf-8", errors="surrogateescape", newline=""))
