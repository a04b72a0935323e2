"""Reads a CSV as spreadsheets and scripts save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from octdr.errors import DatasetError

DELIMITERS = ",;\t|"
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
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in DELIMITERS:
            lines = _lines(text, delimiter)
            for _, cells in lines:
                header = [label(cell) for cell in cells]
                if is_header(set(header)):
                    return Sheet(delimiter, header, _rows(header, list(lines), path))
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


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. The last row is an empty one, added here."""
    reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=delimiter, skipinitialspace=True)
    first = 1
    for cells in reader:
        yield first, [cell.strip() for cell in cells]
        first = reader.line_num + 1


def _rows(header: list[str], lines: list[tuple[int, list[str]]], path: Path) -> list[Row]:
    if lines and lines[-1][1]:  # An open quote has taken in the added row, and all before it.
        raise DatasetError(f"{path}, line {lines[-1][0]}: a quote is never closed. Remove it.")
    rows = []
    for line, cells in lines:
        place = f"{path}, line {line}"
        if any(cells[len(header) :]):
            raise DatasetError(f"{place}: more cells than columns. Quote cells with a separator.")
        if any(cells) or len(cells) >= min(len(header), 2):
            rows.append(Row(place, dict(zip(header, cells, strict=False))))
    return rows
