"""How a DICOM volume's frames lie on the retina."""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset

from octdr.arrays import Floats
from octdr.reading.dicom.facts import UM_PER_MM, frame_value, spacing_um
from octdr.reading.raster import Raster, raster_of

ORDER_PROBES = 64
STRAIGHT_TOLERANCE = 0.02
"""How far a line's points may stray from it, as a share of its length."""
MIN_DEPTH_COSINE = 0.9
"""Depth must point along the patient's front-to-back axis, or the axes are a script's defaults."""


def stack_order(header: Dataset, frames: int) -> Sequence[int]:
    """By InStackPositionNumber where every frame has one, else as stored."""

    def place(frame: int) -> int | None:
        number: int | None = frame_value(
            header, frame, "FrameContentSequence", "InStackPositionNumber"
        )
        return number

    # Parsing every frame's tags would take longer than the search that needs the order.
    if all(place(frame) == frame + 1 for frame in range(0, frames, frames // ORDER_PROBES + 1)):
        return range(frames)
    places = {frame: number for frame in range(frames) if (number := place(frame)) is not None}
    return sorted(places, key=places.__getitem__) if len(places) == frames else range(frames)


def find_raster(header: Dataset, frames: int, lateral_um: float) -> Raster | None:
    """Lines drawn on the localizer decide whether it is a raster: beside radial lines and
    circles, a scanner may still write plane positions that stack them.
    """
    if len({spacing_um(header, frame) for frame in range(frames)}) > 1:
        return None
    paths = _each(header, frames, "OphthalmicFrameLocationSequence", "ReferenceCoordinates")
    if paths is None:
        return _from_planes(header, frames)
    drawn = _from_localizer(paths, header.Columns * lateral_um)
    return drawn and (_from_planes(header, frames) or drawn)


def _each(header: Dataset, frames: int, macro: str, keyword: str) -> list[Floats] | None:
    values = [frame_value(header, frame, macro, keyword) for frame in range(frames)]
    return None if None in values else [np.array(value, float).ravel() for value in values]


def _from_localizer(paths: list[Floats], length_um: float) -> Raster | None:
    """Each path is (row, column) pairs. The scan's own length gives the localizer's scale."""
    if any(len(path) < 4 or len(path) % 2 for path in paths):
        return None
    lines = [path.reshape(-1, 2)[:, ::-1] for path in paths]
    if not all(_is_straight(line) for line in lines):
        return None
    starts = np.array([line[0] for line in lines])
    spans = np.array([line[-1] for line in lines]) - starts
    length = np.linalg.norm(spans[0])
    return raster_of(starts * length_um / length, spans / length)


def _is_straight(line: Floats) -> bool:
    stray = np.abs(line - np.linspace(line[0], line[-1], len(line))).max()
    return bool(stray < STRAIGHT_TOLERANCE * np.linalg.norm(line[-1] - line[0]))


def _from_planes(header: Dataset, frames: int) -> Raster | None:
    positions = _each(header, frames, "PlanePositionSequence", "ImagePositionPatient")
    axes = _each(header, frames, "PlaneOrientationSequence", "ImageOrientationPatient")
    if not positions or not axes or {len(p) for p in positions} != {3}:
        return None
    if any(len(pair) != 6 or abs(pair[4]) < MIN_DEPTH_COSINE for pair in axes):
        return None
    # The patient's x is to the left and z is up; y, the depth, is dropped.
    to_fundus = np.array([[1, 0], [0, 0], [0, -1]])
    directions = np.array(axes)[:, :3] @ to_fundus
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return raster_of(np.array(positions) @ to_fundus * UM_PER_MM, directions)
