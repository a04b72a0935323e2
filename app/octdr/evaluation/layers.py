"""Scores a segmenter against drawn boundaries."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from octdr.anatomy import Boundary, Layer, Lesion
from octdr.arrays import Floats
from octdr.evaluation.display import Table
from octdr.labelled import LabelledScan
from octdr.result import Record
from octdr.segmentation.boundaries import Segmenter
from octdr.segmentation.curves import bridge
from octdr.segmentation.tracer import NetworkSegmenter

FLUIDS = [Lesion.CYST, Lesion.SUBRETINAL_FLUID]


class BandScore(Record):
    dice: float
    thickness_error_px: float


class LayerScores(Record):
    scans: int
    mean_error_px: float
    """Over every drawn point. A column left null is scored on a line between its neighbours."""
    traced_share: float
    """Of the drawn points, those that the segmenter did not leave null."""
    boundary_error_px: dict[str, float | None]
    """Null for a boundary that nobody drew."""
    layers: dict[str, BandScore]
    """Layers whose shared boundary is not drawn are scored together, as in `GCL+IPL`."""
    fluid_dice: float | None = None
    """Null unless fluid masks were given."""

    def tables(self) -> list[Table]:
        errors = [
            [name, "no reference" if error is None else f"{error:.2f}"]
            for name, error in self.boundary_error_px.items()
        ]
        bands = [
            [name, f"{s.dice:.3f}", f"{s.thickness_error_px:.2f}"]
            for name, s in self.layers.items()
        ]
        return [
            Table("Boundaries", ["Boundary", "Error, px"], errors),
            Table("Layers", ["Layer", "Dice", "Thickness error, px"], bands),
        ]


def score_layers(segmenter: Segmenter, scans: Iterable[LabelledScan]) -> LayerScores:
    drawn, traced = [], []
    for scan in scans:
        columns = np.arange(scan.pixels.shape[1], dtype=float)
        drawn.append(scan.boundaries)
        traced.append(segmenter.boundaries(scan.pixels).at(columns).rows)
    truth, found = np.hstack(drawn), np.hstack([_without_gaps(rows) for rows in traced])
    errors, known = np.abs(found - truth), ~np.isnan(truth)
    referenced = [boundary for boundary in Boundary if known[boundary].any()]
    return LayerScores(
        scans=len(drawn),
        mean_error_px=errors[known].mean(),
        traced_share=1 - np.isnan(np.hstack(traced))[known].mean(),
        boundary_error_px={
            b.name: errors[b, known[b]].mean() if b in referenced else None for b in Boundary
        },
        layers={
            "+".join(Layer(index).name for index in range(top, bottom)): _score_band(
                found[[top, bottom]], truth[[top, bottom]]
            )
            for top, bottom in pairwise(referenced)
        },
    )


def fluid_dice(segmenter: NetworkSegmenter, scans: Iterable[LabelledScan]) -> float:
    """Pooled over every pixel of the scans that have a mask. 1 if neither shows any fluid."""
    overlap = total = 0
    for scan in scans:
        if scan.lesions is not None:
            traced = segmenter.segment(scan.pixels)
            maps = traced.window.maps_to_image(traced.lesions[FLUIDS], scan.pixels.shape)
            found, drawn = maps.max(axis=0) > 0.5, np.isin(scan.lesions, np.add(FLUIDS, 1))
            overlap += int((found & drawn).sum())
            total += int(found.sum() + drawn.sum())
    return 2 * overlap / total if total else 1.0


def _without_gaps(rows: Floats) -> Floats:
    """A scan that was not traced at all is scored as if every boundary were its top row."""
    return np.zeros_like(rows) if np.isnan(rows).all() else np.array([bridge(row) for row in rows])


def _score_band(found: Floats, truth: Floats) -> BandScore:
    known = ~np.isnan(truth).any(axis=0)
    (top, bottom), (true_top, true_bottom) = found[:, known], truth[:, known]
    overlap = np.maximum(np.minimum(bottom, true_bottom) - np.maximum(top, true_top), 0)
    thickness, true_thickness = bottom - top, true_bottom - true_top
    return BandScore(
        dice=2 * overlap.sum() / (thickness + true_thickness).sum(),
        thickness_error_px=np.abs(thickness - true_thickness).mean(),
    )
