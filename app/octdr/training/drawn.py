"""Folders of B-scans with drawn boundaries: NAME.png beside NAME.csv.

The CSV has a row for each image column and a column for each boundary, in pixels, empty where
that boundary is not drawn.
"""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from octdr.anatomy import Boundary, ColumnKind
from octdr.arrays import Floats
from octdr.errors import DatasetError
from octdr.labelled import UNKNOWN, LabelledScan


def read_drawn_scans(folder: Path, pattern: str = "*") -> dict[str, LabelledScan]:
    """The scans whose names match the glob `pattern`, by name."""
    tables = [path.with_suffix(".csv") for path in sorted(folder.glob(f"{pattern}.png"))]
    scans = {table.stem: _read(table) for table in tables if table.is_file()}
    if not scans:
        raise DatasetError(f"{folder} holds no {pattern}.png with a CSV of the same name.")
    return scans


def write_drawn_scan(scan: LabelledScan, image_path: Path) -> None:
    Image.fromarray(scan.pixels).save(image_path)
    with image_path.with_suffix(".csv").open("w", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(boundary.name for boundary in Boundary)
        writer.writerows(
            ["" if np.isnan(y) else f"{y:.2f}" for y in ys] for ys in scan.boundaries.T
        )


def _read(table: Path) -> LabelledScan:
    try:
        with Image.open(table.with_suffix(".png")) as image:
            if image.mode not in ("L", "RGB", "RGBA", "P"):
                raise DatasetError(f"{table.stem}.png is not an 8-bit image. Save it as one.")
            pixels = np.asarray(image.convert("L"))
        boundaries = _boundaries(table)
    except (OSError, ValueError) as error:
        raise DatasetError(f"Cannot read {table} and its image: {error}") from error
    if boundaries.shape[1] != pixels.shape[1]:
        raise DatasetError(
            f"{table} has {boundaries.shape[1]} rows, but its image has {pixels.shape[1]} columns."
        )
    drawn = ~np.isnan(boundaries).all(axis=0)
    return LabelledScan(pixels, boundaries, np.where(drawn, ColumnKind.RETINA, UNKNOWN))


def _boundaries(table: Path) -> Floats:
    with table.open(encoding="utf-8-sig", newline="") as lines:
        reader = csv.DictReader(lines, restval="")
        reader.fieldnames = [name.strip().upper() for name in reader.fieldnames or []]
        if not reader.fieldnames or not set(reader.fieldnames) <= set(Boundary.__members__):
            names = ",".join(Boundary.__members__)
            raise DatasetError(f"{table}: the header must be {names}, or some of those names.")
        records = list(reader)
    return np.array(
        [[float(row.get(b.name, "").strip() or "nan") for row in records] for b in Boundary]
    )
