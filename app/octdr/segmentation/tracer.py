"""The default segmenter: locate the retina, flatten it, then trace it at a fixed scale."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from octdr.anatomy import MACULA_RADIUS_UM, ColumnKind, Lesion
from octdr.arrays import Floats, Mask, Pixels
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.curves import smooth
from octdr.segmentation.locator import Locator, Network, Overview, refine_fovea
from octdr.segmentation.overlays import Hidden, find_boxes, inpaint
from octdr.segmentation.window import (
    STRIP_AXIAL_UM,
    StripLayout,
    Window,
    paired,
    retina_sample,
    standardise,
)

FORMAT_1_LAYOUT = StripLayout(column_um=12, max_columns=576, rows_above=12, rows_below=18)
MIN_LOCATED_COLUMNS = 4
MIN_RUN_COLUMNS = 13
"""Shorter stretches of retina, about 0.4 mm, are mistakes."""
MIN_OVERLAY_SHARE, MAX_HARMLESS_OVERLAY_SHARE = 0.008, 0.03
"""An overlay is inpainted from the first on. If over the second is left, it passes for foci."""
INPAINTING_PASSES = 2
"""Each removes either bright lines or dark ones."""
NOTHING_HIDDEN = Hidden()
HALF_CONFIDENCE_ROWS = 2.5
"""The spread at which confidence is one half: 10 µm."""


@dataclass(frozen=True)
class Segmentation:
    overview: Overview
    boundaries: Boundaries
    fovea_column: float
    cells: Floats
    """(strip rows, traced columns): the flattened retina, in the image's grey levels."""
    window: Window
    lesions: Floats
    """(lesions, traced columns, strip rows): probabilities."""
    overlay: Floats
    """(traced columns, strip rows): the log-odds of a drawn line or text. Empty in format 1."""
    hidden: Hidden = NOTHING_HIDDEN
    cleaned: Pixels | None = None
    """The image that was traced, if an overlay had to be removed. The rest describes this one."""

    @property
    def has_overlay(self) -> bool:
        return self.hidden.overlaid > MAX_HARMLESS_OVERLAY_SHARE

    @cached_property
    def x_um(self) -> Floats:
        """Each traced column's signed distance from the fovea."""
        return (self.boundaries.columns - self.fovea_column) * self.overview.estimated_lateral_um

    @cached_property
    def macular(self) -> Mask:
        """The traced columns of the macula."""
        return self.boundaries.present & (np.abs(self.x_um) <= MACULA_RADIUS_UM)


class NetworkSegmenter:
    def __init__(self, locator_onnx: bytes, tracer_onnx: bytes) -> None:
        self.locate = Locator(locator_onnx)
        self._tracer = Network(tracer_onnx)
        self._layout = StripLayout() if self._tracer.finds_overlays else FORMAT_1_LAYOUT

    def boundaries(self, pixels: Pixels) -> Boundaries:
        return self.segment(pixels).boundaries

    def segment(self, pixels: Pixels, inpainted: Mask | None = None) -> Segmentation:
        """`inpainted` marks the pixels that the reader has replaced already."""
        traced, cleaned = self._trace(pixels, inpainted), pixels
        for _ in range(INPAINTING_PASSES):
            if traced.hidden.overlaid < MIN_OVERLAY_SHARE:
                break
            cleaned = inpaint(cleaned, traced.overlay, traced.window)
            replaced = (cleaned != pixels) | (False if inpainted is None else inpainted)
            traced = replace(self._trace(cleaned, replaced), cleaned=cleaned)
        return traced

    def _trace(self, pixels: Pixels, inpainted: Mask | None) -> Segmentation:
        overview = self.locate(pixels)
        located = overview.kinds[ColumnKind.RETINA] > 0.5
        if located.sum() < MIN_LOCATED_COLUMNS:
            return _without_retina(overview)
        width, (first, last) = pixels.shape[1], overview.columns[located][[0, -1]]
        margin = 2.5 * width / len(located)
        span = max(first - margin, -0.5), min(last + margin, width - 0.5)
        columns = self._layout.columns(*span, overview.estimated_lateral_um)
        ilm, bm = (
            np.interp(columns, overview.columns[located], curve[located])
            for curve in (overview.ilm, overview.bm)
        )
        window = self._layout.window(columns, ilm, bm, STRIP_AXIAL_UM / overview.estimated_axial_um)
        strip = window.sample(pixels)
        tissue = retina_sample(strip, window, ilm, bm)
        traced = self._tracer(standardise(strip, tissue))

        confidence = 1 / (1 + (traced.spread / HALF_CONFIDENCE_ROWS) ** 2)
        rows = window.to_image(_tidy(traced.rows, confidence))
        present = _retina_columns(overview, window, traced.column_values[0])
        present &= (rows[0] >= -0.5) & (rows[-1] <= len(pixels) - 0.5)
        gaps = np.where(_long_runs(present), 0, np.nan)
        boundaries = Boundaries(window.paired_columns, rows + gaps, confidence + gaps)
        fovea = refine_fovea(boundaries, overview)
        cells, lesions = paired(strip), traced.lesions
        marks = boxes = None
        if inpainted is not None:
            marks = paired(window.sample(inpainted * np.uint8(255))).T / 255
            boxes, near_boxes = find_boxes(marks)
            lesions = lesions * ~near_boxes  # What fills a box can look like a cyst.
            from_fovea_um = np.abs(boundaries.columns - fovea) * overview.estimated_lateral_um
            boxes &= (from_fovea_um <= MACULA_RADIUS_UM)[:, None]
        hidden = Hidden.of(traced.rows, cells, traced.overlay, marks, boxes)
        return Segmentation(
            overview, boundaries, fovea, cells, window, lesions, traced.overlay, hidden
        )


def _without_retina(overview: Overview) -> Segmentation:
    window, lesions = Window.whole((1, 4), (1, 4)), np.zeros((len(Lesion), 2, 1))
    return Segmentation(
        overview, Boundaries.absent(), np.nan, np.zeros((1, 2)), window, lesions, lesions[0]
    )


def _retina_columns(overview: Overview, window: Window, traced_logit: Floats) -> Mask:
    """Both networks vote: the locator has the context, and the tracer has the detail."""
    retina = np.interp(window.paired_columns, overview.columns, overview.kinds[ColumnKind.RETINA])
    retina = retina.clip(1e-4, 1 - 1e-4)
    return np.asarray(traced_logit + np.log(retina / (1 - retina)) > 0)


def _tidy(rows: Floats, confidence: Floats) -> Floats:
    """Remove spikes, let sure neighbours speak for unsure columns, and put the curves in order."""
    despiked = np.concatenate([cv2.medianBlur(curve[None], 5) for curve in rows])
    weight = confidence**2 + 1e-4
    blurred = [cv2.GaussianBlur(values, (19, 1), 3) for values in (weight * despiked, weight)]
    trust = np.minimum(2 * confidence, 1)
    return np.sort(smooth(trust * despiked + (1 - trust) * blurred[0] / blurred[1], 0.8), axis=0)


def _long_runs(present: Mask) -> Mask:
    run = np.ones((1, MIN_RUN_COLUMNS), np.uint8)
    return np.asarray(cv2.morphologyEx(present[None].astype(np.uint8), cv2.MORPH_OPEN, run)[0] > 0)
