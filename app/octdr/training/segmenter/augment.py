"""What other scanners, viewers and moving eyes do to a scan."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from octdr.anatomy import Boundary, ColumnKind
from octdr.arrays import Floats, Mask, Pixels
from octdr.labelled import LabelledScan
from octdr.segmentation.curves import bridge
from octdr.simulation.clutter import write_text
from octdr.simulation.randomness import log_uniform, texture
from octdr.simulation.scanner import speckle
from octdr.training.views import as_jpeg

MAX_TURN_DEGREES = 16


def retone(view: Floats, rng: Generator, max_noise: float) -> Floats:
    """Change sharpness, speckle and tone. `max_noise` is a share of the view's own spread."""
    level = view / 255
    if rng.random() < 0.3:
        level = np.asarray(cv2.GaussianBlur(level, (0, 0), rng.uniform(0.4, 1.1)))
    level *= 1 + rng.uniform(0, 0.12) * texture(rng, level.shape, (90, 70))
    if rng.random() < 0.6:
        grain = (rng.uniform(0.8, 1.7), rng.uniform(0.7, 1.7))
        level += max_noise * rng.random() ** 1.5 * level.std() * speckle(rng, level.shape, grain)
    level = level * log_uniform(rng, 0.7, 1.3) + rng.uniform(-0.06, 0.08)
    if rng.random() < 0.13:
        blurred = cv2.GaussianBlur(level, (0, 0), rng.uniform(0.6, 2.2), sigmaY=rng.uniform(0.8, 3))
        level += rng.uniform(0.5, 2) * (level - blurred)
    if rng.random() < 0.12:  # Brightened until the bands saturate.
        level *= rng.uniform(1.3, 2.2)
    return np.asarray(255 * np.clip(level, 0, 1) ** log_uniform(rng, 0.7, 1.45), np.float32)


def compressed(view: Floats, rng: Generator) -> Floats:
    return as_jpeg(view.astype(np.uint8), int(rng.integers(55, 96))).astype(np.float32)


def add_shadows(view: Floats, ilm: Floats, rng: Generator) -> None:
    """Darken a few runs of columns, as vessels and floaters do. `ilm` is in the view's rows."""
    y, x = np.arange(len(view))[:, None], np.arange(view.shape[1])
    black = np.percentile(view[::4, ::4], 10)
    for centre in rng.integers(len(x), size=rng.integers(1, 5)):
        width = log_uniform(rng, 1.5, 14)
        span = np.abs(x - centre) < 2 * width
        below = np.clip((y - ilm[centre] - rng.uniform(5, 20) * (width < 7)) / 6 + 1, 0, 1)
        shade = rng.uniform(0.25, 0.75) * np.exp(-(((x[span] - centre) / width) ** 4)) * below
        view[:, span] += shade * (black - view[:, span])


def motion(columns: int, rng: Generator) -> Floats:
    """Each column's shift in rows, as an eye's pulse or tremor leaves it."""
    if rng.random() < 0.3:
        size = rng.uniform(0.3, 2)
        return size * texture(rng, (1, columns), (1, log_uniform(rng, 3, 25))).ravel()
    period = log_uniform(rng, 20, 160)
    phase = 2 * np.pi * (np.arange(columns) / period + rng.random())
    return np.asarray(min(rng.uniform(1, 5), period / 10) * np.sin(phase))


def turned(scan: LabelledScan, rng: Generator) -> LabelledScan:
    """Rotated as an image editor does it, labels and all."""
    (height, width), degrees = scan.pixels.shape, rng.uniform(-1, 1) * MAX_TURN_DEGREES
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    growth = int(rng.integers(2) * abs(matrix[0, 1]) * width)
    matrix[1, 2] += growth / 2
    size, columns = (width, height + growth), np.arange(width, dtype=float)

    def moved(curve: Floats) -> Floats:
        if np.isnan(curve).all():
            return curve
        x, y = matrix @ [columns, bridge(curve), np.ones(width)]
        y[np.isnan(curve)] = np.nan
        return np.asarray(np.interp(columns, np.maximum.accumulate(x), y, np.nan, np.nan))

    rows = np.array([moved(curve) for curve in scan.boundaries])
    middle = (bridge(scan.boundaries[Boundary.ILM]) + bridge(scan.boundaries[Boundary.BM])) / 2
    x = np.maximum.accumulate(matrix[0] @ [columns, middle, np.ones(width)])
    kinds = scan.column_kinds[np.rint(np.interp(columns, x, columns)).astype(int)]
    kinds[(rows[Boundary.ILM] < 0) | (rows[Boundary.BM] > size[1] - 1)] = ColumnKind.CUT_OFF
    kinds[(columns < x[0]) | (columns > x[-1])] = ColumnKind.NOTHING
    fill = (int(rng.choice([0, 0, 255])),)
    return replace(
        scan,
        pixels=np.asarray(cv2.warpAffine(scan.pixels, matrix, size, borderValue=fill)),
        boundaries=rows,
        column_kinds=kinds,
        lesions=None
        if scan.lesions is None
        else np.asarray(cv2.warpAffine(scan.lesions, matrix, size, flags=cv2.INTER_NEAREST)),
        axial_um=scan.axial_um * matrix[0, 0],
        fovea_column=scan.fovea_column + np.interp(scan.fovea_column, columns, x - columns),
    )


