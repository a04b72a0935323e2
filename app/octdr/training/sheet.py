"""Reads a CSV as spreadsheets and scripts save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from octdr.errors import DatasetError

DELIMITERS = ",;\t|"
SPACES_AFTER_QUOTE = re.compile(f'"[ \xa0]+(?=[{DELIMITERS}]|$)')
MISSING = {"", "na", "n/a", "#n/a", "nan"}
"""How R, Excel and numpy write an empty cell, in lower case."""


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for messages."""
    cells: dict[str, str]


@dataclass(frozen=True)
class Sheet:
    delimiter: str
    header: list[str]
    """Each column's name, as a `label`."""
    rows: list[Row]
    """Rows of empty cells are kept, and blank lines are not."""


def read_sheet(path: Path, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    """The rows under the first one that `is_header`, or None if no row is."""
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        for delimiter in DELIMITERS:
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for cells in reader:
                header = [label(cell) for cell in cells]
                if is_header(set(header)):
                    body = _body(lines, reader.line_num, delimiter, path)
                    return Sheet(delimiter, header, list(_rows(header, body)))
    except OSError as error:
        raise DatasetError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise DatasetError(f'{path} is not UTF-8 CSV. In Excel, save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise DatasetError(f"{path} is not CSV, or has a quote that is never closed.") from error
    return None


def label(cell: str) -> str:
    """A name without its case or separators: No DR and no-dr are both `no_dr`."""
    name = cell.strip().casefold()
    return "" if name in MISSING else re.sub(r"[\s/-]+", "_", name)


def _body(
    lines: list[str], start: int, delimiter: str, path: Path
) -> Iterator[tuple[str, list[str]]]:
    """Each row's place and cells. Strict, since a stray quote would take in the rows after it."""
    unpadded = (SPACES_AFTER_QUOTE.sub('"', line) for line in lines[start:])
    reader = csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"{path}, line {start + 1}"
    try:
        for cells in reader:
            yield place, [cell.strip() for cell in cells]
            place = f"{path}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise DatasetError(
            f"{place}: a quote is not closed at its cell's end. Remove it."
        ) from error


def _rows(header: list[str], body: Iterator[tuple[str, list[str]]]) -> Iterator[Row]:
    for place, cells in body:
        if any(cells[len(header) :]):
            raise DatasetError(f"{place}: more cells than columns. Quote cells with a separator.")
        if any(cells) or len(cells) >= min(len(header), 2):
            yield Row(place, dict(zip(header, cells, strict=False)))
