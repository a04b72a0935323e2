"""Draws a result on its B-scan: the boundaries, and each layer tinted by its DR probability."""

from dataclasses import dataclass

import cv2
import numpy as np

from octdr.arrays import Floats, Ints, Pixels
from octdr.pipeline import Examination
from octdr.reporting import palette
from octdr.result import Outcome

MARGIN = 0.3
"""What a close view keeps above and below the retina, as a share of the rows that it spans."""
LINE_OPACITY = 0.6
_FRACTION_BITS = 4  # OpenCV takes sub-pixel points as fixed-point integers.


@dataclass(frozen=True)
class View:
    grey: Pixels
    boundaries: Floats
    """(13, columns), in rows of `grey`; NaN where none is to be drawn."""


def view(examination: Examination, width: int, height: int, close: bool = False) -> View:
    """The B-scan stretched to this size; with `close`, only the rows around the retina."""
    pixels, rows = examination.picture, _traced_rows(examination)
    top, bottom = _around(rows, len(pixels)) if close else (0, len(pixels))
    shrinking = width < pixels.shape[1] and height < bottom - top
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    grey = cv2.resize(pixels[top:bottom], (width, height), interpolation=method)
    columns = (np.arange(width) + 0.5) * pixels.shape[1] / width - 0.5
    rows = np.stack([np.interp(columns, np.arange(len(curve)), curve) for curve in rows])
    return View(np.asarray(grey, np.uint8), (rows - top + 0.5) * height / (bottom - top) - 0.5)


def paint(shown: View, examination: Examination) -> Pixels:
    """An RGB picture, (rows, columns, 3)."""
    picture = cv2.cvtColor(shown.grey, cv2.COLOR_GRAY2RGB)
    stretches = _unbroken_stretches(shown.boundaries)
    tinted = picture.copy()
    for index, layer in enumerate(examination.result.layers):
        if layer.dr_probability is None:
            continue
        outlines = [np.vstack([lines[index], lines[index + 1][::-1]]) for lines in stretches]
        cv2.fillPoly(tinted, outlines, palette.tint(layer.dr_probability), shift=_FRACTION_BITS)
    picture = cv2.addWeighted(tinted, palette.TINT_OPACITY, picture, 1 - palette.TINT_OPACITY, 0)
    lined = picture.copy()
    for lines in stretches:
        cv2.polylines(lined, list(lines), False, palette.BOUNDARY, 1, cv2.LINE_AA, _FRACTION_BITS)
    return np.asarray(cv2.addWeighted(lined, LINE_OPACITY, picture, 1 - LINE_OPACITY, 0), np.uint8)


def _traced_rows(examination: Examination) -> Floats:
    """Those of an ungradable scan would mislead, so it has none."""
    rows = examination.boundaries
    return np.full_like(rows, np.nan) if examination.result.outcome is Outcome.UNGRADABLE else rows


def _around(rows: Floats, height: int) -> tuple[int, int]:
    if np.isnan(rows).all():
        return 0, height
    top, bottom = np.nanmin(rows), np.nanmax(rows)
    margin = MARGIN * (bottom - top) + 1
    return max(int(top - margin), 0), min(int(bottom + margin) + 1, height)


def _unbroken_stretches(rows: Floats) -> list[Ints]:
    """For each run of traced columns, its points as (13, columns, 2), in fixed point."""
    traced = np.flatnonzero(np.isfinite(rows).all(axis=0))
    runs = np.split(traced, np.flatnonzero(np.diff(traced) > 1) + 1)
    points = np.stack(np.broadcast_arrays(np.arange(rows.shape[1]), rows), axis=-1)
    fixed = np.round(points * 2**_FRACTION_BITS)
    return [np.ascontiguousarray(fixed[:, run], np.int32) for run in runs if run.size]
