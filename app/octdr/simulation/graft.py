"""Grafts a simulated disease onto a real healthy scan.

The result has a real scanner's look and exact labels, and differs from a healthy scan by the
disease alone. Real scans with such slight disease are too few, and nobody has outlined it.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats
from octdr.labelled import UNSURE, LabelledScan
from octdr.segmentation.curves import at_rows, bridge
from octdr.simulation.disease import Edit
from octdr.simulation.eye import BRIGHTNESS, Section
from octdr.simulation.tissue import Canvas, boundary_depths_um

MIN_TRACED_SHARE = 0.7


def can_graft(scan: LabelledScan) -> bool:
    traced = np.isfinite(scan.boundaries)
    return bool(traced[Boundary.BM].mean() > MIN_TRACED_SHARE and traced.any(axis=1).all())


def graft(scan: LabelledScan, disease: Edit, rng: Generator) -> LabelledScan:
    height, width = scan.pixels.shape
    bm = bridge(scan.boundaries[Boundary.BM])
    before = np.sort([bm + bridge(curve - bm) for curve in scan.boundaries], axis=0)
    section = Section(
        (np.arange(width) - scan.fovea_column) * scan.lateral_um,
        np.diff(before, axis=0) * scan.axial_um,
        np.tile(BRIGHTNESS[:, None], width),
        bm * scan.axial_um,
        *np.zeros((6, width)),
    )
    disease(section, rng)
    after = boundary_depths_um(section) / scan.axial_um

    # Speckle stays where it is: stretched or smoothed, it would give the graft away.
    pixels = scan.pixels.astype(np.float32)
    across, down = 9 / scan.lateral_um, 3 / scan.axial_um
    smooth = np.asarray(cv2.GaussianBlur(pixels, (0, 0), across, sigmaY=down), np.float32)
    black = float(np.median(at_rows(smooth, before[Boundary.ILM] - 30 / scan.axial_um)))
    white = float(np.median(at_rows(smooth, before[Layer.RPE :].mean(axis=0))))
    contrast = max(white - black, 1)
    canvas = Canvas(section, after, height, scan.axial_um, rng)
    # The layers that enclose a new space move aside for it, and are not stretched over it.
    spaces = [Boundary.OPR_IZ, Boundary.BM]
    moved = _warp(
        (smooth - black) / contrast,
        np.insert(before, spaces, before[spaces], axis=0),
        canvas.edges,
    )
    tissue = canvas.draw_over(moved)
    grafted = black + contrast * tissue + pixels - smooth
    untraced = np.isnan(scan.boundaries[Boundary.BM]) & (canvas.lesions > 0)
    return replace(
        scan,
        pixels=np.rint(grafted.clip(0, 255)).astype(np.uint8),
        boundaries=np.where(np.isnan(scan.boundaries), np.nan, after),
        lesions=np.where(untraced, np.uint8(UNSURE), canvas.lesions),
    )


def _warp(image: Floats, before: Floats, after: Floats) -> Floats:
    """Move each column's pixels so that the curves `before` come to lie at `after`."""
    y, x = np.mgrid[: len(image), : image.shape[1]].astype(np.float32)
    for column, (old, new) in enumerate(zip(before.T, after.T, strict=True)):
        y[:, column] += np.interp(y[:, column], new, old - new)
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