def random_overlay(scan: LabelledScan, rng: Generator) -> Pixels:
    """The opacity of a viewer's boundary lines, cursors, calipers and text, like `scan.pixels`."""
    opacity, (height, width) = np.zeros_like(scan.pixels), scan.pixels.shape
    curves = [bridge(curve) for curve in scan.boundaries if not np.isnan(curve).all()]
    thickness = int(rng.choice([1, 2, 3], p=[0.72, 0.22, 0.06]))
    style = int(rng.choice([cv2.LINE_8, cv2.LINE_AA]))
    has_lines, x = rng.random() < 0.8, np.arange(width)
    if has_lines:
        # The lines are often wrong, or the tracer would learn to follow them.
        error = rng.choice([0.3, 1.5, 5], p=[0.35, 0.35, 0.3])
        for index in rng.permutation(len(curves))[: rng.integers(1, 2 + 9 // thickness)]:
            y = curves[index] + error * (rng.normal() + texture(rng, (1, width), (1, 80))[0])
            points = np.column_stack([x, y + 0.5])[:: 1 if style == cv2.LINE_8 else 3]
            cv2.polylines(opacity, [points.astype(np.int32)], False, (255,), thickness, style)
        if rng.random() < 0.45:
            on = rng.integers(1, 10)
            opacity[:, x % (on + rng.integers(2, 8)) >= on] = 0
    for _ in range(rng.integers(1, 5) if not has_lines or rng.random() < 0.25 else 0):
        left, kind = int(rng.integers(width)), rng.integers(4)
        top, bottom = sorted((int(curves[0][left]), int(curves[-1][left])))
        row = int(rng.uniform(top - 10, bottom + 10))
        ends = [
            [(left, 0), (left, height)],
            [(left - 5, top), (left + 5, top), (left, top), (left, bottom), (left + 5, bottom)],
            [(left - rng.integers(20, width + 20), row + rng.normal(0, 8)), (left + 60, row)],
        ]
        if kind < len(ends):
            cv2.polylines(
                opacity, [np.array(ends[kind], np.int32)], False, (255,), thickness, style
            )
        else:
            write_text(opacity, rng, (left - 60, row), 255)
    return opacity


def with_overlay(view: Floats, opacity: Floats, rng: Generator) -> Floats:
    """`opacity` runs from 0 to 1. Lines in several colours reach the networks as several greys."""
    grey = rng.choice([255, rng.uniform(60, 255), 0], p=[0.42, 0.33, 0.25])
    if rng.random() < 0.2:
        grey = np.clip(150 + 70 * texture(rng, (len(view), 1), (10, 1)), 20, 255)
    return np.asarray(view + opacity * (grey - view), np.float32)


def add_wedges(view: Floats, ilm: Floats, bm: Floats, rng: Generator) -> Mask:
    """Paint the flat margins that registration leaves, and return the columns that they cover.

    `ilm` and `bm` are the retina's rows in each column of the view.
    """
    height, width = view.shape
    y, x = np.arange(height)[:, None], np.arange(width)
    fill, slope = rng.choice([255, 0], p=[0.7, 0.3]), rng.normal(0, 0.06) * x
    if rng.random() < 0.7:
        view[y < slope + rng.uniform(0.2, 0.95) * np.min(ilm - slope)] = fill
    if rng.random() < 0.5:
        lowest = np.max(bm - slope) + 6
        view[y > slope + lowest + rng.uniform(0.1, 1) * (height - lowest)] = fill
    if rng.random() < 0.3:  # A frame around the wedges.
        rows = rng.integers(1, 7)
        view[(y < np.minimum(rows, ilm - 3)) | (y >= np.maximum(height - rows, bm + 3))] = 0
    covered = np.zeros(width, bool)
    if rng.random() < 0.4:
        covered = (x < rng.uniform(0.01, 0.15) * width)[:: rng.choice([-1, 1])]
        view[:, covered] = fill
    return covered
