"""Thickness maps of a raster volume, centred on the pit, and their ETDRS subfields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.ndimage import binary_propagation

from octdr.anatomy import CENTRE_RADIUS_UM, THICKEST_INNER_UM, Boundary, Layer, normal_range_um
from octdr.arrays import Floats, Ints, Mask
from octdr.findings import FLUID
from octdr.options import Laterality
from octdr.pipeline.analysis import FrameSummary
from octdr.reading import Recording
from octdr.reading.raster import MAX_GAP_UM, MIN_LINES, Raster
from octdr.result import QualityIssue, Subfields
from octdr.segmentation.curves import bridge, resample

MIN_CELL_UM = 50.0
MAX_CELLS = 160
"""A side. Wider fields get larger cells."""
RINGS_UM = {"inner": (CENTRE_RADIUS_UM, 1500), "outer": (1500, 3000)}
MIN_COVERAGE = 0.75
"""A 6 mm cube covers this much of each outer subfield with the pit 0.5 mm off centre."""
MAX_PIT_OFFSET_UM = 600.0
"""If the nearest frame passes farther from the pit, the volume is of somewhere else."""
PIT_SEARCH_UM = 350.0
PIT_DEPTH_SCALE_UM = 6.0
MIN_CONFIDENCE = 0.4
SURE_CONFIDENCE = 0.75
"""A boundary whose confidence falls under the first is not used until it passes the second."""


class FundusGrid:
    """Square cells over a raster, upright as on a fundus photograph however it was scanned."""

    def __init__(self, raster: Raster, width: int, lateral_um: float) -> None:
        self._raster, self._width, self._lateral_um = raster, width, lateral_um
        ends = np.vstack([raster.starts, raster.starts + raster.along * (width - 1) * lateral_um])
        low, size = ends.min(axis=0), np.ptp(ends, axis=0)
        self.cell_um = max(MIN_CELL_UM, float(np.ceil(size.max() / MAX_CELLS)))
        self.x_um, self.y_um = (
            start + self.cell_um * np.arange(max(extent // self.cell_um + 1, 2))
            for start, extent in zip(low, size, strict=True)
        )
        self.cells_um = np.stack(np.meshgrid(self.x_um, self.y_um), axis=-1)

    def position(self, frame: int, columns: Floats | float) -> Floats:
        """(..., 2): x and y in µm."""
        along = np.multiply.outer(columns, self._raster.along) * self._lateral_um
        return np.asarray(self._raster.starts[frame] + along)

    def lines(self, frames: Sequence[int]) -> list[int]:
        """Of these frames, about one a cell, in order across the raster."""
        offsets = self._raster.offsets[list(frames)]
        count = int(np.ptp(offsets) / self.cell_um) + 2
        places = np.unique(np.linspace(0, len(frames) - 1, count).round().astype(int))
        return [frames[index] for index in np.argsort(offsets)[places]]

    def resample(self, values: Floats, lines: list[int]) -> Floats:
        """From (maps, `lines`, columns) to (maps, y, x), with NaN where no line is near."""
        raster, cells = self._raster, self.cells_um
        offsets, across = raster.offsets[lines], cells @ raster.across
        line = np.interp(across, offsets, np.arange(len(offsets)))
        before = np.minimum(line.astype(int), len(offsets) - 2)
        share, starts = line - before, raster.starts[lines]
        blend = (1 - share) * self._along(values, before, cells - starts[before])
        blend += share * self._along(values, before + 1, cells - starts[before + 1])
        inside = (across > offsets[0] - 1) & (across < offsets[-1] + 1)
        return np.where(inside & (np.diff(offsets)[before] <= MAX_GAP_UM), blend, np.nan)

    def _along(self, values: Floats, lines: Ints, from_start: Floats) -> Floats:
        columns = np.rint(from_start @ self._raster.along / self._lateral_um).astype(int)
        picked = values[:, lines, np.clip(columns, 0, self._width - 1)]
        return np.where((columns >= 0) & (columns < self._width), picked, np.nan)


class EtdrsGrid:
    """The subfields over a map's cells, which are given in µm from the pit as on a fundus
    photograph: x to the right, y downward. A right eye's nasal side is then on the right.
    """

    def __init__(self, x_um: Floats, y_um: Floats, laterality: Laterality) -> None:
        nasal, down = np.meshgrid(x_um if laterality == "R" else -x_um, y_um)
        radius, sideways = np.hypot(nasal, down), np.abs(nasal) > np.abs(down)
        sides = {
            "superior": ~sideways & (down < 0),
            "nasal": sideways & (nasal > 0),
            "inferior": ~sideways & (down > 0),
            "temporal": sideways & (nasal < 0),
        }
        self._cell_area = cell_area = float((x_um[1] - x_um[0]) * (y_um[1] - y_um[0]))
        self._fields: dict[str, tuple[Mask, float]] = {
            "centre": (radius < CENTRE_RADIUS_UM, np.pi * CENTRE_RADIUS_UM**2 / cell_area)
        }
        for ring, (inside, outside) in RINGS_UM.items():
            cells = np.pi * (outside**2 - inside**2) / len(sides) / cell_area
            for side, sector in sides.items():
                within = sector & (radius >= inside) & (radius < outside)
                self._fields[f"{ring}_{side}"] = within, cells

    def means(self, thickness_um: Floats) -> Subfields:
        """Unmeasured cells are NaN."""
        means = {}
        for name, (within, cells) in self._fields.items():
            measured = thickness_um[within & ~np.isnan(thickness_um)]
            covered = len(measured) >= MIN_COVERAGE * cells
            means[name] = round(float(measured.mean()), 1) if covered else None
        return Subfields(**means)

    def volume_mm3(self, means: Subfields) -> float | None:
        """Inside the outer circle. None unless every subfield was measured."""
        if any(um is None for _, um in means):
            return None
        cells_um = sum(um * self._fields[name][1] for name, um in means)
        return round(float(cells_um * self._cell_area / 1e9), 2)


def against_normal(name: str, um: float | None) -> Literal["thin", "normal", "thick"] | None:
    """A subfield's thickness from ILM to BM."""
    if um is None:
        return None
    low, high = normal_range_um(name)
    return "thick" if um > high else "thin" if um < low else "normal"


