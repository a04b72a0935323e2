"""Model-labels real scans for the next round of training. No diagnosis is used."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from octdr.anatomy import Boundary, ColumnKind
from octdr.arrays import Floats, Pixels
from octdr.labelled import UNKNOWN, LabelledScan
from octdr.segmentation import ruler
from octdr.segmentation.network import NetworkSegmenter, Segmentation
from octdr.training.views import mirrored, resized

MAX_WIDTH = 768
"""Wider images are shrunk: the networks never see more."""
AGREEMENT_UM = 7.0
FOVEA_AGREEMENT_UM = 150.0
MIN_CONFIDENCE = 0.65
MIN_LABELLED_SHARE = 0.2
SURELY_RETINA, PERHAPS_DISC = 0.6, 0.15
"""The locator's probabilities for a column."""
TOP_MARGIN_ROWS = 15
"""A surface nearer than this to the image's top may be cut off."""
SAME_SCAN_CORRELATION = 0.985


def model_label(pixels: Pixels, teacher: NetworkSegmenter) -> LabelledScan | None:
    """Keep what the teacher says alike, and confidently, of a scan and of its mirror image."""
    pixels = resized(pixels, min(MAX_WIDTH / pixels.shape[1], 1), 1)
    columns = np.arange(pixels.shape[1], dtype=float)
    plain, mirror = teacher.segment(pixels), teacher.segment(mirrored(pixels))
    one, other = plain.boundaries.at(columns), mirror.boundaries.at(columns[::-1])
    sure = np.minimum(one.confidence, other.confidence) > MIN_CONFIDENCE
    sure &= np.abs(one.rows - other.rows) * plain.overview.axial_um < AGREEMENT_UM
    if sure[[Boundary.ILM, Boundary.BM]].mean(axis=1).min() < MIN_LABELLED_SHARE:
        return None
    seen = np.minimum(_kinds(plain, columns), _kinds(mirror, columns[::-1]))
    # These are upright B-scans: what looks upside down to the teacher is retina with disease.
    retina = seen[ColumnKind.RETINA] + seen[ColumnKind.UPSIDE_DOWN] > SURELY_RETINA
    traced = np.flatnonzero(sure.mean(axis=0) > 0.5)
    between = (columns >= traced.min(initial=len(columns))) & (columns <= traced.max(initial=0))
    inside = np.interp(columns, plain.overview.columns, plain.overview.surface) > TOP_MARGIN_ROWS
    kinds = np.where(retina | (between & inside), ColumnKind.RETINA, UNKNOWN)
    kinds[seen[ColumnKind.DISC] > PERHAPS_DISC] = UNKNOWN
    kinds[seen[ColumnKind.DISC] > 0.5] = ColumnKind.DISC
    scan = LabelledScan(
        pixels=pixels,
        boundaries=np.where(
            sure & (kinds == ColumnKind.RETINA), (one.rows + other.rows) / 2, np.nan
        ),
        column_kinds=kinds,
        axial_um=float(np.sqrt(ruler.axial_um(plain.boundaries) * mirror.overview.axial_um)),
        lateral_um=(plain.overview.lateral_um + mirror.overview.lateral_um) / 2,
        fovea_offset_um=(plain.overview.fovea_offset_um + mirror.overview.fovea_offset_um) / 2,
    )
    foveas = np.array([plain.fovea_column, columns[-1] - mirror.fovea_column])
    agreed = np.ptp(foveas) * scan.lateral_um < FOVEA_AGREEMENT_UM
    return replace(scan, fovea_column=foveas.mean()) if agreed else scan


def without_copies(images: Iterable[Pixels], held_out: Iterable[Pixels]) -> Iterable[Pixels]:
    """Drop images that are also test scans: public sets reuse each other's."""
    prints = np.array([_fingerprint(image) for image in held_out]).reshape(-1, 64 * 64)
    return (
        image
        for image in images
        if not (prints @ _fingerprint(image) > SAME_SCAN_CORRELATION).any()
    )


def _kinds(segmentation: Segmentation, columns: Floats) -> Floats:
    overview = segmentation.overview
    return np.array([np.interp(columns, overview.columns, kind) for kind in overview.kinds])


def _fingerprint(image: Pixels) -> Floats:
    small = cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA).ravel().astype(float)
    small -= small.mean()
    return np.asarray(small / (np.linalg.norm(small) + 1e-9))
