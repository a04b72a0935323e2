"""Reads the CSV that lists a site's scans and their labels."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from octdr.errors import DatasetError
from octdr.training.sheet import Row, label, read_sheet

REQUIRED = ("path", "patient", "diagnosis")
OPTIONAL = ("site", "grade", "detail")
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
    for row in _filled_rows(path):
        entry = _entry(row, path.parent)
        if entries.setdefault(entry.path, entry) != entry:
            raise DatasetError(
                f"{row.place}: {row.cells['path']} is listed earlier with other values. "
                "Keep one of the two rows."
            )
    if not entries:
        raise DatasetError(f"{path} lists no scans.")
    return list(entries.values())


def _filled_rows(path: Path) -> list[Row]:
    sheet = read_sheet(path, set(REQUIRED).issubset)
    if sheet is None:
        raise DatasetError(f"{path} has no header row with the columns {', '.join(REQUIRED)}.")
    for name in REQUIRED + OPTIONAL:
        if sheet.header.count(name) > 1:
            raise DatasetError(f"{path} has two columns named {name}. Remove or rename one.")
    return [row for row in sheet.rows if any(row.cells.values())]


def _entry(row: Row, folder: Path) -> Entry:
    cells = dict.fromkeys(REQUIRED + OPTIONAL, "") | row.cells
    for name in ("path", "patient"):
        if not cells[name]:
            raise DatasetError(f"{row.place}: {name} is empty. Every scan needs one.")
    try:
        diagnosis = Diagnosis(label(cells["diagnosis"]))
    except ValueError as error:
        raise DatasetError(
            f"{row.place}: unknown diagnosis {cells['diagnosis']!r}. "
            "Use no_dr, dr or other, or leave it empty."
        ) from error
    return Entry(
        path=(folder / cells["path"].replace("\\", "/")).resolve(),
        patient=cells["patient"].casefold(),
        diagnosis=diagnosis,
        site=cells["site"].casefold() or UNNAMED_SITE,
        grade=label(cells["grade"]) if diagnosis is Diagnosis.DR else "",
        detail=label(cells["detail"]),
    )
