"""The straight edges between a screenshot's panels."""

from typing import NamedTuple

import numpy as np

from octdr.arrays import Floats, Pixels
from octdr.reading.pictures.blocks import block_means
from octdr.reading.pictures.seams import has_gutter, layers_continue
from octdr.reading.pictures.tone import is_black_on_white, thinned

BLOCKS = 16
EDGE_BLOCKS = 14
"""A top or bottom edge steps the same way in this many blocks. No retina is that straight."""
MIN_EDGE_STEP = 2.0
SIDE_CONTRAST = 2.5
"""How many times more than its neighbours a column must change to be a panel's side."""
BACKGROUND_SPREAD = 50
"""A row whose median is this many greys from the scan's background belongs to the viewer."""
FLAT_SPREAD = 4
"""The range of greys in a row or column of one colour, allowing for JPEG's errors."""
TEXT_CONTRAST = 128
"""The range of greys in a row of legible text. The noise in a vitreous spans less."""


class Box(NamedTuple):
    """`right` and `bottom` are just past the box."""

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


def fit_to_edges(grey: Pixels, box: Box, slack: int, room: Box) -> Box | None:
    """Move each side of a box, known to within `slack`, to its panel's edge.

    A clean vitreous is as flat as the viewer around it, so top and bottom may lie anywhere in
    `room`. None if the box is only a stretch of a retina that goes on beside it.
    """
    band, width = grey[box.top : box.bottom], grey.shape[1]
    to_left = _side(band[:, max(box.left - slack, 0) : box.left + slack][:, ::-1])
    to_right = _side(band[:, max(box.right - slack, 0) : box.right + slack])
    beside = np.hstack([band[:, : box.left][:, -slack:], band[:, box.right :][:, :slack]])
    if not (to_left or to_right or has_gutter(beside) or box.width > width - slack):
        return None
    left = box.left + slack - to_left if to_left else box.left
    right = box.right - slack + to_right if to_right else box.right
    if layers_continue(band, left) or layers_continue(band, right):
        return None

    return _with_top_and_bottom(grey, box, left, right, slack, room)


def fit_to_gutters(grey: Pixels, box: Box, slack: int, room: Box) -> Box | None:
    """For a dark scan in a dark viewer: the sides are the nearest flat columns, if it has both."""
    flat = np.flatnonzero(np.ptp(grey[box.top : box.bottom], axis=0) <= FLAT_SPREAD)
    before, after = flat[flat < box.left + slack], flat[flat >= box.right - slack]
    if not (before.size and after.size):
        return None
    return _with_top_and_bottom(grey, box, int(before[-1]) + 1, int(after[0]), slack, room)


def _with_top_and_bottom(
    grey: Pixels, box: Box, left: int, right: int, slack: int, room: Box
) -> Box:
    inside = min(slack, box.height // 3)
    upper, lower, background = box.top + inside, box.bottom - inside, _background(grey[box.window])
    top = upper - _extent(grey[room.top : upper, left:right][::-1], inside, background)
    bottom = lower + _extent(grey[lower : room.bottom, left:right], inside, background)
    return Box(left, top, right, bottom)


def _side(outward: Pixels) -> int:
    """How many columns come before the first that changes sharply; 0 if none does."""
    change = np.percentile(np.abs(_steps(outward.T)), 60, axis=1)
    usual = np.median(change[: len(change) // 3 + 1])
    sharp = change > max(SIDE_CONTRAST * usual, MIN_EDGE_STEP, change.max() / 2)
    return int(sharp.argmax()) + 1 if sharp.any() else 0


def _extent(outward: Pixels, inside: int, background: float) -> int:
    """How many rows come before a straight edge, or before something that is not background."""
    level = outward.astype(np.float32)
    spread = np.ptp(outward[1:], axis=1)
    flat = spread <= FLAT_SPREAD
    # A caption comes after flat rows.
    edge = np.logical_or.accumulate(flat) & (spread > TEXT_CONTRAST)
    for steps in (_steps(level), _steps(np.abs(level[:, 2:] - level[:, :-2]))):
        least = MIN_EDGE_STEP + np.median(np.abs(steps[: inside // 2 + 1]))
        up, down = (steps > least).sum(axis=1), (steps < -least).sum(axis=1)
        # Part of a scan's last row may be a white wedge, and so step the other way.
        edge |= np.where(flat, up + down, np.maximum(up, down)) >= EDGE_BLOCKS
    foreign = np.abs(np.median(outward[1:, ::8], axis=1) - background) > BACKGROUND_SPREAD
    foreign[:inside] = False
    return int(np.append(edge | foreign, True).argmax()) + 1


def _steps(image: Pixels | Floats) -> Floats:
    """(rows - 1, BLOCKS): the change from each row to the next, with the speckle averaged out."""
    return np.diff(block_means(image, BLOCKS), axis=0)


def _background(picture: Pixels) -> float:
    return float(np.percentile(thinned(picture), 85 if is_black_on_white(picture) else 15))
