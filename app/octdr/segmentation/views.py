"""What each network is shown. Training and serving both prepare their inputs here."""

import math
from enum import IntEnum

import cv2
import numpy as np

from octdr.anatomy import ColumnKind
from octdr.arrays import Floats
from octdr.segmentation.curves import at_rows, smooth
from octdr.segmentation.window import Window

OVERVIEW_SHAPE = (192, 128)
"""The locator sees the whole image at this size, whatever its aspect ratio."""
STRIP_AXIAL_UM = 3.9
STRIP_LATERAL_UM = 12.0
"""The tracer sees a flattened strip around the retina at about these pixel sizes."""
STRIP_ROW_MULTIPLE = 16
STRIP_COLUMN_MULTIPLE = 32
MIN_STRIP_ROWS, MAX_STRIP_ROWS = 64, 352
REFERENCE_AXIAL_UM = 10.0
REFERENCE_LATERAL_UM = 50.0
PIT_RADIUS_UM = 200.0
TISSUE_DEPTHS = np.linspace(0, 1, 24)[:, None]


class Estimate(IntEnum):
    """The locator's outputs for each column, after one logit for each `ColumnKind`."""

    FOVEA = len(ColumnKind)
    LOG_AXIAL = FOVEA + 1
    """log(µm an overview row / REFERENCE_AXIAL_UM)"""
    LOG_LATERAL = FOVEA + 2
    """log(µm an overview column / REFERENCE_LATERAL_UM)"""
    LOG_OFFSET = FOVEA + 3
    """log(1 + the scan's distance from the pit / PIT_RADIUS_UM)"""


def strip_window(columns: Floats, ilm: Floats, bm: Floats, row_step: float) -> Window:
    """A window that flattens `bm` and reaches above `ilm`; both are rows at `columns`."""
    level = smooth(bm, sigma=18)
    above = 1.1 * float(np.max(level - ilm)) / row_step + 12
    below = max(float(np.max(bm - level)) / row_step, 0) + 18
    needed = min(max(above + below, MIN_STRIP_ROWS), MAX_STRIP_ROWS)
    height = math.ceil(needed / STRIP_ROW_MULTIPLE) * STRIP_ROW_MULTIPLE
    return Window(columns, level - (height - min(below, height / 2)) * row_step, row_step, height)


def standardise(view: Floats, tissue: Floats) -> Floats:
    """Scale a view by the mean and spread of `tissue`, a sample of its pixels."""
    mean, spread = levels(tissue)
    return np.asarray(((view - mean) * (1 / spread)).clip(-5, 5))


def levels(tissue: Floats) -> tuple[float, float]:
    """The grey that `standardise` makes 0, and the step in grey that it makes 1."""
    mean, spread = (value.item() for value in cv2.meanStdDev(tissue))
    return mean, spread + 1


def cells(view: Floats) -> Floats:
    """The networks answer once for each two columns: these are the pairs' means."""
    return (view[:, ::2] + view[:, 1::2]) / 2


def retina_sample(view: Floats, window: Window, ilm: Floats, bm: Floats) -> Floats:
    """Pixels from between two image-row curves, at the same relative depths in each column."""
    rows = ((ilm - window.tops)[::4] + TISSUE_DEPTHS * (bm - ilm)[::4]) / window.row_step
    return at_rows(view[:, ::4], rows)