@dataclass(frozen=True)
class Maps:
    grid: FundusGrid
    layers_um: Floats
    """(12, y, x); NaN where nothing was measured."""
    pit_um: Floats
    """As (x, y) of the grid."""
    voxel_mm3: Floats
    """The volume that one pixel of each frame stands for."""

    def etdrs(self, laterality: Laterality) -> EtdrsGrid:
        x_um, y_um = self.grid.x_um - self.pit_um[0], self.grid.y_um - self.pit_um[1]
        return EtdrsGrid(x_um, y_um, laterality)

    def subfields(self, laterality: Laterality) -> Subfields:
        """Of the whole retina."""
        return self.etdrs(laterality).means(self.layers_um.sum(axis=0))

    def from_pit_um(self, frame: FrameSummary, columns: Floats) -> Floats:
        """(2, columns): x and y of a B-scan's columns."""
        return (self.grid.position(frame.info.frame, columns + frame.left) - self.pit_um).T

    def cell_of(self, position_um: Floats) -> tuple[float, float]:
        column, row = (position_um - (self.grid.x_um[0], self.grid.y_um[0])) / self.grid.cell_um
        return round(float(column), 2), round(float(row), 2)


def map_thickness(
    recording: Recording, frames: Sequence[FrameSummary], foveal: FrameSummary
) -> Maps | QualityIssue:
    """The maps, or a note on why this recording has none."""
    info = foveal.info
    if len(frames) == 1:
        return no_map("a volume, and this is a single B-scan")
    if not (info.axial_um and info.lateral_um):
        return no_map("pixel sizes. Send DICOM that states them, or `axial_um` and `lateral_um`")
    raster = recording.raster(info.lateral_um)
    stored = sorted(frames, key=lambda frame: frame.info.frame)
    from_pit_um = np.array([each.fovea_offset_um if each.readable else np.nan for each in stored])
    if raster is None or not raster.fits(from_pit_um):
        return no_map(
            "a raster whose file says truly where each line lies. "
            "Radial and circular scans, and TIFF stacks, have none"
        )
    if info.fovea_column is None or foveal.fovea_offset_um > MAX_PIT_OFFSET_UM:
        return no_map("the fovea, which was not found in this volume")
    readable = {frame.info.frame: frame for frame in frames if frame.readable}
    if not foveal.gradable or len(readable) < MIN_LINES:
        return no_map(f"a gradable frame through the fovea, and {MIN_LINES} readable ones")

    grid = FundusGrid(raster, info.width, info.lateral_um)
    lines = grid.lines(list(readable))
    rows = [_thickness_rows(readable[line], info.width, info.lateral_um) for line in lines]
    layers_um = grid.resample(np.stack(rows, axis=1), lines) * info.axial_um
    order = np.argsort(raster.offsets)
    spacing_um = np.gradient(raster.offsets[order])[np.argsort(order)]
    pit_um = _pit(grid, layers_um, grid.position(info.frame, info.fovea_column))
    return Maps(grid, layers_um, pit_um, spacing_um * info.axial_um * info.lateral_um / 1e9)


