"""Folders of B-scans with drawn boundaries: NAME.png beside NAME.csv.

The CSV has a row for each image column and a column for each boundary, in pixels, empty where
that boundary is not drawn.
"""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from octdr.anatomy import Boundary, ColumnKind, Lesion
from octdr.arrays import Floats, Pixels
from octdr.errors import DatasetError
from octdr.labelled import UNKNOWN, LabelledScan
from octdr.training.manifest import MISSING, SheetRow, read_sheet

HEADER = ",".join(Boundary.__members__)
NAMES = HEADER.casefold().split(",")


def read_drawn_scans(
    folder: Path, pattern: str = "*", fluid: Path | None = None
) -> dict[str, LabelledScan]:
    """The scans whose names match the glob `pattern`, by name.

    `fluid` is a folder of masks, white on black, for some of them. A mask does not tell one fluid
    from another, so all of it is read as `Lesion.CYST`.
    """
    tables = [path.with_suffix(".csv") for path in sorted(folder.glob(f"{pattern}.png"))]
    scans = {table.stem: _read(table) for table in tables if table.is_file()}
    if not scans:
        raise DatasetError(f"{folder} holds no {pattern}.png with a CSV of the same name.")
    if fluid:
        masks = {name: path for name in scans if (path := fluid / f"{name}.png").is_file()}
        if not masks:
            raise DatasetError(f"{fluid} holds no mask named like a {pattern}.png in {folder}.")
        scans |= {name: _with_fluid(scans[name], path) for name, path in masks.items()}
    return scans


def write_drawn_scan(scan: LabelledScan, image_path: Path) -> None:
    image_path.write_bytes(cv2.imencode(".png", scan.pixels)[1].tobytes())
    line = ",".join(["%.2f"] * len(Boundary)) + "\n"
    body = "".join(line % tuple(rows) for rows in scan.boundaries.T.tolist())
    image_path.with_suffix(".csv").write_text(f"{HEADER}\n{body.replace('nan', '')}")


def _read(table: Path) -> LabelledScan:
    pixels, boundaries = _pixels(table.with_suffix(".png")), _boundaries(table)
    if boundaries.shape[1] != pixels.shape[1]:
        raise DatasetError(
            f"{table} has {boundaries.shape[1]} rows, but its image has {pixels.shape[1]} columns. "
            "Give each column one row, of empty cells where nothing is drawn."
        )
    drawn = ~np.isnan(boundaries).all(axis=0)
    return LabelledScan(pixels, boundaries, np.where(drawn, ColumnKind.RETINA, UNKNOWN))


def _with_fluid(scan: LabelledScan, path: Path) -> LabelledScan:
    mask = _pixels(path) > 127
    if mask.shape != scan.pixels.shape:
        raise DatasetError(f"{path} is not the size of its scan. Save the mask at that size.")
    return replace(scan, lesions=mask * np.uint8(1 + Lesion.CYST))


def _pixels(path: Path) -> Pixels:
    try:
        with Image.open(path) as image:
            if image.mode not in ("L", "RGB", "RGBA", "P"):
                raise DatasetError(f"{path} is not an 8-bit image. Save it as one.")
            return np.asarray(image.convert("L"))
    except (OSError, ValueError) as error:
        raise DatasetError(f"Cannot read {path}: {error}") from error


def _boundaries(table: Path) -> Floats:
    sheet = read_sheet(table, lambda names: not names.isdisjoint(NAMES))
    if sheet is None:
        raise DatasetError(f"{table} has no header row with some of {HEADER}.")
    for name in filter(None, sheet.header):
        if name not in NAMES or sheet.header.count(name) > 1:
            raise DatasetError(
                f"{table}: remove or rename the column {name!r}. Use each of {HEADER} at most once."
            )
    point = "," if sheet.delimiter == ";" else "."
    return np.array([[_number(row, name, point) for row in sheet.rows] for name in NAMES])


def _number(row: SheetRow, name: str, point: str) -> float:
    """`point` may stand for the decimal point."""
    cell = row.cells.get(name, "")
    try:
        number = math.nan if cell.casefold() in MISSING else float(cell.replace(point, "."))
    except ValueError:
        number = math.inf
    if math.isinf(number):
        raise DatasetError(
            f"{row.place}: {name.upper()} is {cell!r}. Write it like 1234.5, or leave it empty."
        )
    return number
