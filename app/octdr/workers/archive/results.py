"""The results file: written as the run goes, and read back to resume it.

A row stands for a file only while the file's content, the model and the options are those that
the row records. Before any result leaves the file, the file is copied.
"""

import fcntl
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TextIO

from octdr import errors
from octdr.options import Options
from octdr.workers.archive.formats import Csv, JsonLines
from octdr.workers.archive.listing import Item, location
from octdr.workers.archive.table import Row, columns
from octdr.workers.jobs import Reply

SOURCE_COLUMNS = ("absolute_path", "options", "input_sha256")
"""The hash is last, so that a row cut short anywhere matches no file."""
RETRIED = {
    errors.FileAccessError.code,
    errors.InputError.code,  # Only the report could not be filed.
    errors.InternalError.code,
    errors.NotReadyError.code,
    errors.TimedOutError.code,
    errors.TooLargeError.code,
    errors.WorkerLostError.code,
}


def provenance(model_sha256: str, options: Options) -> dict[str, str]:
    """What decides a result, apart from the file."""
    given = options.model_dump(include=set(Options.model_fields), exclude_defaults=True)
    if options.include:
        given["include"] = ",".join(sorted(options.include))
    return {"model_sha256": model_sha256, "options": " ".join(f"{k}={v}" for k, v in given.items())}


class ResultsFile:
    def __init__(self, file: TextIO, format: Csv | JsonLines, made_with: dict[str, str]) -> None:
        self._file, self._format, self._made_with = file, format, made_with
        self.done: dict[Item, str | None] = {}
        """The files that earlier runs finished, each with its error's code if it had one."""
        self.replaced = Counter[str]()
        """How many results gave way, by reason."""
        self.unlike = 0
        """Rows of files outside this run that were made with another model or other options."""
        self.backup: Path | None = None

    def add(self, item: Item, reply: Reply) -> None:
        source = {"absolute_path": str(location(item.path)), "input_sha256": item.sha256}
        self._write(self._format.row(item.path, reply) | self._made_with | source)
        self._file.flush()

    def carry_over(self, items: Sequence[Item]) -> None:
        """Copy every stored row, except those that this run will write anew."""
        # A row that a file got by itself gives way to that of the volume which it has joined.
        by_location = {location(part): item for item in items for part in item.parts}
        by_location |= {location(item.path): item for item in items}
        self._file.write(self._format.header)
        for row in self._format.rows():
            if row is None:
                self.replaced["cut short"] += 1
            elif not (item := _item_of(row, by_location)):
                self.unlike += bool(row.get("outcome")) and self._is_unlike(row)
                self._write(row)
            elif not (reason := self._why_stale(row, item)):
                self.done[item] = row.get("code") or None
                self._write(row | {"absolute_path": str(location(item.path))})
            elif row.get("outcome") and not item.sha256:  # It cannot be opened now.
                self._write(row)
            elif row.get("outcome"):
                self.replaced[reason] += 1
        self._file.flush()
        os.fsync(self._file.fileno())

    def _why_stale(self, row: Row, item: Item) -> str | None:
        if row.get("code") in RETRIED:
            return "tried again"
        if not row.get("input_sha256"):
            return "with no hash of the file"
        if self._is_unlike(row):
            return "of another model or other options"
        return None if row["input_sha256"] == item.sha256 else "of a file that has changed"

    def _is_unlike(self, row: Row) -> bool:
        return any(row.get(name) != value for name, value in self._made_with.items())

    def _write(self, row: Row) -> None:
        self._file.write(self._format.text(row))


def _item_of(row: Row, items: dict[Path, Item]) -> Item | None:
    """The file at the row's place or, if the archive has moved, the same file at the same path."""
    place = location(Path(row.get("absolute_path") or row["path"]))
    if place in items:
        return items[place]
    item = items.get(location(Path(row["path"])))
    moved = item and not os.path.lexists(place) and item.sha256 == row.get("input_sha256")
    return item if moved else None


@contextmanager
def open_results(
    path: Path, items: Sequence[Item], model_sha256: str, options: Options
) -> Iterator[ResultsFile]:
    """The file is replaced in one step, and only once every row of it has been read."""
    if (suffix := path.suffix.lower()) not in (".csv", ".jsonl"):
        raise errors.OutputError("The results file's name must end in .csv or .jsonl.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    # The old file stays locked too, for a run that opened it just before it was replaced.
    with _claim(path, "utf-8-sig") as old, _claim(draft, "utf-8") as new:
        try:
            shutil.copymode(path, draft)
            new.truncate()
            names = columns(options.include)
            format = Csv(old, names, SOURCE_COLUMNS) if suffix == ".csv" else JsonLines(old)
            results = ResultsFile(new, format, provenance(model_sha256, options))
            results.carry_over(items)
            if results.replaced:
                copies = (path.with_stem(f"{path.stem}.before-{n}") for n in count(1))
                results.backup = next(copy for copy in copies if not copy.exists())
                shutil.copy2(path, results.backup)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        yield results


@contextmanager
def _claim(path: Path, encoding: str) -> Iterator[TextIO]:
    """The lock ends with this process, however that ends. A scan's name need not be UTF-8."""
    with path.open("a+", encoding=encoding, errors="surrogateescape", newline="") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise errors.OutputError(
                f"Another run is writing to {path}. Wait for it, or choose another name."
            ) from error
        file.seek(0)
        yield file
