"""The results file: written as the run goes, and read back to resume it."""

import csv
import fcntl
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from octdr.workers.archive.entry import Entry
from octdr.workers.archive.layouts import LAYOUTS, Layout, Row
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


@dataclass(frozen=True)
class Ledger:
    done: Mapping[Path, str | None]
    """The files that earlier runs finished, each with its error's code if it had one."""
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
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    # The old file stays locked too, for a run that opened it just before it was replaced.
    with _claim(path) as old, _claim(draft) as new:
        try:
            shutil.copymode(path, draft)
            done = _copy_final_rows(old, new, layout)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        yield Ledger(done, new, layout)


@contextmanager
def _claim(path: Path) -> Iterator[TextIO]:
    """The lock ends with this process, however that ends. A scan's name need not be UTF-8."""
    with path.open("a+", encoding="utf-8", errors="surrogateescape", newline="") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise OutputError(
                f"Another run is writing to {path}. Wait for it, or choose another name."
            ) from error
        file.seek(0)
        yield file


def _copy_final_rows(old: TextIO, new: TextIO, layout: Layout) -> dict[Path, str | None]:
    """Drop a row that was cut short, and the errors that another try may mend."""
    done = {}
    new.truncate()
    new.write(layout.header)
    for row in _read_rows(old, layout):
        if row.error_code not in MAY_PASS:
            new.write(row.text)
            done[location(Path(row.path))] = row.error_code
    new.flush()
    return done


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
