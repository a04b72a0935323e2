"""Finds the B-scans in a screenshot. A network marks them, and their sides snap to straight edges.

The network sees the whole image at 128 x 192, whatever its shape. It gives two maps of
`MAP_SHAPE`: the B-scans, and the core of each, which keeps apart two that touch.
`octdr train-panels` makes it.
"""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from octdr.arrays import Floats, Pixels
from octdr.inference import open_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

MAP_SHAPE = 64, 96
CORE_SHARE = 0.6, 0.4
"""Of a panel's width, and of its height."""
SURE = 0.6
"""A core must reach this probability somewhere."""
MIN_SIZE = 180, 110
"""Width and height in pixels. Beside a larger B-scan, anything less is a thumbnail."""
BORDER_SHARE = 0.15
"""Registration can blank this much of a plain B-scan's width or height."""
DOUBT_CELLS = 1.5
"""The network places 19 sides in 20 this closely."""
MIN_EDGE = 0.3
"""In mean log grey levels, above the steps beside it."""
EDGE_SAMPLES = 200
MIN_SEAM = 0.4
"""The step between two B-scans that touch, as a share of the contrast in depth."""
MIN_SEAM_RATIO = 2.1
"""That step, over the largest step near it. Single scans, real or simulated, reach 1.9."""
_HALF_ROOTS = np.sqrt(np.arange(256, dtype=np.float32)) / 2


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


@cache
def shipped_network() -> "InferenceSession":
    return open_session((files(__package__) / "panels.onnx").read_bytes())


def overview(grey: Pixels) -> Floats:
    """(2, 128, 192): brightness, and roughness, which tells a dark vitreous from a black window."""
    rows, columns = MAP_SHAPE
    samples = cv2.resize(grey, (4 * columns, 4 * rows), interpolation=cv2.INTER_NEAREST_EXACT)
    half = 2 * columns, 2 * rows
    mean = cv2.resize(samples, half, interpolation=cv2.INTER_AREA)
    roughness = cv2.absdiff(mean, cv2.resize(samples, half, interpolation=cv2.INTER_NEAREST))
    view = np.empty((2, *mean.shape), np.float32)
    np.multiply(mean, np.float32(1 / 64), out=view[0])
    cv2.LUT(roughness, _HALF_ROOTS, view[1])
    return view


