"""Builds the atlas segmenter's shape database from labelled scans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from octdr.anatomy import Boundary
from octdr.arrays import Floats, Pixels
from octdr.errors import DatasetError
from octdr.labelled import LabelledScan
from octdr.segmentation.atlas.registration import MIDDLE, register
from octdr.segmentation.atlas.shapes import COLUMNS, MAX_THICKNESS_ROWS, ShapeDatabase
from octdr.segmentation.curves import bridge, resample, smooth
from octdr.segmentation.window import spread_over
from octdr.simulation import Scanner, random_eye, scan_eye
from octdr.simulation.eye import THICKNESS_UM

REQUIRED = [Boundary.ILM, Boundary.OPL_ONL, Boundary.BM]
MIN_DRAWN_COLUMNS = 64
MAX_SCANS = 24
"""Time and size grow with each scan."""
SIMULATED_SCANS = 12
SIMULATION_SEED = 2018
SIMULATED_SCANNER = Scanner(width=600)
"""7 mm across: as wide as a scan can be and still miss the disc."""
TYPICAL_DEPTHS_UM = np.cumsum([0, *np.median(THICKNESS_UM, axis=1)])


@dataclass(frozen=True)
class _Template:
    """The drawn part of a scan, with all 13 boundaries at `COLUMNS` columns."""

    pixels: Pixels
    rows: Floats

    @property
    def thickness(self) -> Floats:
        """As a share of its median."""
        thickness = smooth(np.maximum(self.rows[Boundary.BM] - self.rows[Boundary.ILM], 1), 1)
        return np.asarray(thickness / np.median(thickness))

    @property
    def pit(self) -> int:
        return COLUMNS // 4 + int(self.thickness[COLUMNS // 4 : -COLUMNS // 4].argmin())


def build_database(scans: Sequence[LabelledScan]) -> ShapeDatabase:
    """From healthy scans through the fovea. Past `MAX_SCANS`, the deepest pits are kept."""
    if not scans:
        raise DatasetError("There are no labelled scans. A shape database needs about a dozen.")
    templates = [_template(scan, number) for number, scan in enumerate(scans, start=1)]
    templates = sorted(templates, key=lambda t: t.thickness[t.pit])[:MAX_SCANS]
    thickness = _mean_thickness(templates)
    greys, boundaries = zip(*(_in_frame(t, thickness) for t in templates), strict=True)
    return ShapeDatabase(thickness, np.stack(greys), np.stack(boundaries).astype(np.float32))


def simulated_database() -> ShapeDatabase:
    """The shipped database: a dozen simulated healthy eyes, the same each time."""
    generators = np.random.default_rng(SIMULATION_SEED).spawn(SIMULATED_SCANS)
    return build_database([scan_eye(random_eye(g), SIMULATED_SCANNER, g) for g in generators])


def _template(scan: LabelledScan, number: int) -> _Template:
    drawn = np.isfinite(scan.boundaries[REQUIRED]).all(axis=0)
    if drawn.sum() < MIN_DRAWN_COLUMNS:
        raise DatasetError(
            f"Labelled scan {number} has {', '.join(b.name for b in REQUIRED)} drawn together in "
            f"{drawn.sum()} columns. Draw them in at least {MIN_DRAWN_COLUMNS}, or leave it out."
        )
    rows = np.full(scan.boundaries.shape, np.nan)
    rows[:, drawn] = np.apply_along_axis(_complete, 0, scan.boundaries[:, drawn])
    ilm, bm = np.median(scan.boundaries[[Boundary.ILM, Boundary.BM]][:, drawn], axis=1)
    if not 0 <= ilm <= bm - len(Boundary) or bm >= len(scan.pixels):
        raise DatasetError(
            f"In labelled scan {number}, the ILM is near row {ilm:.0f} and BM near row "
            f"{bm:.0f} of {len(scan.pixels)}, which leaves no room for the layers in the image. "
            "Give each boundary in pixels, counted down from the top row."
        )
    first, last = np.flatnonzero(drawn)[[0, -1]]
    rows = resample(
        np.apply_along_axis(bridge, 1, rows), spread_over(first - 0.5, last + 0.5, COLUMNS)
    )
    return _Template(scan.pixels[:, first : last + 1], rows)


def _complete(rows: Floats) -> Floats:
    """One column's boundaries, the undrawn ones at their typical share of the gap they lie in."""
    drawn = np.isfinite(rows)
    return np.asarray(np.interp(TYPICAL_DEPTHS_UM, TYPICAL_DEPTHS_UM[drawn], np.sort(rows[drawn])))


def _mean_thickness(templates: Sequence[_Template]) -> Floats:
    """Centred on the pit, and symmetric, so that it serves both eyes."""
    offsets = np.arange(COLUMNS) - MIDDLE
    mean = np.mean([resample(t.thickness, t.pit + offsets) for t in templates], axis=0)
    symmetric = mean + mean[::-1]
    return np.asarray(symmetric * MAX_THICKNESS_ROWS / symmetric.max())


def _in_frame(template: _Template, thickness: Floats) -> tuple[Pixels, Floats]:
    registration = register(smooth(template.rows[[Boundary.ILM, Boundary.BM]], 1), thickness)
    at = np.interp(np.arange(COLUMNS), registration.database_columns, np.arange(COLUMNS))
    greys = registration.align(template.pixels)[:, at.round().astype(int)]
    return greys, resample(registration.from_image(template.rows), at)
