"""How a results file holds its rows, as CSV or as JSON lines."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import TextIO

from octdr.errors import OutputError
from octdr.workers.archive.table import Row, flat_row, json_line
from octdr.workers.jobs import Reply

_NUMBER_OR_TRUTH = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?|True|False")
_FORMULA = re.compile(r"[-=+@\s]")


class JsonLines:
    header = ""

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

    def row(self, path: Path, reply: Reply) -> Row:
        return json_line(path, reply)

    def text(self, row: Row) -> str:
        return json.dumps(row) + "\n"


class Csv:
    def __init__(self, file: TextIO, first: Sequence[str], last: Sequence[str]) -> None:
        """Any other columns that the file has, such as a reader's remarks, stay between these."""
        self._file, line = file, file.readline()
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
