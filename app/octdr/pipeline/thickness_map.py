"""Thickness maps of a raster volume, centred on the pit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_propagation

from octdr.anatomy import THICKEST_INNER_UM, Boundary, Layer
from octdr.arrays import Floats, Mask
from octdr.findings import FLUID
from octdr.options import Laterality
from octdr.pipeline.etdrs import EtdrsGrid
from octdr.pipeline.fundus_grid import FundusGrid
from octdr.pipeline.volume import FrameSummary
from octdr.reading import Recording
from octdr.reading.raster import MAX_GAP_UM, MIN_LINES
from octdr.result import QualityIssue
from octdr.segmentation.curves import bridge, resample

MAX_PIT_OFFSET_UM = 600.0
"""If the nearest frame passes farther from the pit, the volume is of somewhere else."""
PIT_SEARCH_UM = 350.0
PIT_DEPTH_SCALE_UM = 6.0
MIN_CONFIDENCE = 0.4
SURE_CONFIDENCE = 0.75
"""A boundary that falls under the first has lost its way, until it is back above the second."""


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

    @property
    def central_um(self) -> float | None:
        """The central subfield, which is the same whichever eye this is."""
        return self.etdrs("R").means(self.layers_um.sum(axis=0)).centre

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
    cells = np.stack(np.meshgrid(grid.x_um, grid.y_um), axis=-1)
    inner_um = np.minimum(layers_um[: Layer.OPL].sum(axis=0), THICKEST_INNER_UM)
    distance = np.linalg.norm(cells - guess_um, axis=-1) / PIT_SEARCH_UM
    cost = np.nan_to_num(inner_um, nan=THICKEST_INNER_UM) / PIT_DEPTH_SCALE_UM + distance**2 / 2
    return np.asarray(np.average(cells, axis=(0, 1), weights=np.exp(cost.min() - cost)))
