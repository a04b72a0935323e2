"""Thickness maps and ETDRS subfields of a raster volume."""

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.pipeline.etdrs import EtdrsGrid
from octdr.pipeline.frames import TracedFrame, choose_frame
from octdr.pipeline.fundus_grid import FundusGrid
from octdr.pipeline.presentation import with_nulls
from octdr.reading import Recording
from octdr.result import QualityIssue, ScanInfo, ThicknessMap
from octdr.segmentation.network import NetworkSegmenter
from octdr.segmentation.quality import assess

MAX_PIT_OFFSET_UM = 600.0
"""If the nearest frame passes farther from the pit, the volume is of somewhere else."""
PIT_SEARCH_UM = 200.0
PIT_DEPTH_SCALE_UM = 6.0


def map_thickness(
    recording: Recording, segmenter: NetworkSegmenter, info: ScanInfo, foveal: TracedFrame | None
) -> ThicknessMap | QualityIssue:
    """The maps, or a note on why this recording has none. Without `foveal`, it is searched for."""
    if recording.frames == 1:
        return _no_map("a volume, and this is a single B-scan")
    if not (info.axial_um and info.lateral_um):
        return _no_map("pixel sizes. Send DICOM that states them, or `axial_um` and `lateral_um`")
    raster = recording.raster(info.lateral_um)
    if raster is None:
        return _no_map(
            "a raster whose DICOM tags say where each line lies. "
            "Radial and circular scans, and TIFF stacks, have none"
        )
    if info.laterality is None:
        return _no_map("the eye, to tell nasal from temporal. Send `laterality`")

    nearest, traced = foveal or choose_frame(recording, segmenter, None)
    if np.isnan(traced.fovea_column) or traced.overview.fovea_offset_um > MAX_PIT_OFFSET_UM:
        return _no_map("the fovea, which was not found in this volume")
    if nearest.problems or assess(traced).problems:
        return _no_map("a gradable frame through the fovea")

    grid = FundusGrid(raster, info.width, info.lateral_um)
    lines = [_thickness_rows(recording, segmenter, frame) for frame in grid.frames]
    layers_um = grid.resample(np.stack(lines, axis=1)) * info.axial_um
    guess = grid.position(nearest.info.frame, traced.fovea_column + nearest.origin[0])
    x_um, y_um = _centre_on_pit(layers_um, grid.x_um - guess[0], grid.y_um - guess[1])

    maps = {"retina": layers_um.sum(axis=0), **dict(zip(Layer.__members__, layers_um, strict=True))}
    etdrs = EtdrsGrid(x_um, y_um, info.laterality)
    return ThicknessMap(
        column_um=grid.cell_um,
        row_um=grid.cell_um,
        fovea=(round(-x_um[0] / grid.cell_um, 2), round(-y_um[0] / grid.cell_um, 2)),
        maps={name: with_nulls(values, 1) for name, values in maps.items()},
        etdrs={name: etdrs.means(values) for name, values in maps.items()},
    )


def _no_map(need: str) -> QualityIssue:
    return QualityIssue(code="no_thickness_map", advice=f"A thickness map needs {need}.")


def _thickness_rows(recording: Recording, segmenter: NetworkSegmenter, frame: int) -> Floats:
    """(layers, the frame's columns), NaN where there is no retina."""
    scan = recording.scan(frame)
    columns = np.arange(scan.info.width, dtype=float) - scan.origin[0]
    rows = np.diff(segmenter.boundaries(scan.pixels).at(columns).rows, axis=0)
    return np.full_like(rows, np.nan) if scan.problems else rows


def _centre_on_pit(layers_um: Floats, x_um: Floats, y_um: Floats) -> tuple[Floats, Floats]:
    """Shift axes that are centred on a guess. The pit may lie between two lines."""
    x, y = np.meshgrid(x_um, y_um)
    inner_um = layers_um[: Layer.OPL].sum(axis=0)
    cost = inner_um / PIT_DEPTH_SCALE_UM + (x**2 + y**2) / (2 * PIT_SEARCH_UM**2)
    if np.isnan(cost).all():
        return x_um, y_um
    weights = np.nan_to_num(np.exp(np.nanmin(cost) - cost))
    return x_um - np.average(x, weights=weights), y_um - np.average(y, weights=weights)