def no_map(need: str) -> QualityIssue:
    return QualityIssue(code="no_thickness_map", advice=f"A thickness map needs {need}.")


def _thickness_rows(frame: FrameSummary, width: int, lateral_um: float) -> Floats:
    """(layers, the image's columns). Long unsure stretches are NaN."""
    boundaries, columns = frame.boundaries, np.arange(width, dtype=float) - frame.left
    sure, sure_bm = (_sure(boundaries.confidence[each]) for each in (Boundary.ILM, Boundary.BM))
    sure &= np.maximum.accumulate(sure_bm) & np.maximum.accumulate(sure_bm[::-1])[::-1]
    if FLUID.isdisjoint(frame.findings):
        sure &= sure_bm
    if sure.sum() < 2:
        return np.full((len(Layer), width), np.nan, np.float32)
    # Under fluid, BM itself is bridged: bridging the thickness would flatten the swelling.
    bm = bridge(np.where(sure_bm, boundaries.rows[Boundary.BM], np.nan))
    rows = np.vstack([np.minimum(boundaries.rows[:-1], bm), bm])
    known, margin = boundaries.columns[sure], boundaries.column_step
    places = np.interp(columns, known, np.arange(len(known)))
    gaps_um = np.diff(known, append=known[-1])[places.astype(int)] * lateral_um
    measured = (gaps_um <= 2 * MAX_GAP_UM) & (columns >= known[0] - margin)
    measured &= columns <= known[-1] + margin
    thickness = resample(np.diff(rows[:, sure], axis=0), places)
    return np.where(measured, thickness, np.nan).astype(np.float32)


def _sure(confidence: Floats) -> Mask:
    lost = binary_propagation(confidence < MIN_CONFIDENCE, mask=confidence < SURE_CONFIDENCE)
    return np.asarray(~lost & ~np.isnan(confidence))


def _pit(grid: FundusGrid, layers_um: Floats, guess_um: Floats) -> Floats:
    """Where the inner layers are thinnest near the guess. The pit may lie between two lines."""
    cells = grid.cells_um
    inner_um = np.minimum(layers_um[: Layer.OPL].sum(axis=0), THICKEST_INNER_UM)
    distance = np.linalg.norm(cells - guess_um, axis=-1) / PIT_SEARCH_UM
    cost = np.nan_to_num(inner_um, nan=THICKEST_INNER_UM) / PIT_DEPTH_SCALE_UM + distance**2 / 2
    return np.asarray(np.average(cells, axis=(0, 1), weights=np.exp(cost.min() - cost)))
