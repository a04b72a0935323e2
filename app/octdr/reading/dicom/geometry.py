"""How a DICOM volume's frames lie on the retina."""

from contextlib import suppress

import numpy as np

from octdr.arrays import Floats
from octdr.reading.dicom.facts import FrameTags
from octdr.reading.raster import UM_PER_MM, Raster, raster_of

STRAIGHT_TOLERANCE = 0.02
"""How far a line's points may stray from it, as a share of its length."""
MIN_DEPTH_COSINE = 0.9
"""Depth must point along the patient's front-to-back axis, or the axes are a script's defaults."""
CONVERTER_STEP_MM = 0.05
_NOT_PARALLEL = {"128282", "128283", "128284", "128285", "128286", "128287", "128288"}
"""Radial, cross, circle and grid scan patterns, and their mixtures (PS3.16 CID 4272)."""
_TO_FUNDUS = np.array([[1, 0], [0, 0], [0, -1]])
"""The patient's x is to the left and z is up; y, the depth, is dropped."""


def find_raster(frames: list[FrameTags], lateral_um: float) -> Raster | None:
    """Lines on the localizer outrank plane positions, which are nominal (PS3.3 A.52.4.3.1)."""
    header = frames[0].header
    patterns = {code.get("CodeValue") for code in header.get("ScanPatternTypeCodeSequence", ())}
    sizes = {(tags.spacing_um, tags.header.Columns) for tags in frames}
    if patterns & _NOT_PARALLEL or len(sizes) > 1:
        return None
    paths = [_path(tags) for tags in frames]
    if any(len(path) for path in paths):
        return _from_localizer(paths, header.Columns * lateral_um)
    return _from_planes(frames)


def is_circle(tags: FrameTags) -> bool:
    """Its ends on the localizer are closer together than the rest of it."""
    path = _path(tags)
    return len(path) > 2 and bool(np.hypot(*(path[-1] - path[0])) < np.ptp(path, axis=0).min() / 2)


def downward(tags: FrameTags) -> tuple[float, ...]:
    """Sorts a raster's frames from the top of the fundus, or from its left."""
    path, position = _path(tags), _position(tags)
    start = path[0] if len(path) else position @ _TO_FUNDUS if len(position) == 3 else ()
    return tuple(map(float, reversed(start)))


def _numbers(tags: FrameTags, macro: str, keyword: str) -> Floats:
    """Empty if the tag is absent, or holds no numbers."""
    with suppress(TypeError, ValueError):
        if (value := tags.get(macro, keyword)) is not None:
            return np.array(value, float).ravel()
    return np.empty(0)


def _position(tags: FrameTags) -> Floats:
    return _numbers(tags, "PlanePositionSequence", "ImagePositionPatient")


def _path(tags: FrameTags) -> Floats:
    """(points, 2) as (x, y) on the localizer. The file has (row, column) pairs."""
    numbers = _numbers(tags, "OphthalmicFrameLocationSequence", "ReferenceCoordinates")
    return np.empty((0, 2)) if len(numbers) % 2 else numbers.reshape(-1, 2)[:, ::-1]


def _from_localizer(paths: list[Floats], length_um: float) -> Raster | None:
    """The scan's own length gives the localizer's scale."""
    if not all(len(path) > 1 and _is_straight(path) for path in paths):
        return None
    starts = np.array([path[0] for path in paths])
    spans = np.array([path[-1] for path in paths]) - starts
    return raster_of(starts * length_um / np.linalg.norm(spans[0]), spans)


def _is_straight(line: Floats) -> bool:
    stray = np.abs(line - np.linspace(line[0], line[-1], len(line))).max()
    return bool(stray < STRAIGHT_TOLERANCE * np.linalg.norm(line[-1] - line[0]))


def _from_planes(frames: list[FrameTags]) -> Raster | None:
    positions = [_position(tags) for tags in frames]
    axes = [_numbers(t, "PlaneOrientationSequence", "ImageOrientationPatient") for t in frames]
    if any(len(position) != 3 for position in positions):
        return None
    if any(len(pair) != 6 or abs(pair[4]) < MIN_DEPTH_COSINE for pair in axes):
        return None
    if _are_invented(np.array(positions), frames[0]):
        return None
    starts = np.array(positions) @ _TO_FUNDUS * UM_PER_MM
    return raster_of(starts, np.array(axes)[:, :3] @ _TO_FUNDUS)


def _are_invented(positions: Floats, first: FrameTags) -> bool:
    """oct-converter stacks any scan, radial or not, upward from the origin by its slice thickness.

    That says neither which way is up nor, at its default, how far apart the lines are.
    """
    stack = np.outer(np.arange(len(positions)), [0, 0, 1])
    steps = (CONVERTER_STEP_MM, *_numbers(first, "PixelMeasuresSequence", "SliceThickness"))
    return any(np.allclose(positions, step * stack, atol=1e-4) for step in steps)
