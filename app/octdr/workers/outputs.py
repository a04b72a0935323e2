"""A folder run's results file and reports: written as the run goes, and read back to resume it.

A row or a report stands for a file only while the file's content, the model and the options are
those that it was made from. Before any result leaves the results file, that file is copied.
"""

import csv
import fcntl
import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, tee
from pathlib import Path
from typing import TextIO

from octdr import errors
from octdr.errors import OutputError
from octdr.options import Options
from octdr.reporting import WRITERS
from octdr.workers.archive import Item, location
from octdr.workers.jobs import Job, Reply
from octdr.workers.table import Row, columns, flat_row, json_line

SOURCE_COLUMNS = ("absolute_path", "options", "input_sha256")
"""The hash is last, so that a row cut short anywhere matches no file."""
RETRIED = {
    errors.FileAccessError.code,
    errors.InputError.code,  # The scan was read, but its report could not be filed.
    errors.InternalError.code,
    errors.NotReadyError.code,
    errors.TimedOutError.code,
    errors.TooLargeError.code,
    errors.WorkerLostError.code,
}
SOURCES = ".octdr-sources"
"""A line for each report written: its name, its scan's path, and what it was made from. All are
hashed, since they may name a patient."""
_NUMBER_OR_TRUTH = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?|True|False")
_FORMULA = re.compile(r"[-=+@\s]")


class Jsonl:
    header, row = "", staticmethod(json_line)

    def __init__(self, file: TextIO) -> None:
        self._file = file
        opening = '{"path": '
        if not opening.startswith(file.read(len(opening))):
            raise _foreign(file)
        file.seek(0)

    def rows(self) -> Iterator[Row | None]:
        """None stands for a last row that was cut short."""
        for number, line in enumerate(self._file, 1):
            if line.isspace():
                continue
            try:
                row = json.loads(line)
            except ValueError:
                if line.endswith("\n"):
                    raise _damaged(self._file, number) from None
                yield None
                return
            if not (isinstance(row, dict) and "path" in row and row.keys() & {"outcome", "code"}):
                raise _foreign(self._file)
            yield row

    def text(self, row: Row) -> str:
        return json.dumps(row) + "\n"


class Csv:
    def __init__(self, file: TextIO, first: Sequence[str]) -> None:
        """Any other columns that the file has, such as a reader's remarks, stay after `first`."""
        self._file, line, last = file, file.readline(), SOURCE_COLUMNS
        self._stored = next(csv.reader([line]), [])
        if ",".join([*first, *last]).startswith(line):  # Empty, or cut short.
            self._stored = []
        elif not {"path", "outcome", "code", "model_sha256"} <= set(self._stored):
            raise _foreign(file)
        if len(set(self._stored)) < len(self._stored):
            raise OutputError(f"Two columns of {file.name} have one name. Rename one of them.")
        others = [name for name in self._stored if name not in {*first, *last}]
        self._columns = [*first, *others, *last]
        self.header = ",".join([*first, *map(_quoted, others), *last]) + "\r\n"

    def rows(self) -> Iterator[Row | None]:
        """None stands for a last row that was cut short."""
        lines, unparsed = tee(self._file)
        reader, parsed = csv.reader(lines, strict=True), 0
        try:
            for cells in reader:
                if cells:
                    yield dict(zip(self._stored, cells, strict=True))
                while parsed < reader.line_num:
                    parsed += 1
                    next(unparsed)
        except (csv.Error, ValueError):
            # A cell may hold line breaks, so commas tell whether a second row follows.
            if sum(line.count(",") for line in unparsed) > 1.5 * len(self._stored):
                raise _damaged(self._file, parsed + 2) from None
            yield None

    def row(self, path: Path, reply: Reply) -> Row:
        """No text can start a formula. A path gains `./`, which leaves it the same path."""
        row = flat_row(path, reply)
        for name, cell in row.items():
            if isinstance(cell, str) and _FORMULA.match(cell):
                row[name] = ("./" if name == "path" else "'") + cell
        return row

    def text(self, row: Row) -> str:
        cells = (row.get(name) for name in self._columns)
        return ",".join(_quoted("" if cell is None else str(cell)) for cell in cells) + "\r\n"


def _quoted(cell: str) -> str:
    """All text is quoted, so that a spreadsheet that splits at `;` finds no formula in it."""
    return cell if _NUMBER_OR_TRUTH.fullmatch(cell) else '"' + cell.replace('"', '""') + '"'


def _foreign(file: TextIO) -> OutputError:
    return OutputError(
        f"{file.name} holds something other than results. Choose another name. If a spreadsheet "
        "saved it, save it again as UTF-8 CSV, with commas and with the header as its first line."
    )


def _damaged(file: TextIO, line: int) -> OutputError:
    return OutputError(
        f"Line {line} of {file.name} is damaged, and nothing was changed. Mend or delete that line."
    )


def provenance(model_sha256: str, options: Options) -> dict[str, str]:
    """What decides a result, apart from the file."""
    given = options.model_dump(include=set(Options.model_fields), exclude_defaults=True)
    if options.include:
        given["include"] = ",".join(sorted(options.include))
    return {"model_sha256": model_sha256, "options": " ".join(f"{k}={v}" for k, v in given.items())}


class ResultsFile:
    def __init__(self, file: TextIO, format: Csv | Jsonl, made_with: dict[str, str]) -> None:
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
        raise OutputError("The results file's name must end in .csv or .jsonl.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    # The old file stays locked too, for a run that opened it just before it was replaced.
    with _claim(path, "utf-8-sig") as old, _claim(draft, "utf-8") as new:
        try:
            shutil.copymode(path, draft)
            new.truncate()
            format = Csv(old, columns(options.include)) if suffix == ".csv" else Jsonl(old)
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
            raise OutputError(
                f"Another run is writing to {path}. Wait for it, or choose another name."
            ) from error
        file.seek(0)
        yield file


class Reports:
    def __init__(self, folder: Path, model_sha256: str, job: Job) -> None:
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
