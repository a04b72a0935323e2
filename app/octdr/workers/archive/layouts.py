"""How a results file holds entries, as CSV or as JSON lines."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from octdr.workers.archive.entry import COLUMNS, Cell, Entry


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
