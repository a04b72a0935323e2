"""Reads the CSV that lists a site's scans and their labels, as spreadsheets and scripts save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from octdr.errors import DatasetError

REQUIRED = ("path", "patient", "diagnosis")
OPTIONAL = ("site", "grade", "detail")
UNNAMED_SITE = "unnamed"
DELIMITERS = ",;\t|"
SPACES_AFTER_QUOTE = re.compile(f'"[ \xa0]+(?=[{DELIMITERS}]|$)')
MISSING = {"", "na", "n/a", "#n/a", "nan"}
"""How R, Excel and numpy write an empty cell, in lower case."""


class Diagnosis(StrEnum):
    NO_DR = "no_dr"
    DR = "dr"
    OTHER = "other"
    UNKNOWN = ""


@dataclass(frozen=True)
class Entry:
    path: Path
    patient: str
    diagnosis: Diagnosis
    site: str = UNNAMED_SITE
    grade: str = ""
    detail: str = ""


class SheetRow(NamedTuple):
    place: str
    """The file and line, for messages."""
    cells: dict[str, str]


class Sheet(NamedTuple):
    delimiter: str
    header: list[str]
    """Each column's name, as a `label`."""
    rows: list[SheetRow]
    """Rows of empty cells are kept, and blank lines are not."""


def read_manifest(path: Path) -> list[Entry]:
    """Letter case, spaces around cells, blank rows and rows above the header do not matter."""
    sheet = read_sheet(path, set(REQUIRED).issubset)
    if sheet is None:
        raise DatasetError(f"{path} has no header row with the columns {', '.join(REQUIRED)}.")
    for name in REQUIRED + OPTIONAL:
        if sheet.header.count(name) > 1:
            raise DatasetError(f"{path} has two columns named {name}. Remove or rename one.")
    entries: dict[Path, Entry] = {}
    for row in (row for row in sheet.rows if any(row.cells.values())):
        entry = _entry(row, path.parent)
        if entries.setdefault(entry.path, entry) != entry:
            raise DatasetError(
                f"{row.place}: {row.cells['path']} is listed earlier with other values. "
                "Keep one of the two rows."
            )
    if not entries:
        raise DatasetError(f"{path} lists no scans.")
    return list(entries.values())


def _entry(row: SheetRow, folder: Path) -> Entry:
    cells = dict.fromkeys(REQUIRED + OPTIONAL, "") | row.cells
    if not cells["path"] or "\0" in cells["path"]:
        raise DatasetError(f"{row.place}: path is {cells['path']!r}. Write a file's name there.")
    if not canonical(cells["patient"]):
        raise DatasetError(
            f"{row.place}: patient is empty. Fill it in, or remove the row if {cells['path']!r} "
            "is not a scan."
        )
    try:
        diagnosis = Diagnosis(label(cells["diagnosis"]))
    except ValueError as error:
        raise DatasetError(
            f"{row.place}: unknown diagnosis {cells['diagnosis']!r}. "
            "Use no_dr, dr or other, or leave it empty."
        ) from error
    return Entry(
        path=(folder / cells["path"].replace("\\", "/")).resolve(),
        patient=canonical(cells["patient"]),
        diagnosis=diagnosis,
        site=canonical(cells["site"]) or UNNAMED_SITE,
        grade=label(cells["grade"]) if diagnosis is Diagnosis.DR else "",
        detail=label(cells["detail"]),
    )


def read_sheet(path: Path, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    """The rows under the first one that `is_header`, or None if no row is."""
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        for delimiter in DELIMITERS:
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for cells in reader:
                header = [label(cell) for cell in cells]
                if is_header(set(header)):
                    rows = _rows(path, lines, reader.line_num, delimiter, header)
                    return Sheet(delimiter, header, list(rows))
    except OSError as error:
        raise DatasetError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise DatasetError(f'{path} is not UTF-8 CSV. In Excel, save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise DatasetError(f"{path} is not CSV, or has a quote that is never closed.") from error
    return None


def canonical(name: str) -> str:
    """One spelling for names that look alike, so that one patient cannot be in two folds."""
    words = unicodedata.normalize("NFKC", name).casefold().split()
    return "".join(filter(str.isprintable, " ".join(words))).strip()


def label(cell: str) -> str:
    """A name without its separators either: No DR and no-dr are both `no_dr`."""
    name = canonical(cell)
    return "" if name in MISSING else re.sub(r"[\s/-]+", "_", name)


def _rows(
    path: Path, lines: list[str], start: int, delimiter: str, header: list[str]
) -> Iterator[SheetRow]:
    """Quoting is strict, since a stray quote would take in the rows after it."""
    unpadded = (SPACES_AFTER_QUOTE.sub('"', line) for line in lines[start:])
    reader = csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"{path}, line {start + 1}"
    try:
        for cells in ([cell.strip() for cell in padded] for padded in reader):
            if any(cells[len(header) :]):
                raise DatasetError(
                    f"{place}: more cells than columns. Quote cells with a separator."
                )
            if any(cells) or len(cells) >= min(len(header), 2):
                yield SheetRow(place, dict(zip(header, cells, strict=False)))
            place = f"{path}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise DatasetError(
            f"{place}: a quote is not closed at its cell's end. Remove it."
        ) from error
