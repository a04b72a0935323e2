"""Draws a result: lesions and tinted layers on its B-scan, and a volume's thickness map."""

from dataclasses import dataclass

import cv2
import numpy as np

from octdr.arrays import Floats, Ints, Pixels
from octdr.pipeline import Examination
from octdr.reporting import palette
from octdr.result import FindingCode, Outcome, Result, ThicknessMap

MARGIN = 0.3
"""What a close view keeps above and below the retina, as a share of the rows that it spans."""
LINE_OPACITY = 0.6
MAP_PIXELS = 420
_FRACTION_BITS = 4  # OpenCV takes sub-pixel points as fixed-point integers.


@dataclass(frozen=True)
class View:
    grey: Pixels
    boundaries: Floats
    """(13, columns), in rows of `grey`; NaN where none is to be drawn."""
    lesions: list[tuple[FindingCode, Floats]]
    """Each (points, 2), as columns and rows of `grey`."""


def view(examination: Examination, width: int, height: int, close: bool = False) -> View:
    """The B-scan stretched to this size; with `close`, only the rows around the retina."""
    pixels, rows, lesions = examination.picture, examination.boundaries, examination.lesions
    if examination.result.outcome is Outcome.UNGRADABLE:  # Its tracing would mislead.
        rows, lesions = np.full_like(rows, np.nan), []
    top, bottom = _around(rows, len(pixels)) if close else (0, len(pixels))
    zoom = np.array([width / pixels.shape[1], height / (bottom - top)])
    method = cv2.INTER_AREA if zoom.max() < 1 else cv2.INTER_LINEAR
    grey = cv2.resize(pixels[top:bottom], (width, height), interpolation=method)
    columns = (np.arange(width) + 0.5) / zoom[0] - 0.5
    rows = np.stack([np.interp(columns, np.arange(len(curve)), curve) for curve in rows])
    moved = [(code, (curve - (0, top) + 0.5) * zoom - 0.5) for code, curve in lesions]
    return View(np.asarray(grey, np.uint8), (rows - top + 0.5) * zoom[1] - 0.5, moved)


def paint(shown: View, examination: Examination, tinted: bool = True) -> Pixels:
    """An RGB picture, (rows, columns, 3). A layer's tint says nothing of a lesion inside it, so
    lesions are left untinted.
    """
    plain = np.asarray(cv2.cvtColor(shown.grey, cv2.COLOR_GRAY2RGB), np.uint8)
    picture = _tint(plain, shown, examination.result) if tinted else plain
    inside = np.zeros_like(shown.grey)
    for _, curve in shown.lesions:
        cv2.fillPoly(inside, [_fixed(curve)], 1, shift=_FRACTION_BITS)
    cv2.copyTo(plain, inside, picture)
    for code, curve in shown.lesions:
        colour = palette.LESIONS[code]
        cv2.polylines(picture, [_fixed(curve)], True, colour, 2, cv2.LINE_AA, _FRACTION_BITS)
    return picture


def thickness_picture(result: Result, thickness: ThicknessMap, reach_um: float) -> Pixels:
    """An RGB square centred on the pit, with the line of the result's frame."""
    cells_um = np.array([thickness.column_um, thickness.row_um])
    zoom = cells_um * MAP_PIXELS / (2 * reach_um)
    shift = MAP_PIXELS / 2 - 0.5 - zoom * thickness.fovea
    um = np.array(thickness.maps["retina"], float)
    stops = np.linspace(*palette.MAP_RANGE_UM, len(palette.MAP_SHADES))
    shades = np.dstack([np.interp(um, stops, band) for band in np.transpose(palette.MAP_SHADES)])
    cells = np.nan_to_num(shades, nan=255).astype(np.uint8)
    placing = np.column_stack([np.diag(zoom), shift])
    picture = cv2.warpAffine(cells, placing, (MAP_PIXELS, MAP_PIXELS), borderValue=(255, 255, 255))
    if result.frames and (line := result.frames[result.scan.frame].line):
        ends = [_fixed(zoom * line + shift)]
        cv2.polylines(picture, ends, False, palette.FRAME_LINE, 2, cv2.LINE_AA, _FRACTION_BITS)
    return np.asarray(picture, np.uint8)


def _tint(plain: Pixels, shown: View, result: Result) -> Pixels:
    stretches, tinted = _unbroken_stretches(shown.boundaries), plain.copy()
    for index, layer in enumerate(result.layers):
        if layer.dr_probability is None:
            continue
        outlines = [np.vstack([lines[index], lines[index + 1][::-1]]) for lines in stretches]
        cv2.fillPoly(tinted, outlines, palette.tint(layer.dr_probability), shift=_FRACTION_BITS)
    picture = cv2.addWeighted(tinted, palette.TINT_OPACITY, plain, 1 - palette.TINT_OPACITY, 0)
    lined = picture.copy()
    for lines in stretches:
        cv2.polylines(lined, list(lines), False, palette.BOUNDARY, 1, cv2.LINE_AA, _FRACTION_BITS)
    return np.asarray(cv2.addWeighted(lined, LINE_OPACITY, picture, 1 - LINE_OPACITY, 0), np.uint8)


def _around(rows: Floats, height: int) -> tuple[int, int]:
    if np.isnan(rows).all():
        return 0, height
    top, bottom = np.nanmin(rows), np.nanmax(rows)
    margin = MARGIN * (bottom - top) + 1
    return max(int(top - margin), 0), min(int(bottom + margin) + 1, height)


def _unbroken_stretches(rows: Floats) -> list[Ints]:
    """For each run of traced columns, its points as (13, columns, 2)."""
    traced = np.flatnonzero(np.isfinite(rows).all(axis=0))
    runs = np.split(traced, np.flatnonzero(np.diff(traced) > 1) + 1)
    points = np.stack(np.broadcast_arrays(np.arange(rows.shape[1]), rows), axis=-1)
    return [_fixed(points[:, run]) for run in runs if run.size]


def _fixed(points: Floats) -> Ints:
    return np.ascontiguousarray(np.round(points * 2**_FRACTION_BITS), np.int32)