def find_b_scans(grey: Pixels, network: "InferenceSession | None" = None) -> list[Box]:
    """Largest first, and without thumbnails. A plain B-scan gives the whole image."""
    if min(grey.shape) < MAP_SHAPE[0]:  # Smaller than the maps, and too small for a screenshot.
        return []
    inputs = {"overview": overview(grey)[None]}
    panels, cores = (network or shipped_network()).run(None, inputs)[0][0]
    is_core = (cores > 0.5).view(np.uint8)
    outlines, _ = cv2.findContours(is_core, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found = (Box(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines[::-1]))
    sure = [core for core in found if cores[core.window].max() > SURE]
    sure.sort(key=lambda core: -core.width * core.height)
    kept = sure[:1] + [core for core in sure[1:] if _is_another(grey, panels, sure[0], core)]
    boxes = [_panel(grey, panels, core) for core in kept]
    return _split_at_seam(grey, boxes[0]) if len(boxes) == 1 else boxes


def _split_at_seam(grey: Pixels, box: Box) -> list[Box]:
    """Two B-scans of one size that touch: their seam is too fine for the network's overview."""
    if box.width < 2 * MIN_SIZE[0]:
        return [box]
    middle, band = (box.left + box.right) // 2, max(box.height // 64, 1)
    strip = grey[box.top : box.bottom - box.height % band, middle - 30 : middle + 30]
    # Eight depth profiles, 8 columns apart. A cursor or a vessel's shadow makes two steps, not one.
    profiles = cv2.resize(strip, (15, len(strip) // band), interpolation=cv2.INTER_AREA)[:, ::2]
    steps = (cv2.absdiff(profiles[:, 1:], profiles[:, :-1]).sum(axis=0) / len(profiles)).tolist()
    is_seam = steps[3] > MIN_SEAM_RATIO * (max(steps[:3] + steps[4:]) + 0.1)
    return [box._replace(right=middle), box._replace(left=middle)] if is_seam else [box]


def _is_another(grey: Pixels, panels: Floats, largest: Box, core: Box) -> bool:
    """Not a thumbnail, nor part of the largest: a cursor or a steep lesion can split a core."""
    down, across = np.divide(grey.shape, MAP_SHAPE)
    if np.any((core.width * across, core.height * down) < np.multiply(MIN_SIZE, CORE_SHARE)):
        return False
    first, second = sorted((largest, core))
    box = _panel(grey, panels, first)
    if first.right > second.left or box != _panel(grey, panels, second):
        return True
    start, stop = int(first.right * across), int(second.left * across)
    between = grey[box.top : box.bottom, min(start, max(stop - 16, 0)) : max(stop, 16)]
    coarse = cv2.resize(between, (between.shape[1], 64), interpolation=cv2.INTER_AREA)
    # The median wipes out a cursor, and keeps a seam.
    profiles = np.median(sliding_window_view(coarse, 11, axis=1), axis=2)
    steps = np.abs(profiles[:, 4:] - profiles[:, :-4]).mean(axis=0)
    return bool(steps.max(initial=0) >= MIN_SEAM * profiles.std(axis=0).mean())


def _panel(grey: Pixels, panels: Floats, core: Box) -> Box:
    height, width = grey.shape
    across, down = width / MAP_SHAPE[1], height / MAP_SHAPE[0]
    rows, columns = core.window
    left, right = _extent(panels[rows], (core.left + core.right) // 2, across)
    top, bottom = _extent(panels[:, columns].T, (core.top + core.bottom) // 2, down)
    gaps = left / width, top / height, 1 - right / width, 1 - bottom / height
    # A margin goes all the way round, and a wedge or padding does not.
    if max(gaps) < BORDER_SHARE and min(gaps) < 0.5 / MAP_SHAPE[1]:
        return Box(0, 0, width, height)
    by_column, by_row = grey[int(top) : int(bottom) + 1].T, grey[:, int(left) : int(right) + 1]
    box = Box(
        _snap(by_column, left, across),
        _snap(by_row, top, down),
        width - _snap(by_column[::-1], width - right, across),
        height - _snap(by_row[::-1], height - bottom, down),
    )
    return box if min(box.width, box.height) > 0 else Box(0, 0, width, height)


def _extent(band: Floats, middle: int, cell: float) -> tuple[float, float]:
    """Where the band's mean falls through a half on each side of `middle`, in pixels."""
    profile, reaches = (band.sum(axis=0) / len(band)).tolist(), []
    for side in (profile[:middle][::-1], profile[middle:]):
        inside = next((index for index, share in enumerate(side) if share < 0.5), len(side))
        whole = max(inside - 1, 0)
        reaches.append(whole + sum(side[whole : inside + 1]))
    return (middle - reaches[0]) * cell, (middle + reaches[1]) * cell


def _snap(lines: Pixels, guess: float, cell: float) -> int:
    """The first of a panel's lines: at the best straight edge near `guess`, if there is one."""
    doubt = DOUBT_CELLS * cell
    start, stop = max(int(guess - 2 * doubt) - 2, 0), int(guess + 2 * doubt) + 3
    band = lines[start:stop, :: max(lines.shape[1] // EDGE_SAMPLES, 1)].astype(np.float32)
    if guess < cell / 2 or len(band) < 4 or not band.size:
        return 0
    # The logarithm prefers a faint step all along the side to a strong one along part of it.
    steps = np.log1p(np.abs(np.diff(band, axis=0))).mean(axis=1)
    outer, inner = steps[:-2], steps[2:]
    # A frame has two edges. Counting the inner step for more leaves the frame outside.
    edges = steps[1:-1] - (3 * np.minimum(outer, inner) + inner) / 4
    places = start + 2 + np.arange(len(edges))
    edges *= np.exp(-(((places - guess) / doubt) ** 2))
    if edges.max() < MIN_EDGE:  # Black on black.
        return 0 if guess < BORDER_SHARE * len(lines) else round(guess)
    return int(places[edges.argmax()])
