"""Reads the CSV that lists a site's scans and their labels."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from octdr.errors import DatasetError

REQUIRED = ("path", "patient", "diagnosis")
OPTIONAL = ("site", "grade", "detail")
DELIMITERS = ",;\t|"
UNNAMED_SITE = "unnamed"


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


def read_manifest(path: Path) -> list[Entry]:
    """Letter case, spaces around cells, blank rows and rows above the header do not matter."""
    entries: dict[Path, Entry] = {}
    for line, cells in _records(path):
        entry = _entry(cells, path.parent, f"{path}, line {line}")
        if entries.setdefault(entry.path, entry) != entry:
            raise DatasetError(
                f"{path}, line {line}: {cells['path']} is listed earlier with other values. "
                "Keep one of the two rows."
            )
    if not entries:
        raise DatasetError(f"{path} lists no scans.")
    return list(entries.values())


def _records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        tables = [
            list(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True))
            for mark in DELIMITERS
        ]
    except OSError as error:
        raise DatasetError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise DatasetError(f'{path} is not UTF-8 CSV. In Excel, save it as "CSV UTF-8".') from error
    for table in tables:
        for start, row in enumerate(table, 1):
            header = [_label(cell) for cell in row]
            if set(REQUIRED) <= set(header):
                return _under_header(header, table[start:], start + 1, path)
    raise DatasetError(f"{path} has no header row with the columns {', '.join(REQUIRED)}.")


def _under_header(
    header: list[str], rows: list[list[str]], first_line: int, path: Path
) -> Iterator[tuple[int, dict[str, str]]]:
    for name in REQUIRED + OPTIONAL:
        if header.count(name) > 1:
            raise DatasetError(f"{path} has two columns named {name}. Remove or rename one.")
    for line, row in enumerate(rows, first_line):
        cells = [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise DatasetError(
                f"{path}, line {line}: more cells than columns. Quote cells with a separator."
            )
        if any(cells):
            yield (
                line,
                dict.fromkeys(REQUIRED + OPTIONAL, "") | dict(zip(header, cells, strict=False)),
            )


def _entry(cells: dict[str, str], folder: Path, where: str) -> Entry:
    for name in ("path", "patient"):
        if not cells[name]:
            raise DatasetError(f"{where}: {name} is empty. Every scan needs one.")
    try:
        diagnosis = Diagnosis(_label(cells["diagnosis"]))
    except ValueError as error:
        raise DatasetError(
            f"{where}: unknown diagnosis {cells['diagnosis']!r}. "
            "Use no_dr, dr or other, or leave it empty."
        ) from error
    return Entry(
        path=(folder / cells["path"].replace("\\", "/")).resolve(),
        patient=cells["patient"].casefold(),
        diagnosis=diagnosis,
        site=cells["site"].casefold() or UNNAMED_SITE,
        grade=_label(cells["grade"]) if diagnosis is Diagnosis.DR else "",
        detail=_label(cells["detail"]),
    )


def _label(cell: str) -> str:
    return re.sub(r"[\s/-]+", "_", cell.strip().casefold())
