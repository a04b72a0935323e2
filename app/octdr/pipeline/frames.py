"""Chooses the frame of a recording to diagnose."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from octdr.anatomy import Boundary, ColumnKind
from octdr.reading import Recording
from octdr.scan import Scan
from octdr.segmentation.locator import Overview
from octdr.segmentation.network import NetworkSegmenter, Segmentation

COARSE_FRAMES = 11
"""In a 12 mm cube, one of these passes within 550 µm of the pit."""
FINE_STEPS = 32
"""The pit's floor is flat, so its centre is told from its walls: about 200 µm to each side."""
MAX_FINE_MOVES = 3
NO_RETINA_UM = 10_000.0
OFF_CENTRE_UM = 400.0
"""Added at a volume's edge, and nothing at its middle: the patient was asked to look there."""
PIT_HALF_WIDTH_UM = 100.0
INNER_UM_PER_OFFSET_UM = 0.1
"""How much the locator's word counts beside the thickness of the inner layers."""


class TracedFrame(NamedTuple):
    scan: Scan
    segmentation: Segmentation


def choose_frame(
    recording: Recording, segmenter: NetworkSegmenter, frame: int | None
) -> TracedFrame:
    """The frame asked for, or else the one nearest to the pit."""
    if frame is not None or recording.frames == 1:
        scan = recording.scan(frame or 0)
        return TracedFrame(scan, segmenter.segment(scan.pixels))
    return _Search(recording, segmenter).foveal_frame()


class _Search:
    """Coarse to fine, so that the frames decoded do not grow with the volume.

    A place is a frame's position in the stack, which need not be its position in the file.
    """

    def __init__(self, recording: Recording, segmenter: NetworkSegmenter) -> None:
        order = recording.order()
        self._count = len(order)
        self._stride = max(round(self._count / FINE_STEPS), 1)
        scans = cache(lambda place: recording.scan(order[place]))
        overviews = cache(lambda place: segmenter.locate(scans(place).pixels))
        traced = cache(lambda place: segmenter.trace(scans(place).pixels, overviews(place)))
        self._scans, self._overviews, self._traced = scans, overviews, traced
        self._located: dict[int, float] = {}

    def foveal_frame(self) -> TracedFrame:
        step = self._count / COARSE_FRAMES
        best = self._locate(int((index + 0.5) * step) for index in range(COARSE_FRAMES))
        while step > self._stride:
            step = np.ceil(step / 2)
            best = self._locate((best - int(step), best + int(step)))
        best = self._centre_of_pit(best)
        return TracedFrame(self._scans(best), self._traced(best))

    def _locate(self, places: Iterable[int]) -> int:
        for place in set(places) - self._located.keys():
            if 0 <= place < self._count:
                distance_um = _distance_um(self._overviews(place))
                off_centre = abs(2 * (place + 0.5) / self._count - 1)
                self._located[place] = distance_um + OFF_CENTRE_UM * off_centre
        return min(self._located, key=self._located.__getitem__)

    def _centre_of_pit(self, best: int) -> int:
        """Walk to where the inner layers are thinnest, then fit a parabola to the walls."""
        for _ in range(MAX_FINE_MOVES):
            before, here, after = (self._cost(best + side * self._stride) for side in (-1, 0, 1))
            if here < min(before, after):
                break
            best += self._stride if after < before else -self._stride
        else:
            return best
        if max(before, after) >= NO_RETINA_UM:
            return best
        vertex = best + round(self._stride * (before - after) / (before - 2 * here + after) / 2)
        # The frame there may be a blink.
        return vertex if self._cost(vertex) <= max(before, after) else best

    def _cost(self, place: int) -> float:
        return _pit_cost(self._traced(place)) if 0 <= place < self._count else np.inf


def _distance_um(overview: Overview) -> float:
    """From the pit, counting a blink or a cut-off retina as far away."""
    missing = max(0.5 - overview.share(ColumnKind.RETINA), 0) * 2
    return overview.fovea_offset_um + missing * NO_RETINA_UM


def _pit_cost(segmentation: Segmentation) -> float:
    """Mostly the thickness from ILM to the base of the INL, which vanishes at the pit."""
    boundaries, overview = segmentation.boundaries, segmentation.overview
    from_pit_um = np.abs(segmentation.x_um)
    rows = boundaries.rows[:, boundaries.present & (from_pit_um < PIT_HALF_WIDTH_UM)]
    if not rows.size:
        return NO_RETINA_UM
    inner_um = float(np.mean(rows[Boundary.INL_OPL] - rows[Boundary.ILM])) * overview.axial_um
    return inner_um + INNER_UM_PER_OFFSET_UM * _distance_um(overview)
